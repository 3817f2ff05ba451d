import { randomBytes } from 'node:crypto';

import { test } from 'vitest';

import { type Cluster, type ClusterOptions, saveLogs, startCluster } from './cluster.ts';
import { cleanUp, existingKubeconfig, joinCluster, withoutSandbox } from './existing.ts';
import { createScenario, type Scenario } from './scenario.ts';

/**
 * The `test` function of a suite file. The file gets one cluster and one manager, and each test a scenario `t` in a
 * namespace of its own. A test that cannot share the cluster with others says `{ concurrent: false }`.
 */
export function suite(options: ClusterOptions = {}) {
  const prefix = existingKubeconfig ? `e2e${randomBytes(2).toString('hex')}s` : 's';
  let scenarios = 0;
  return test.extend<{ cluster: Cluster; t: Scenario }>({
    cluster: [
      // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
      async ({}, use) => {
        const cluster = await (existingKubeconfig ? joinCluster(existingKubeconfig, options) : startCluster(options));
        await use(cluster);
        await cluster.stop();
      },
      { scope: 'file' },
    ],
    async t({ cluster, task, onTestFailed, skip }, use) {
      skip(cluster.lacks !== undefined, `The cluster lacks ${cluster.lacks}.`);
      const namespace = `${prefix}${scenarios++}`;
      onTestFailed(() => {
        const logs = cluster.sandbox ? `The logs are in ${saveLogs(cluster.sandbox, task.file.name)}. ` : '';
        console.error(`${logs}The scenario's namespace was ${namespace}.`);
      });
      const scenario = await createScenario(cluster, namespace);
      await use(existingKubeconfig ? withoutSandbox(scenario, skip) : scenario);
      if (existingKubeconfig) await cleanUp(cluster.api, namespace);
    },
  });
}
