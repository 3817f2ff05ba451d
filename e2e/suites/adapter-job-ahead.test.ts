// Fixed in Kueue v0.20.4. Earlier versions lose a race here only now and then.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { Workload, job, range } from '../lib/objects.ts';

const test = suite();

test('a Job that is created right after its namespace gets a Workload', async ({ t }) => {
  const namespaces = range(40).map((i) => t.name(`new-${i}`));
  await Promise.all(
    namespaces.map((namespace) => {
      const manifest = job('first', 'main', { cpu: 1 });
      manifest.metadata.namespace = namespace;
      return t.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, manifest);
    }),
  );
  await t.eventually(async () => {
    const served = (await t.api.list(Workload)).map((w) => w.metadata.namespace);
    assert.deepEqual(
      namespaces.filter((namespace) => !served.includes(namespace)),
      [],
    );
  }, 30);
});
