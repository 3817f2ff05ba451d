// Elastic jobs as Kueue v0.20.4 has them.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { PodAnnotations } from '@sluice/sandbox';

import { suite } from '../harness/suite.ts';
import { holds, priorityClass } from '../lib/objects.ts';
import { tasJob } from '../lib/topology/jobs.ts';
import { elasticJob, liveSlices, scale } from '../lib/topology/scaling.ts';
import { evictions, landed, site, unconstrained } from '../lib/topology/cluster.ts';
import { sleep } from '../lib/waiting.ts';

const config = {
  featureGates: { ElasticJobsViaWorkloadSlicesWithTAS: true },
  waitForPodsReady: { timeout: '15s', blockAdmission: false },
};

/** Two Pods run but are not ready when the Job asks for more than there is; then they get ready. Returns the admitted slice. */
async function readyWhileGrowthWaits(t) {
  await site(t, { 'b1/r1/a': 8 }, { quota: { cpu: 2 } });
  const grow = await t.create(elasticJob('grow', 2, { [PodAnnotations.neverReady]: 'true' }));
  const pods = await t.running('', 2);
  await scale(t, grow, 4);
  const [admitted] = await liveSlices(t, grow, ['admitted 2', 'pending 4']);
  for (const pod of pods) await t.setPodState(pod, 'Running');
  return admitted;
}

const test = suite({ config });

test('readiness is measured against the admitted slice, not against the size that waits', async ({ t }) => {
  await t.reaches(await readyWhileGrowthWaits(t), 'PodsReady');
});

test('an admitted slice whose Pods got ready is not evicted while its successor waits', async ({ t }) => {
  const admitted = await readyWhileGrowthWaits(t);
  await t.consistently(async () => {
    const slice = await t.get(admitted);
    assert.deepEqual([holds(slice, 'Evicted'), holds(slice, 'Finished')], [false, false]);
  }, 20);
});

test('a slice that fits is not held back by an equal slice that does not', async ({ t }) => {
  await site(t, { 'b1/r1/a': 100 }, { quota: { cpu: 6 } });
  const [small, big, filler] = [
    await t.create(elasticJob('small', 1)),
    await t.create(elasticJob('big', 3)),
    await t.create(tasJob('filler', 1)),
  ];
  const stays = await t.create(tasJob('stays', 1));
  for (const job of [small, big, filler, stays]) await t.workloadReaches(job, 'PodsReady');
  await scale(t, small, 4);
  await liveSlices(t, small, ['admitted 1', 'pending 4']);
  await sleep(1100);
  await scale(t, big, 4);
  await liveSlices(t, big, ['admitted 3', 'pending 4']);
  await t.complete(filler);
  await liveSlices(t, big, ['admitted 4']);
});

test("growth that preempts counts the old slice's usage of the node once", async ({ t }) => {
  await site(t, { 'b1/r1/a': 4 }, { queue: { preemption: { withinClusterQueue: 'LowerPriority' } } });
  await t.create(priorityClass(t.name('urgent'), 100));
  const low = await t.create(tasJob('low', 2, unconstrained));
  const grow = await t.create(
    elasticJob('grow', 2, unconstrained, { labels: { 'kueue.x-k8s.io/priority-class': t.name('urgent') } }),
  );
  await t.workloadReaches(low, 'PodsReady');
  await t.workloadReaches(grow, 'PodsReady');
  await scale(t, grow, 4);
  await liveSlices(t, grow, ['admitted 4']);
  assert.equal(await landed(t, 'job-name=grow', 4), 'a a a a');
  assert.deepEqual(evictions(await t.workloadOf(low)), ['Preempted']);
});
