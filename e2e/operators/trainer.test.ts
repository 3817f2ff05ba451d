import { trainJob, trainingRuntime } from '../lib/jobs/builders.ts';
import { BLOCK, JOB_INDEX, grouped, required } from '../lib/topology/cluster.ts';
import { operatorSuite } from './harness/suite.ts';
import { SMALL, runnable, soon, succeed } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { life, lifeCycle, runsOn } from './lib/scenarios.ts';
import { twoFlavors } from './lib/cluster.ts';

const test = operatorSuite(['jobset', 'trainer'], {
  frameworks: ['jobset.x-k8s.io/jobset', 'trainer.kubeflow.org/trainjob'],
  crds: ['trainjobs'],
});

async function submit(t, runtime, spec?) {
  await t.create(runtime);
  // Trainer's webhook refuses the job until its cache has the runtime.
  return soon(t, () => t.create(trainJob('tune', 'main', 'runtime', spec)));
}
const runtimeOf = (roles) => runnable(trainingRuntime('runtime', roles), 'node');
const queue = (t, roles, spec?) => submit(t, runtimeOf(roles), spec);

const kind = {
  name: 'a TrainJob',
  operator: 'trainer',
  pods: 2,
  create: (t, requests, template) => queue(t, { node: [2, requests, template] }),
  finish: (t, _, pods) => succeed(t, pods),
};
lifeCycle(test, kind);
life(test, {
  ...kind,
  name: 'a TrainJob for PyTorch',
  pods: 3,
  create(t, requests, template) {
    const runtime = runtimeOf({ node: [1, requests, template] });
    runtime.spec.mlPolicy.torch = {};
    return submit(t, runtime, { trainer: { numNodes: 3, resourcesPerNode: { requests } } });
  },
});
life(test, {
  ...kind,
  name: 'a TrainJob for MPI whose launcher is a node',
  pods: 3,
  create(t, requests, template) {
    const runtime = runtimeOf({ launcher: [1, requests, template], node: [1, requests, template] });
    const [launcher, node] = runtime.spec.template.spec.replicatedJobs;
    [launcher.template.metadata, node.template.metadata] = [node.template.metadata, undefined];
    runtime.spec.mlPolicy.mpi = { runLauncherAsNode: true };
    return submit(t, runtime, { trainer: { numNodes: 3 } });
  },
});

test("a TrainJob's Pods land by rank", ({ t }) =>
  landsByRank(t, (slot) => queue(t, { node: [4, slot, { annotations: required(BLOCK) }] }), byLabels(JOB_INDEX)));

test("a grouped TrainJob's Pods land by rank", ({ t }) => {
  const template = { annotations: grouped(BLOCK) };
  return landsByRank(
    t,
    (slot) => queue(t, { launcher: [1, slot, template], node: [3, slot, template] }),
    byLabels(JOB_INDEX),
    { offsets: ['0'] },
  );
});

test.for([1, '0.5', '1000m'])('a TrainJob that asks for cpu: %j starts', async (cpu, { t }) => {
  await twoFlavors(t, 2);
  const trainer = { numNodes: 2, resourcesPerNode: { requests: { cpu } } };
  await runsOn(t, kind, await queue(t, { node: [1, SMALL] }, { trainer }), 'first');
});
