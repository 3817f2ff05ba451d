// Elastic jobs on topology flavors.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { Pod } from '../lib/objects.ts';
import { letStop, slowToStop } from '../lib/pods.ts';
import { tasJob } from '../lib/topology/jobs.ts';
import { elasticJob, liveSlices, scale } from '../lib/topology/scaling.ts';
import {
  RACK,
  addNodes,
  landed,
  placement,
  preferred,
  required,
  settles,
  site,
  unconstrained,
} from '../lib/topology/cluster.ts';

const config = { featureGates: { ElasticJobsViaWorkloadSlicesWithTAS: true } };

const test = suite({ config });

test('growth keeps the running Pods in place and waits for capacity for the new ones only', async ({ t }) => {
  await site(t, { 'b1/r1/m': 1, 'b1/r2/n': 1 });
  const grow = await t.create(elasticJob('grow', 2, unconstrained));
  assert.equal(await landed(t, '', 2), 'm n');
  await scale(t, grow, 3);
  await settles(t, '', { running: 2, gated: 1 });
  await addNodes(t, { 'b1/r1/a': 8 });
  const [slice] = await liveSlices(t, grow, ['admitted 3']);
  assert.equal(placement(t, slice), 'a:1 m:1 n:1');
  assert.equal(await landed(t, '', 3), 'a m n');
});

test('a job that shrinks gives back quota and node capacity, but only once its Pods have gone', async ({ t }) => {
  await site(t, { 'b1/r1/m': 1, 'b1/r2/n': 1 });
  const manifest = elasticJob('shrink', 2, { ...unconstrained, ...slowToStop().annotations });
  const shrink = await t.create(manifest);
  assert.equal(await landed(t, '', 2), 'm n');
  const waiting = await t.create(tasJob('next', 1, unconstrained));
  await scale(t, shrink, 1);
  const [staying] = await t.running('job-name=shrink', 1);
  await t.staysPending(waiting);
  await liveSlices(t, shrink, ['admitted 2']);
  await letStop(t, await t.list(Pod, 'job-name=shrink'));
  const [started] = await t.running('job-name=next', 1);
  assert.notEqual(started.spec.nodeName, staying.spec.nodeName);
  const [slice] = await liveSlices(t, shrink, ['admitted 1']);
  assert.match(placement(t, slice), /^[mn]:1$/);
});

test('Jobs that are not elastic may still require or prefer a level', async ({ t }) => {
  await site(t, { 'b1/r1/a': 2, 'b1/r2/b': 3 });
  await t.create(tasJob('racked', 3, required(RACK)), tasJob('near', 2, preferred(RACK)));
  assert.equal(await landed(t, '', 5), 'a a b b b');
});
