import { trainJob, trainingRuntime } from '../lib/jobs/builders.ts';
import { BLOCK, JOB_INDEX, grouped, required } from '../lib/topology/site.ts';
import { operatorSuite } from './harness/suite.ts';
import { SMALL, runnable, soon, succeed } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { lifeCycle, runsOn } from './lib/scenarios.ts';
import { twoFlavors } from './lib/site.ts';

const test = operatorSuite(['jobset', 'trainer'], {
  frameworks: ['jobset.x-k8s.io/jobset', 'trainer.kubeflow.org/trainjob'],
  crds: ['trainjobs'],
});

async function queue(t, roles, spec?) {
  await t.create(runnable(trainingRuntime('runtime', roles)));
  // Trainer's webhook refuses the job until its cache has the runtime.
  return soon(t, () => t.create(trainJob('tune', 'main', 'runtime', spec)));
}

const kind = {
  name: 'a TrainJob',
  operator: 'trainer',
  pods: 2,
  create: (t, requests, template) => queue(t, { node: [2, requests, template] }),
  finish: (t, _, pods) => succeed(t, pods),
};
lifeCycle(test, kind);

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
