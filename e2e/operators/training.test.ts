import { kubeflowJob, mapValues } from '../lib/jobs/builders.ts';
import { BLOCK, REPLICA_INDEX, grouped, required } from '../lib/topology/cluster.ts';
import { operatorSuite } from './harness/suite.ts';
import { isReadyWithItsLastPod } from './lib/kubeflow.ts';
import { runnable, succeed } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { lifeCycle } from './lib/scenarios.ts';

/** The container that the operator looks for, and the roles with their replicas. */
const KINDS = {
  PyTorchJob: ['pytorch', { Master: 1, Worker: 3 }],
  TFJob: ['tensorflow', { Chief: 1, Worker: 3 }],
  XGBoostJob: ['xgboost', { Master: 1, Worker: 3 }],
  PaddleJob: ['paddle', { Master: 1, Worker: 3 }],
  JAXJob: ['jax', { Worker: 4 }],
};
const names = Object.keys(KINDS).map((name) => name.toLowerCase());

const test = operatorSuite(['training'], {
  frameworks: names.map((name) => `kubeflow.org/${name}`),
  crds: names.map((name) => `${name}s`),
});

for (const [name, [container, replicas]] of Object.entries(KINDS)) {
  const kind = {
    name: `the ${name}`,
    operator: 'training',
    pods: 4,
    create(t, requests, template) {
      const roles = mapValues(replicas, (count) => [count, requests, template]);
      return t.create(runnable(kubeflowJob(name, 'train', 'main', roles), container));
    },
    finish: (t, _, pods) => succeed(t, pods),
  };
  lifeCycle(test, kind);

  const lands = (t, annotations, offsets?) =>
    landsByRank(t, (slot) => kind.create(t, slot, { annotations }), byLabels(REPLICA_INDEX), { offsets });
  test(`the ${name}'s Pods land by rank`, ({ t }) => lands(t, required(BLOCK)));
  if (name !== 'JAXJob') test(`the grouped ${name}'s Pods land by rank`, ({ t }) => lands(t, grouped(BLOCK), ['0']));
  test(`the ${name} is ready only once all its Pods are`, ({ t }) => isReadyWithItsLastPod(t, kind));
}
