// Kueue takes over the kinds with derived Pod templates, as Sluice has started them. `npm run e2e:kueue -- DIR` runs it.
/** @module-tag own-manager */
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { run, sluice } from '../harness/cli.ts';
import { CHART, startRelease } from '../harness/release.ts';
import { createScenario } from '../harness/scenario.ts';
import { derivedJobs } from '../lib/jobs/derived.ts';
import { KINDS } from '../lib/jobs/operators.ts';
import { settles } from '../lib/jobs/steps.ts';
import { flavor, job } from '../lib/objects.ts';

const kueue = process.env.SLUICE_KUEUE ?? '';

test.skipIf(!kueue)('Kueue restarts only the jobs that preflight has named', { timeout: 900_000 }, async () => {
  const { crds, config, runtime, lasting, restarted } = derivedJobs();
  await using release = await startRelease({ crds });
  const header = { apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration' };
  const controllerManagerConfigYaml = JSON.stringify({ ...header, ...config });
  const values = `--set-json=${JSON.stringify({ managerConfig: { controllerManagerConfigYaml } })}`;
  await release.helm('install', 'kueue', join(kueue, 'charts', 'kueue'), values);
  await release.rollOut([join(kueue, 'bin', 'manager')]);
  await release.helm('upgrade', 'kueue', CHART);
  await release.rollOut(sluice);

  const t = await createScenario(release, 'back');
  await t.eventually(() => t.api.apply(flavor('probe')), 60);
  await t.queue({ cpu: 100, memory: '1Ti' });
  await t.create(runtime);
  for (const one of [...lasting, ...restarted]) {
    await t.eventually(() => t.create(one));
    await settles(t, one, ({ spec }) => Boolean(spec.suspend), false);
    await t.patchStatus(one, KINDS[one.kind].running);
  }
  const generations = async (jobs) => Promise.all(jobs.map(async (one) => (await t.get(one)).metadata.generation));
  const before = await generations(lasting);

  const { stdout } = await run([...sluice, 'preflight', '--output=json', `--kubeconfig=${release.kubeconfig}`]);
  const named = JSON.parse(stdout).findings.map(({ action, key }) => `${action} ${key}`);
  expect(named.toSorted()).toEqual(restarted.map(({ metadata }) => `note ${t.namespace}/${metadata.name}`).toSorted());

  await release.helm('rollback', 'kueue');
  await release.rollOut([join(kueue, 'bin', 'manager')]);
  await t.admitted(await t.eventually(() => t.create(job('later', 'main', { cpu: 1 })), 60));
  for (const one of restarted) await settles(t, one, ({ spec }) => spec.suspend, true);
  await t.consistently(async () => expect(await generations(lasting)).toEqual(before), 8);
});
