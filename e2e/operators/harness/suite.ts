import assert from 'node:assert/strict';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { freePort, type Sandbox } from '@sluice/sandbox';

import type { Api } from '../../harness/api.ts';
import type { ClusterOptions } from '../../harness/cluster.ts';
import { existingKubeconfig } from '../../harness/existing.ts';
import { suite } from '../../harness/suite.ts';
import { node } from '../../lib/objects.ts';
import { eventually } from '../../lib/waiting.ts';
import { NODES, nodesOf } from '../lib/cluster.ts';
import { install } from './install.ts';
import { type OperatorName, type Program, programs } from './programs.ts';

const folder = process.env.SLUICE_OPERATORS;

async function startOperator(sandbox: Sandbox, api: Api, operator: OperatorName) {
  const program: Program = programs[operator];
  const directory = join(sandbox.directory, operator);
  mkdirSync(directory);
  // Where controller-runtime looks by default, given TMPDIR.
  const certDir = join(directory, 'k8s-webhook-server', 'serving-certs');
  const webhook = { host: '127.0.0.1', port: program.webhookPort ?? (await freePort()), certDir };
  await install(
    sandbox,
    api,
    join(folder, operator, 'manifests.yaml'),
    program.makesCertificate ? { port: webhook.port } : webhook,
  );

  async function run({ name, health, path = '/readyz', args, env }) {
    const variables = Object.entries({ KUBECONFIG: sandbox.kubeconfig, TMPDIR: directory, ...env });
    const command = ['env', ...variables.map((pair) => pair.join('=')), join(folder, operator, 'manager'), ...args];
    const component = sandbox.launch(name ? `${operator}-${name}` : operator, command);
    const isReady = async () => (await fetch(`http://${health}${path}`)).ok;
    await eventually(async () => assert.ok(!component.pid || (await isReady())), 120).catch(() => component.stop());
    assert.ok(component.pid, `${component.name} did not start:\n${component.lastLines()}`);
  }
  await program.start({ api, directory, webhook, run });
}

function whatIsMissing(operators: OperatorName[]) {
  if (!folder) return 'It needs real operators: npm run e2e:operators -- DIR';
  const files = operators.flatMap((name) => ['manager', 'manifests.yaml'].map((file) => join(folder, name, file)));
  const missing = files.filter((file) => !existsSync(file));
  return missing.length > 0 ? `There is no ${missing.join(' and no ')}.` : undefined;
}

/**
 * The `test` function of a file whose scenarios need those operators. On a sandbox they are started from the user's
 * folder. An existing cluster has them if it has `crds`.
 */
export function operatorSuite(operators: OperatorName[], { frameworks, crds, ...settings }) {
  const config = { integrations: { frameworks: ['batch/job', ...frameworks] }, ...settings };
  if (existingKubeconfig) {
    return suite({ config, crds }).extend({
      nodes: [
        async ({ t, skip }, use) => {
          skip((await nodesOf(t)).length === 0, 'The cluster lacks the nodes of tools/src/kind/cluster.yaml.');
          await use();
        },
        { auto: true },
      ],
    });
  }

  const beside: ClusterOptions['beside'] = async (sandbox, api) => {
    for (const [name, labels] of Object.entries(NODES))
      await api.create(node(name, labels, { cpu: 64, memory: '1Ti' }));
    for (const operator of operators) await startOperator(sandbox, api, operator);
  };
  const missing = whatIsMissing(operators);
  if (missing && folder) console.warn(`Skipped ${operators.at(-1)}. ${missing}`);
  return suite({ config, beside }).skipIf(missing);
}
