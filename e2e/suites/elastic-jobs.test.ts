// Jobs that grow and shrink while they run, through a chain of Workload slices.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { HOSTNAME, Pod, flavor, holds, priorityClass } from '../lib/objects.ts';
import { jobSet, rayCluster, tasJob } from '../lib/topology/jobs.ts';
import { rayPod, started } from '../lib/topology/operators.ts';
import { elastic, elasticJob, liveSlices, reserves, scale, scaleRay } from '../lib/topology/scaling.ts';
import { ELASTIC, RACK, addQueue, evictions, gatesOf, preferred, required, settles } from '../lib/topology/cluster.ts';

const crds = ['rayclusters', 'jobsets'];
const config = {
  integrations: { frameworks: ['batch/job', 'ray.io/raycluster', 'jobset.x-k8s.io/jobset'] },
  waitForPodsReady: { timeout: '10m', blockAdmission: false },
};

const ORIGIN = 'kueue.x-k8s.io/workload-slice-name';
const REPLACES = 'kueue.x-k8s.io/workload-slice-replacement-for';
const PREEMPTING = { preemption: { withinClusterQueue: 'LowerPriority' } };
const uids = (pods) => pods.map((pod) => pod.metadata.uid);

async function urgent(t) {
  await t.create(priorityClass(t.name('urgent'), 100));
  return { labels: { 'kueue.x-k8s.io/priority-class': t.name('urgent') } };
}

const test = suite({ config, crds });

test('scaling up swaps in a bigger slice, counts the quota once and restarts no Pod', async ({ t }) => {
  const cq = await t.queue({ cpu: 5 });
  const grow = await t.create(elasticJob('grow', 3));
  assert.deepEqual(gatesOf(grow.spec.template), [ELASTIC]);
  const [first] = await liveSlices(t, grow, ['admitted 3']);
  const before = uids(await t.running('', 3));

  await scale(t, grow, 5);
  const [second] = await liveSlices(t, grow, ['admitted 5']);
  const { [ELASTIC]: marked, [ORIGIN]: origin, [REPLACES]: replaces } = second.metadata.annotations;
  assert.deepEqual([marked, origin, replaces], ['true', first.metadata.name, `${t.namespace}/${first.metadata.name}`]);
  await t.reaches(first, 'Finished', 'True', 'WorkloadSliceReplaced');
  const after = await t.running('', 5);
  assert.ok(before.every((uid) => uids(after).includes(uid)));
  assert.ok(after.every((pod) => pod.metadata.annotations[ORIGIN] === first.metadata.name));
  await reserves(t, cq, 5);
  await t.reaches(second, 'PodsReady');
});

test('without quota for the growth, the old slice runs on and the new Pods stay gated', async ({ t }) => {
  const cq = await t.queue({ cpu: 4 });
  const other = await t.create(tasJob('other', 1));
  const grow = await t.create(elasticJob('grow', 2));
  await t.running('', 3);
  await scale(t, grow, 4);
  await liveSlices(t, grow, ['admitted 2', 'pending 4']);
  await settles(t, 'job-name=grow', { running: 2, gated: 2 });
  assert.equal((await t.get(grow)).spec.suspend, false);
  await reserves(t, cq, 3);
  await t.complete(other);
  await t.running('job-name=grow', 4);
});

test('scaling down shrinks the same slice and frees the difference', async ({ t }) => {
  const cq = await t.queue({ cpu: 4 });
  const shrink = await t.create(elasticJob('shrink', 4));
  const [first] = await liveSlices(t, shrink, ['admitted 4']);
  const next = await t.create(tasJob('next', 3));
  await t.staysPending(next);
  await scale(t, shrink, 1);
  const [same] = await liveSlices(t, shrink, ['admitted 1']);
  assert.equal(same.metadata.uid, first.metadata.uid);
  assert.equal(same.status.admission.podSetAssignments[0].count, 4, 'the admission is a record, and stays');
  await t.running('job-name=next', 3);
  await reserves(t, cq, 4);
});

test('scaling again edits the waiting slice and adds none', async ({ t }) => {
  await t.queue({ cpu: 3 });
  const grow = await t.create(elasticJob('grow', 1));
  await t.running('', 1);
  await scale(t, grow, 6);
  const [, waiting] = await liveSlices(t, grow, ['admitted 1', 'pending 6']);
  await scale(t, grow, 3);
  const [fitting] = await liveSlices(t, grow, ['admitted 3']);
  assert.equal(fitting.metadata.uid, waiting.metadata.uid);
  await t.running('', 3);
});

test('a growing Job stays on its flavor, though another has free quota', async ({ t }) => {
  await t.create(...['small', 'large'].map((name) => flavor(t.name(name), { nodeLabels: { [HOSTNAME]: 'roomy' } })));
  await addQueue(t, 'main', { small: { cpu: 2 }, large: { cpu: 10 } });
  const grow = await t.create(elasticJob('grow', 2));
  await t.running('', 2);
  await scale(t, grow, 3);
  const [, waiting] = await liveSlices(t, grow, ['admitted 2', 'pending 3']);
  await t.staysPending(waiting);
  await settles(t, '', { running: 2, gated: 1 });
});

test('growth preempts only as much as the difference needs', async ({ t }) => {
  await t.queue({ cpu: 5 }, PREEMPTING);
  const low = [await t.create(tasJob('low-1', 1)), await t.create(tasJob('low-2', 1))];
  const grow = await t.create(elasticJob('grow', 3, {}, await urgent(t)));
  await t.running('', 5);
  await scale(t, grow, 4);
  await t.running('job-name=grow', 4);
  assert.deepEqual((await Promise.all(low.map((job) => t.workloadOf(job)))).flatMap(evictions), ['Preempted']);
  assert.deepEqual((await t.workloadsOf(grow)).flatMap(evictions), []);
});

test('a preempted elastic Job stops whole, and resumes at its latest size', async ({ t }) => {
  await t.queue({ cpu: 3 }, PREEMPTING);
  const grow = await t.create(elasticJob('grow', 1));
  await t.running('', 1);
  await scale(t, grow, 3);
  await t.running('', 3);
  const high = await t.create(tasJob('high', 1, {}, await urgent(t)));
  await t.admitted(high);
  assert.equal((await t.get(grow)).spec.suspend, true);
  await t.running('job-name=grow', 0);
  await t.complete(high);
  await t.running('job-name=grow', 3);
  await liveSlices(t, grow, ['admitted 3']);
});

test("a RayCluster's unchanged groups are not counted twice while one group grows", async ({ t }) => {
  const cq = await t.queue({ cpu: 6 });
  const ray = await started(t, elastic(rayCluster('ray', { fixed: 2, flex: 1 })));
  assert.deepEqual(
    [ray.spec.headGroupSpec, ...ray.spec.workerGroupSpecs].map((g) => gatesOf(g.template)),
    [[ELASTIC], [ELASTIC], [ELASTIC]],
  );
  await scaleRay(t, ray, { flex: 3 });
  await liveSlices(t, ray, ['admitted 1+2+3']);
  await reserves(t, cq, 6);
});

test('each group of a RayCluster has only as many Pods ungated as it is granted, lowest names first', async ({ t }) => {
  await t.queue({ cpu: 10 });
  const ray = await started(t, elastic(rayCluster('ray', { one: 1, two: 2 })));
  await t.create(...['a', 'd', 'c', 'b'].map((suffix) => rayPod(ray, 'one', suffix)));
  await settles(t, '', { running: 1, gated: 3 });
  await scaleRay(t, ray, { one: 2 });
  assert.deepEqual(
    (await t.running('', 2)).map((pod) => pod.metadata.name),
    ['ray-one-a', 'ray-one-b'],
  );
  await t.endPods([(await t.list(Pod))[0]], 'Failed');
  await settles(t, '', { running: 2, gated: 1 });
});

test('a Job without the annotation is stopped and queued anew when it grows', async ({ t }) => {
  await t.queue({ cpu: 2 });
  const rigid = await t.create(tasJob('rigid', 2, {}, { completions: 100 }));
  await t.running('', 2);
  await scale(t, rigid, 3);
  await t.running('', 0);
  // The Job is stopped first, so its Pods may be gone before its Workload is.
  await t.eventually(async () => assert.ok(!(await t.workloadsOf(rigid)).some((w) => holds(w, 'Admitted'))));
});

test('what cannot be elastic is refused', async ({ t }) => {
  await t.refused(t.create(elastic(jobSet('set', { work: [1, 1] }))), /elastic-job/);
  await t.refused(
    t.create(elasticJob('part', 4, {}, { annotations: { 'kueue.x-k8s.io/job-min-parallelism': '2' } })),
    /job-min-parallelism/,
  );
  await t.refused(t.create(elasticJob('racked', 2, required(RACK))), /podset-required-topology/);
  await t.refused(t.create(elasticJob('near', 2, preferred(RACK))), /podset-preferred-topology/);
  const grow = await t.create(elasticJob('grow', 1));
  await t.refused(
    t.patch(grow, { metadata: { annotations: { [ELASTIC]: null } } }),
    /metadata\.annotations\[kueue\.x-k8s\.io\/elastic-job\]/,
  );
  const autoscaled = rayCluster('ray', { flex: 1 });
  autoscaled.spec.enableInTreeAutoscaling = true;
  await t.refused(t.create(autoscaled), /enableInTreeAutoscaling/);
  await t.create(elastic(autoscaled));
});

test('many resizes within a second leave one admitted slice and exact usage', async ({ t }) => {
  const cq = await t.queue({ cpu: 10 });
  const grow = await t.create(elasticJob('grow', 1));
  await t.running('', 1);
  for (const pods of [3, 2, 6, 12, 4, 9, 1, 7, 5]) await scale(t, grow, pods);
  await liveSlices(t, grow, ['admitted 5']);
  await reserves(t, cq, 5);
  await t.running('', 5);
});

test('Pods are still ungated after the first slice is deleted', async ({ t }) => {
  await t.queue({ cpu: 3 });
  const grow = await t.create(elasticJob('grow', 1));
  const [first] = await liveSlices(t, grow, ['admitted 1']);
  await scale(t, grow, 2);
  await liveSlices(t, grow, ['admitted 2']);
  await t.delete(first);
  await t.gone(first);
  await scale(t, grow, 3);
  await t.running('', 3);
});

test('a Job that is preempted while its growth waits stops whole, and then competes for its full size', async ({
  t,
}) => {
  const cq = await t.queue({ cpu: 4 }, PREEMPTING);
  const important = await urgent(t);
  const other = await t.create(tasJob('other', 2, {}, important));
  const grow = await t.create(elasticJob('grow', 2));
  await t.running('', 4);
  await scale(t, grow, 4);
  await liveSlices(t, grow, ['admitted 2', 'pending 4']);
  const high = await t.create(tasJob('high', 2, {}, important));
  await liveSlices(t, grow, ['pending 4']);
  await t.running('job-name=grow', 0);
  await t.complete(high);
  await t.complete(other);
  await t.running('job-name=grow', 4);
  await reserves(t, cq, 4);
});
