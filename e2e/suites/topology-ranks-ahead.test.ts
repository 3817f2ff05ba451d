// Ranks in pod set groups, as Kueue v0.20.4 has them.
/** @module-tag simulated-nodes */
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { QUEUE } from '../lib/objects.ts';
import { jobSet, mpiJob, pyTorchJob } from '../lib/topology/jobs.ts';
import { createShuffled, jobSetJobs, mpiPods, pyTorchPods, started } from '../lib/topology/operators.ts';
import { BLOCK, JOB_INDEX, OFFSET, REPLICA_INDEX, SIX, grouped, landed, site } from '../lib/topology/cluster.ts';

const crds = [
  'jobsets',
  'mpijobs',
  'pytorchjobs',
  'appwrappers',
  'trainjobs',
  'trainingruntimes',
  'clustertrainingruntimes',
];
const config = {
  integrations: {
    frameworks: [
      'batch/job',
      'jobset.x-k8s.io/jobset',
      'kubeflow.org/mpijob',
      'kubeflow.org/pytorchjob',
      'workload.codeflare.dev/appwrapper',
      'trainer.kubeflow.org/trainjob',
    ],
  },
};

const labels = { [QUEUE]: 'main' };
const leaderAndFour = (name) => jobSet(name, { leader: [1, 1, grouped(BLOCK)], work: [2, 2, grouped(BLOCK)] });
const fourLanded = (t) =>
  landed(t, 'jobset.sigs.k8s.io/replicatedjob-name=work', 4, 'jobset.sigs.k8s.io/job-index', JOB_INDEX);

/** What an operator does with the additions that it is handed for a Pod template. */
function amend(template, { labels, annotations, nodeSelector, schedulingGates }) {
  template.metadata = { labels, annotations: { ...template.metadata.annotations, ...annotations } };
  Object.assign(template.spec, { nodeSelector, schedulingGates });
}

/** Runs the job inside an AppWrapper, and amends its templates. */
async function wrapped(t, inner, templates) {
  const components = [{ template: { ...inner, metadata: { name: inner.metadata.name } } }];
  const wrapper = await started(t, {
    apiVersion: 'workload.codeflare.dev/v1beta2',
    kind: 'AppWrapper',
    metadata: { name: 'wrap', labels },
    spec: { components },
  });
  wrapper.spec.components[0].podSetInfos.forEach((info, i) => amend(templates[i], info));
  return wrapper;
}

const test = suite({ config, crds });

test("a grouped PyTorchJob's workers get the offset 0 and are ranked", async ({ t }) => {
  await site(t, SIX);
  const torch = await started(t, pyTorchJob('torch', 5, grouped(BLOCK)));
  await createShuffled(t, pyTorchPods(torch));
  assert.equal(await landed(t, 'training.kubeflow.org/replica-type=worker', 5, REPLICA_INDEX), 'f c d a b');
  assert.equal(torch.spec.pytorchReplicaSpecs.Worker.template.metadata.annotations[OFFSET], '0');
});

test("a grouped MPIJob's workers get the offset 0 when the launcher is no worker", async ({ t }) => {
  await site(t, SIX);
  const mpi = await started(t, mpiJob('mpi', 5, grouped(BLOCK)));
  await createShuffled(t, mpiPods(mpi));
  assert.equal(await landed(t, 'training.kubeflow.org/job-role=worker', 5, REPLICA_INDEX), 'f c d a b');
  assert.equal(mpi.spec.mpiReplicaSpecs.Worker.template.metadata.annotations[OFFSET], '0');
});

test("a stated offset 1 repeats the group's offset and does not add to it", async ({ t }) => {
  await site(t, SIX);
  const mpi = await started(
    t,
    mpiJob('mpi', 5, grouped(BLOCK), { runLauncherAsWorker: true, workerAnnotations: { [OFFSET]: '1' } }),
  );
  await createShuffled(t, mpiPods(mpi));
  assert.equal(await landed(t, '', 6, REPLICA_INDEX), 'e f c d a b');
});

test('any other offset is refused on a grouped MPIJob with runLauncherAsWorker', async ({ t }) => {
  for (const offset of ['0', '2', 'one']) {
    const mpi = mpiJob(`mpi-${offset}`, 5, grouped(BLOCK), {
      runLauncherAsWorker: true,
      workerAnnotations: { [OFFSET]: offset },
    });
    await t.refused(t.create(mpi), /pod-index-offset/);
  }
});

test("a grouped JobSet's workers are ranked from 0", async ({ t }) => {
  await site(t, SIX);
  await createShuffled(t, jobSetJobs(await started(t, leaderAndFour('set')), 'work'), 2);
  assert.equal(await fourLanded(t), 'f c d a');
});

test('a grouped PyTorchJob inside an AppWrapper is ranked', async ({ t }) => {
  await site(t, SIX);
  const torch = pyTorchJob('torch', 5, grouped(BLOCK));
  const wrapper = await wrapped(
    t,
    torch,
    Object.values(torch.spec.pytorchReplicaSpecs).map((r) => r.template),
  );
  await createShuffled(t, pyTorchPods(torch, wrapper));
  assert.equal(await landed(t, 'training.kubeflow.org/replica-type=worker', 5, REPLICA_INDEX), 'f c d a b');
});

test('a grouped JobSet inside an AppWrapper is ranked', async ({ t }) => {
  await site(t, SIX);
  const set = leaderAndFour('set');
  const wrapper = await wrapped(
    t,
    set,
    set.spec.replicatedJobs.map((r) => r.template.spec.template),
  );
  await createShuffled(t, jobSetJobs(set, 'work', wrapper), 2);
  assert.equal(await fourLanded(t), 'f c d a');
});

test('a grouped TrainJob is ranked', async ({ t }) => {
  await site(t, SIX);
  const [set, apiVersion] = [
    jobSet('train', { leader: [1, 1, grouped(BLOCK)], work: [1, 4, grouped(BLOCK)] }),
    'trainer.kubeflow.org/v1alpha1',
  ];
  await t.create({
    apiVersion,
    kind: 'TrainingRuntime',
    metadata: { name: 'runtime' },
    spec: { template: { spec: set.spec } },
  });
  const runtimeRef = { name: 'runtime', kind: 'TrainingRuntime' };
  const train = await started(t, {
    apiVersion,
    kind: 'TrainJob',
    metadata: { name: 'train', labels },
    spec: { runtimeRef },
  });
  const patches = train.spec.runtimePatches.flatMap((p) => p.trainingRuntimeSpec.template.spec.replicatedJobs);
  const { metadata, spec } = patches.find((p) => p.name === 'work').template.spec.template;
  amend(set.spec.replicatedJobs[1].template.spec.template, { ...metadata, ...spec });
  await t.create(...jobSetJobs(set, 'work', train));
  assert.deepEqual([await fourLanded(t), metadata.annotations[OFFSET]], ['f c d a', '0']);
});
