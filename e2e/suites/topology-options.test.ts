// Placement under the gates that are off by default.
/** @module-tag simulated-nodes */
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { tasJob } from '../lib/topology/jobs.ts';
import { BLOCK, RACK, landed, preferred, required, site } from '../lib/topology/cluster.ts';

const config = { featureGates: { TASBalancedPlacement: true, TASRespectNodeAffinityPreferred: true } };

const test = suite({ config });

test('balanced placement spreads a preferred request evenly, and leaves a required one packed', async ({ t }) => {
  await site(t, { 'b1/r1/a': 5, 'b1/r2/b': 5 });
  const even = await t.create(tasJob('even', 6, preferred(RACK)));
  assert.equal(await landed(t, 'job-name=even', 6), 'a a a b b b');
  await t.complete(even);
  await t.create(tasJob('packed', 6, required(BLOCK)));
  assert.equal(await landed(t, 'job-name=packed', 6), 'a a a a a b');
});

test('balanced placement picks the block whose smallest share is largest', async ({ t }) => {
  await site(t, { 'b1/r1/a': 5, 'b1/r2/b': 1, 'b2/r3/c': 4, 'b2/r4/d': 4 });
  await t.create(tasJob('train', 6, preferred(RACK)));
  assert.equal(await landed(t, '', 6), 'c c c d d d');
});

test('preferred node affinity outranks a tighter fit', async ({ t }) => {
  await site(t, { 'b1/r1/a': 2, 'b1/r2/b': { cpu: 8, labels: { disk: 'ssd' } } });
  const term = { weight: 10, preference: { matchExpressions: [{ key: 'disk', operator: 'Exists' }] } };
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [term] } };
  await t.create(tasJob('train', 2, required(RACK), { template: { affinity } }));
  assert.equal(await landed(t, '', 2), 'b b');
});
