// What `preflight` says about going back to Kueue. `kueue/way-back.test.ts` checks that against a real one.
/** @module-tag own-manager */
import { suite } from '../harness/suite.ts';
import { output } from '../lib/command-line.ts';
import { derivedJobs } from '../lib/jobs/derived.ts';
import { settles } from '../lib/jobs/steps.ts';

const { crds, config, runtime, lasting, restarted } = derivedJobs();
const test = suite({ config, crds });

test('preflight names the jobs that Kueue would restart, and does not object', async ({ t, expect }) => {
  await t.queue({ cpu: 100, memory: '1Ti' });
  await t.create(runtime);
  for (const one of [...lasting, ...restarted]) {
    await t.eventually(() => t.create(one));
    await settles(t, one, ({ spec }) => Boolean(spec.suspend), false);
  }
  const expected = restarted.map(({ kind, metadata }) => ({
    action: 'note',
    kind,
    key: `${t.namespace}/${metadata.name}`,
  }));
  // It lists from the API server's cache, which may lag.
  await t.eventually(async () => {
    const report = await output(t, ['preflight', '-o', 'json', '--config', t.cluster.manager.configFile]);
    expect(JSON.parse(report)).toMatchObject({ safe: true, findings: expected });
  });
});
