// Objects that were stored under a looser schema, which no webhook saw.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { standInDefinition } from '@sluice/sandbox';

import { suite } from '../harness/suite.ts';
import { Event, Workload, job, podSet, workload } from '../lib/objects.ts';

const test = suite();

test('a Workload that cannot be parsed is reported on itself, and stops nothing else', async ({ t }) => {
  await t.queue({ cpu: 1 });
  await t.manager.stop();
  for (const kind of ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']) {
    for (const webhooks of await t.api.list({ apiVersion: 'admissionregistration.k8s.io/v1', kind }))
      await t.delete(webhooks);
  }
  const anything = standInDefinition(await t.api.typeOf(Workload));
  await t.patch(anything, { spec: { versions: anything.spec.versions } });
  const broken = await t.eventually(() => t.create(workload('broken', 'main', [podSet('main', 1, { cpu: 'plenty' })])));
  await t.manager.start();

  await t.admitted(await t.create(job('sound', 'main', { cpu: 1 })));
  await t.eventually(async () => {
    const events = (await t.list(Event)).filter((event) => event.involvedObject.uid === broken.metadata.uid);
    const reports = [...events, ...((await t.get(broken)).status?.conditions ?? [])];
    assert.match(reports.map(({ message }) => message).join('\n'), /spec\.podSets\[0\].*requests.cpu/);
  });
});
