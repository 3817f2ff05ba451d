import { appWrapper } from '../lib/jobs/builders.ts';
import { job } from '../lib/objects.ts';
import { BLOCK, JOB_INDEX, required } from '../lib/topology/cluster.ts';
import { operatorSuite } from './harness/suite.ts';
import { runnable, succeed } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { lifeCycle } from './lib/scenarios.ts';

const test = operatorSuite(['appwrapper'], {
  frameworks: ['workload.codeflare.dev/appwrapper'],
  crds: ['appwrappers'],
});

const kind = {
  name: 'an AppWrapper',
  operator: 'appwrapper',
  pods: 4,
  create(t, requests, template) {
    const wrapped = job('wrapped', undefined, requests, { pods: 4, completionMode: 'Indexed', template });
    return t.create(runnable(appWrapper('wrapper', 'main', [wrapped])));
  },
  finish: (t, _, pods) => succeed(t, pods),
};
lifeCycle(test, kind);

test("an AppWrapper's Pods land by rank", ({ t }) =>
  landsByRank(t, (slot) => kind.create(t, slot, { annotations: required(BLOCK) }), byLabels(JOB_INDEX)));
