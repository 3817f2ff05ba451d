// Pods with neighbouring ranks land on neighbouring nodes, for every kind of job that numbers its Pods.
/** @module-tag simulated-nodes */
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { HOSTNAME, Pod, pod, range } from '../lib/objects.ts';
import {
  handRunJob,
  jobSet,
  leaderWorkerSet,
  mpiJob,
  pyTorchJob,
  rayCluster,
  statefulSet,
  tasJob,
} from '../lib/topology/jobs.ts';
import {
  createShuffled,
  jobPod,
  jobSetJobs,
  leaderWorkerParts,
  mpiPods,
  pyTorchPods,
  rayPod,
  runByHand,
  started,
} from '../lib/topology/operators.ts';
import {
  BLOCK,
  JOB_INDEX,
  OFFSET,
  RACK,
  REPLICA_INDEX,
  SIX,
  grouped,
  landed,
  placement,
  required,
  settles,
  site,
  slices,
} from '../lib/topology/cluster.ts';

const crds = ['jobsets', 'mpijobs', 'pytorchjobs', 'rayclusters', 'leaderworkersets'];
const config = {
  integrations: {
    frameworks: [
      'batch/job',
      'pod',
      'statefulset',
      'jobset.x-k8s.io/jobset',
      'kubeflow.org/mpijob',
      'kubeflow.org/pytorchjob',
      'ray.io/raycluster',
      'leaderworkerset.x-k8s.io/leaderworkerset',
    ],
  },
};

const WORKER_INDEX = 'leaderworkerset.sigs.k8s.io/worker-index';
const TWELVE = Object.fromEntries(Object.keys(SIX).map((path) => [path, 2]));
const groupMember = (name, labels, annotations) =>
  pod(
    name,
    'main',
    { cpu: 1 },
    {
      labels: { 'kueue.x-k8s.io/pod-group-name': 'ring', ...labels },
      annotations: { 'kueue.x-k8s.io/pod-group-total-count': '6', ...required(BLOCK), ...annotations },
    },
  );

const test = suite({ config, crds });

test("an Indexed Job's Pods follow the topology in numeric order of their index", async ({ t }) => {
  await site(t, TWELVE);
  const ring = await t.create(tasJob('ring', 12, required(BLOCK), { completionMode: 'Indexed' }));
  assert.deepEqual((await t.admitted(ring)).spec.podSets[0].topologyRequest, {
    required: BLOCK,
    podIndexLabel: JOB_INDEX,
  });
  assert.equal(await landed(t, '', 12, JOB_INDEX), 'e e f f c c d d a a b b');
});

test('a Pod gets the node of its rank though lower ranks do not exist yet', async ({ t }) => {
  await site(t, SIX);
  const ring = await started(t, handRunJob('ring', 6, required(BLOCK)));
  await createShuffled(
    t,
    range(6).map((index) => jobPod(ring, index)),
  );
  assert.equal(await landed(t, '', 6, JOB_INDEX), 'e f c d a b');
});

test("the successor of a failed Pod returns to its rank's node", async ({ t }) => {
  await site(t, SIX);
  const ring = await runByHand(t, handRunJob('ring', 6, required(BLOCK)));
  await t.endPods(await t.list(Pod, `${JOB_INDEX} in (1,4)`), 'Failed');
  await t.create(jobPod(ring, 4, '-again'));
  assert.equal(await landed(t, `${JOB_INDEX}=4`, 1), 'a');
});

test('the index offset annotation is subtracted from every index', async ({ t }) => {
  await site(t, SIX);
  const ring = await started(t, handRunJob('ring', 6, { ...required(BLOCK), [OFFSET]: '10' }));
  await createShuffled(
    t,
    range(6).map((index) => jobPod(ring, index + 10)),
  );
  assert.equal(await landed(t, '', 6, JOB_INDEX), 'e f c d a b');
});

test('indexes beyond the pod set take the free slots in stored order', async ({ t }) => {
  await site(t, SIX);
  const batch = await started(t, handRunJob('batch', 6, required(BLOCK), { completions: 50 }));
  await t.create(jobPod(batch, 40));
  assert.equal(await landed(t, '', 1), 'e');
  await t.create(jobPod(batch, 5));
  assert.equal(
    await landed(t, `${JOB_INDEX}=5`, 1),
    'f',
    'one unusable index switches ranks off for the whole pod set',
  );
});

test('a JobSet ranks by Job index, then by completion index', async ({ t }) => {
  await site(t, SIX);
  const set = await started(t, jobSet('set', { work: [3, 2, required(BLOCK)] }));
  assert.deepEqual((await t.admitted(set)).spec.podSets[0].topologyRequest, {
    required: BLOCK,
    podIndexLabel: JOB_INDEX,
    subGroupIndexLabel: 'jobset.sigs.k8s.io/job-index',
    subGroupCount: 3,
  });
  await createShuffled(t, jobSetJobs(set, 'work'), 2);
  assert.equal(await landed(t, '', 6, 'jobset.sigs.k8s.io/job-index', JOB_INDEX), 'e f c d a b');
});

test('with slices the size of a child Job, each Job of a JobSet stays in one rack', async ({ t }) => {
  await site(t, { 'b1/r1/d': 3, 'b1/r2/b': 1, 'b1/r2/c': 1, 'b1/r3/a': 3 });
  const set = await started(t, jobSet('set', { work: [3, 2, { ...required(BLOCK), ...slices(RACK, 2) }] }));
  await createShuffled(t, jobSetJobs(set, 'work'), 2);
  assert.equal(await landed(t, '', 6, 'jobset.sigs.k8s.io/job-index', JOB_INDEX), 'd d b c a a');
});

test("an MPIJob's workers are ranked from 0 when the launcher is no worker", async ({ t }) => {
  await site(t, SIX);
  const mpi = await started(t, mpiJob('mpi', 5, required(BLOCK)));
  assert.equal(mpi.spec.mpiReplicaSpecs.Worker.template.metadata.annotations[OFFSET], undefined);
  await createShuffled(t, mpiPods(mpi));
  assert.equal(await landed(t, 'training.kubeflow.org/job-role=launcher', 1), 'e');
  assert.equal(await landed(t, 'training.kubeflow.org/job-role=worker', 5, REPLICA_INDEX), 'f c d a b');
});

test("with runLauncherAsWorker an MPIJob's workers get the index offset 1", async ({ t }) => {
  await site(t, SIX);
  const mpi = await started(t, mpiJob('mpi', 5, required(BLOCK), { runLauncherAsWorker: true }));
  assert.equal(mpi.spec.mpiReplicaSpecs.Worker.template.metadata.annotations[OFFSET], '1');
  await createShuffled(t, mpiPods(mpi));
  assert.equal(await landed(t, '', 6, REPLICA_INDEX), 'e f c d a b');
});

test('a grouped MPIJob with runLauncherAsWorker is ranked by the offset that the group implies', async ({ t }) => {
  await site(t, { ...SIX, 'b0/r0/lone': 1 });
  const mpi = await started(t, mpiJob('mpi', 5, grouped(BLOCK), { runLauncherAsWorker: true }));
  assert.equal(mpi.spec.mpiReplicaSpecs.Worker.template.metadata.annotations[OFFSET], undefined);
  await createShuffled(t, mpiPods(mpi));
  assert.equal(await landed(t, '', 6, REPLICA_INDEX), 'e f c d a b');
});

test("a PyTorchJob's master and workers are placed and ranked apart", async ({ t }) => {
  await site(t, { ...SIX, 'b0/r0/lone': 1 });
  const torch = await started(t, pyTorchJob('torch', 6, required(BLOCK)));
  await createShuffled(t, pyTorchPods(torch));
  assert.equal(await landed(t, 'training.kubeflow.org/replica-type=master', 1), 'lone');
  assert.equal(await landed(t, 'training.kubeflow.org/replica-type=worker', 6, REPLICA_INDEX), 'e f c d a b');
});

test("a grouped PyTorchJob's master shares the workers' block", async ({ t }) => {
  await site(t, { ...SIX, 'b0/r0/lone': 1 });
  const torch = await started(t, pyTorchJob('torch', 5, grouped(BLOCK)));
  await t.create(...pyTorchPods(torch).reverse());
  assert.equal(await landed(t, 'training.kubeflow.org/replica-type=master', 1), 'e');
  assert.equal(await landed(t, 'training.kubeflow.org/replica-type=worker', 5), 'a b c d f');
});

test("a RayCluster's Pods without an index fill their group's slots, and one too many stays gated", async ({ t }) => {
  await site(t, { 'b1/r1/a': 1, 'b1/r2/b': 2, 'b1/r2/c': 1, 'b1/r3/d': 8 });
  const ray = await started(t, rayCluster('ray', { small: 3 }, required(RACK)));
  assert.equal(placement(t, await t.admitted(ray), 'small'), 'b:2 c:1');
  await t.create(...['x', 'k', 'z', 'm'].map((suffix) => rayPod(ray, 'small', suffix)), rayPod(ray, 'headgroup', 'h'));
  await settles(t, 'ray.io/group=small', { running: 3, gated: 1 });
  assert.equal(await landed(t, 'ray.io/group=small', 3), 'b b c');
  assert.equal(await landed(t, 'ray.io/node-type=head', 1), 'a');
});

test('a LeaderWorkerSet with one template ranks its leader first', async ({ t }) => {
  await site(t, SIX);
  const lws = await t.create(leaderWorkerSet('lws', 6, required(BLOCK), { leader: false }));
  await t.admitted(lws);
  await createShuffled(t, leaderWorkerParts(lws));
  assert.equal(await landed(t, '', 6, WORKER_INDEX), 'e f c d a b');
});

test('a LeaderWorkerSet with a leader template gives its workers the index offset 1', async ({ t }) => {
  await site(t, SIX);
  const lws = await t.create(leaderWorkerSet('lws', 6, required(BLOCK)));
  assert.equal(lws.spec.leaderWorkerTemplate.workerTemplate.metadata.annotations[OFFSET], '1');
  await t.admitted(lws);
  await createShuffled(t, leaderWorkerParts(lws));
  assert.equal(await landed(t, '', 6, WORKER_INDEX), 'e f c d a b');
});

test('a grouped LeaderWorkerSet is ranked by the offset that the group implies', async ({ t }) => {
  await site(t, { ...SIX, 'b0/r0/lone': 1 });
  const lws = await t.create(leaderWorkerSet('lws', 6, grouped(BLOCK)));
  assert.equal(lws.spec.leaderWorkerTemplate.workerTemplate.metadata.annotations[OFFSET], undefined);
  await t.admitted(lws);
  await createShuffled(t, leaderWorkerParts(lws));
  assert.equal(await landed(t, '', 6, WORKER_INDEX), 'e f c d a b');
});

test("a StatefulSet's Pods are ranked by ordinal", async ({ t }) => {
  await site(t, TWELVE);
  await t.create(statefulSet('db', 12, required(BLOCK)));
  assert.equal(await landed(t, '', 12, 'apps.kubernetes.io/pod-index'), 'e e f f c c d d a a b b');
});

test('a Pod group is ranked by its index label', async ({ t }) => {
  const INDEX = 'kueue.x-k8s.io/pod-group-pod-index';
  await site(t, SIX);
  await t.create(...[4, 1, 5, 0, 3, 2].map((index, i) => groupMember(`member-${i}`, { [INDEX]: String(index) })));
  assert.equal(await landed(t, '', 6, INDEX), 'e f c d a b');
});

test("a Pod group can name a label of the user's own as its index", async ({ t }) => {
  await site(t, SIX);
  const pointer = { 'kueue.x-k8s.io/pod-group-pod-index-label': 'rank' };
  await t.create(...[2, 5, 0, 4, 1, 3].map((index, i) => groupMember(`member-${i}`, { rank: String(index) }, pointer)));
  assert.equal(await landed(t, '', 6, 'rank'), 'e f c d a b');
});

test('a pod set group must be a pair with a one-Pod leader and one common level', async ({ t }) => {
  const path = /podset-group-name/;
  await t.refused(t.create(jobSet('alone', { a: [1, 1, grouped(RACK)], b: [1, 2, required(RACK)] })), path);
  await t.refused(
    t.create(jobSet('three', { a: [1, 1, grouped(RACK)], b: [1, 2, grouped(RACK)], c: [1, 2, grouped(RACK)] })),
    path,
  );
  await t.refused(t.create(jobSet('no-leader', { a: [1, 2, grouped(RACK)], b: [1, 2, grouped(RACK)] })), path);
  await t.refused(
    t.create(jobSet('two-levels', { a: [1, 1, grouped(RACK)], b: [1, 2, grouped(HOSTNAME)] })),
    /spec\.replicatedJobs\[1\]\.template\.spec\.template\.metadata\.annotations/,
  );
});
