import { mpiJob } from '../lib/jobs/builders.ts';
import { PREEMPTING } from '../lib/jobs/steps.ts';
import { BLOCK, REPLICA_INDEX, grouped, required } from '../lib/topology/cluster.ts';
import { operatorSuite } from './harness/suite.ts';
import { isReadyWithItsLastPod } from './lib/kubeflow.ts';
import { SMALL, rival, run, runnable, succeed, withinQuota } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { life, lifeCycle, reaches, runsOn } from './lib/scenarios.ts';
import { twoFlavors } from './lib/cluster.ts';

const test = operatorSuite(['mpi'], { frameworks: ['kubeflow.org/mpijob'], crds: ['mpijobs'] });

const queue = (t, workers, requests, template, spec?) =>
  t.create(
    runnable(mpiJob('mpi', 'main', { Launcher: [1, requests, template], Worker: [workers, requests, template] }, spec)),
  );
const launcherOf = (pods) => pods.filter(({ metadata }) => metadata.name.includes('launcher'));

const kind = {
  name: 'an MPIJob',
  operator: 'mpi',
  pods: 3,
  create: (t, requests, template) => queue(t, 2, requests, template, { runPolicy: { cleanPodPolicy: 'Running' } }),
  finish: (t, _, pods) => succeed(t, launcherOf(pods)),
};
lifeCycle(test, kind);
life(test, {
  ...kind,
  name: 'an MPIJob whose launcher waits for its workers',
  create: (t, requests, template) =>
    queue(t, 2, requests, template, {
      launcherCreationPolicy: 'WaitForWorkersReady',
      runPolicy: { cleanPodPolicy: 'Running' },
    }),
});

test.for([
  ['whose launcher is no worker', required(BLOCK), false, []],
  ['whose launcher is a worker', required(BLOCK), true, ['1']],
  ['that is grouped', grouped(BLOCK), false, ['0']],
  ['that is grouped, and whose launcher is a worker', grouped(BLOCK), true, []],
])('the Pods of an MPIJob %s land by rank', ([, annotations, runLauncherAsWorker, offsets], { t }) =>
  landsByRank(t, (slot) => queue(t, 3, slot, { annotations }, { runLauncherAsWorker }), byLabels(REPLICA_INDEX), {
    offsets,
  }),
);

test('an MPIJob is ready only once all its Pods are', ({ t }) => isReadyWithItsLastPod(t, kind));

test('the workers that a finished MPIJob leaves running keep their quota until they are preempted', async ({ t }) => {
  const cq = await twoFlavors(t, 3, { preemption: {} });
  await withinQuota(t, 3, async () => {
    const job = await queue(t, 2, SMALL);
    await succeed(t, launcherOf(await runsOn(t, kind, job, 'first')));
    await reaches(t, job, 'Finished');
    await t.staysPending(await t.create(rival('next', 3, 'first')));
    await run(t, 2);
    await t.patch(cq, { spec: PREEMPTING });
    await run(t, 3, { selector: 'rival=next' });
  });
});
