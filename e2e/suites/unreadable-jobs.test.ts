// Jobs that their CRD accepts, and their adapter cannot parse.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { jobSet } from '../lib/jobs/builders.ts';
import { QUEUE, localQueue } from '../lib/objects.ts';

const test = suite({ config: { integrations: { frameworks: ['jobset.x-k8s.io/jobset'] } }, crds: ['jobsets'] });
const asking = (cpu, name, queue?) => jobSet(name, queue, { main: [1, { cpu }] });
const CAUSE = /spec\.replicatedJobs\[0\].*requests\[cpu\]: must be a quantity/;

test('one with no queue label is refused where there is a default LocalQueue, and only there', async ({ t }) => {
  assert.equal((await t.create(asking('plenty', 'before'))).spec.suspend, undefined);
  await t.create(localQueue('default', t.name('cq')));
  let attempts = 0;
  await t.eventually(async () => assert.ok((await t.create(asking(1, `sound-${attempts++}`))).spec.suspend));
  await t.refused(t.create(asking('plenty', 'after')), CAUSE);
});

test('a queued job cannot leave its queue by becoming unreadable', async ({ t }) => {
  const queued = await t.create(asking(1, 'queued', 'main'));
  const spec = { ...asking('plenty', 'queued').spec, suspend: false };
  await t.refused(t.patch(queued, { metadata: { labels: { [QUEUE]: null } }, spec }), CAUSE);
});
