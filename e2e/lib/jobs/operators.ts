// The kinds that an operator runs, and the steps in which a scenario plays that operator.
import assert from 'node:assert/strict';

import { pod, range } from '../objects.ts';
import {
  REPLICA_SPECS,
  appWrapper,
  deployment,
  jobSet,
  key,
  kubeflowJob,
  mapValues,
  mpiJob,
  rayCluster,
  rayJob,
  rayService,
  sparkApplication,
  trainJob,
  trainingRuntime,
} from './builders.ts';
import {
  PREEMPTING,
  assertInjected,
  assertRestored,
  keepsQuota,
  preemptor,
  settles,
  shapeOf,
  spotQueue,
  statusCondition,
  workloadName,
} from './steps.ts';

export const jobsStatus = (name, counts) => ({
  name,
  active: 0,
  ready: 0,
  succeeded: 0,
  failed: 0,
  suspended: 0,
  ...counts,
});

const rayTemplates = (spec) => [spec.headGroupSpec, ...spec.workerGroupSpecs].map((group) => group.template);

/** `roles` are in pod set order; the manifest lists them backwards. */
function kubeflowKind(kind, roles) {
  const requests = mapValues(Object.fromEntries(Object.entries(roles).reverse()), (count) => [count, { cpu: 1 }]);
  return {
    build: (name) => (kind === 'MPIJob' ? mpiJob(name, 'main', requests) : kubeflowJob(kind, name, 'main', requests)),
    podSets: Object.entries(roles).map(([role, count]) => `${role.toLowerCase()}:${String(count)}`),
    suspended: ({ spec }) => spec.runPolicy.suspend,
    templates: ({ spec }) => Object.keys(roles).map((role) => spec[REPLICA_SPECS[kind]][role].template),
    running: {
      conditions: [statusCondition('Running'), statusCondition('Suspended', 'False')],
      replicaStatuses: mapValues(roles, (active) => ({ active })),
    },
    stopped: {
      conditions: [statusCondition('Running', 'False'), statusCondition('Suspended')],
      replicaStatuses: mapValues(roles, () => ({ active: 0 })),
    },
    succeeded: { conditions: [statusCondition('Succeeded')] },
    failed: { conditions: [statusCondition('Failed')] },
  };
}

/**
 * The kinds that an operator runs: a sample that fits 8 CPUs once but not twice, its pod sets, where its suspend flag
 * and templates are, and the statuses that its operator writes.
 */
export const KINDS = {
  JobSet: {
    build: (name) => jobSet(name, 'main', { workers: [[2, 2], { cpu: 1 }], driver: [1, { cpu: 1 }] }),
    podSets: ['workers:4', 'driver:1'],
    suspended: ({ spec }) => spec.suspend,
    templates: ({ spec }) => spec.replicatedJobs.map((job) => job.template.spec.template),
    running: {
      conditions: [statusCondition('Suspended', 'False')],
      replicatedJobsStatus: [
        jobsStatus('workers', { active: 2, ready: 2 }),
        jobsStatus('driver', { active: 1, ready: 1 }),
      ],
    },
    stopped: {
      conditions: [statusCondition('Suspended')],
      replicatedJobsStatus: [jobsStatus('workers', { suspended: 2 }), jobsStatus('driver', { suspended: 1 })],
    },
    succeeded: { conditions: [statusCondition('Completed')] },
    failed: { conditions: [statusCondition('Failed')] },
  },
  MPIJob: kubeflowKind('MPIJob', { Launcher: 1, Worker: 4 }),
  PyTorchJob: kubeflowKind('PyTorchJob', { Master: 1, Worker: 4 }),
  TFJob: kubeflowKind('TFJob', { Chief: 1, PS: 2, Worker: 2, Evaluator: 1 }),
  XGBoostJob: kubeflowKind('XGBoostJob', { Master: 1, Worker: 4 }),
  PaddleJob: kubeflowKind('PaddleJob', { Master: 1, Worker: 4 }),
  JAXJob: kubeflowKind('JAXJob', { Worker: 5 }),
  RayCluster: {
    build: (name) =>
      rayCluster(name, 'main', { head: [1, { cpu: 1 }], tpu: [[2, 2], { cpu: 1 }], small: [1, { cpu: 1 }] }),
    podSets: ['head:1', 'tpu:4', 'small:1'],
    suspended: ({ spec }) => spec.suspend,
    templates: ({ spec }) => rayTemplates(spec),
    running: { state: 'ready', conditions: [statusCondition('RayClusterSuspended', 'False')] },
    stopped: { state: 'suspended', conditions: [statusCondition('RayClusterSuspended')] },
  },
  RayJob: {
    build: (name) => rayJob(name, 'main', { head: [1, { cpu: 1 }], workers: [4, { cpu: 1 }] }),
    podSets: ['head:1', 'workers:4', 'submitter:1'],
    suspended: ({ spec }) => spec.suspend,
    templates: ({ spec }) => [...rayTemplates(spec.rayClusterSpec), spec.submitterPodTemplate ?? {}],
    running: { jobDeploymentStatus: 'Running', rayClusterStatus: { state: 'ready' } },
    stopped: { jobDeploymentStatus: 'Suspended', rayClusterStatus: null },
    succeeded: { jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' },
    failed: { jobDeploymentStatus: 'Complete', jobStatus: 'FAILED' },
  },
  RayService: {
    build: (name) => rayService(name, 'main', { head: [1, { cpu: 1 }], workers: [4, { cpu: 1 }] }),
    podSets: ['head:1', 'workers:4'],
    suspended: ({ spec }) => spec.suspend,
    templates: ({ spec }) => rayTemplates(spec.rayClusterConfig),
    running: { conditions: [statusCondition('Ready'), statusCondition('Suspended', 'False')] },
    stopped: { conditions: [statusCondition('Ready', 'False'), statusCondition('Suspended')] },
  },
  TrainJob: {
    needs: [trainingRuntime('runtime', { node: [1, { cpu: 1 }] })],
    build: (name) => trainJob(name, 'main', 'runtime', { trainer: { numNodes: 5 } }),
    podSets: ['node:5'],
    suspended: ({ spec }) => spec.suspend,
    templates: ({ spec }) =>
      (
        spec.runtimePatches.find((patch) => patch.manager === key('manager')).trainingRuntimeSpec.template.spec
          .replicatedJobs ?? []
      ).map((job) => job.template.spec.template),
    running: {
      conditions: [statusCondition('Suspended', 'False')],
      jobsStatus: [jobsStatus('node', { active: 1, ready: 1 })],
    },
    stopped: { conditions: [statusCondition('Suspended')], jobsStatus: [jobsStatus('node', { suspended: 1 })] },
    succeeded: { conditions: [statusCondition('Complete')] },
    failed: { conditions: [statusCondition('Failed')] },
  },
  AppWrapper: {
    build: (name) =>
      appWrapper(name, 'main', [pod('one', undefined, { cpu: 1 }), deployment('many', undefined, 4, { cpu: 1 })]),
    podSets: ['sample-0:1', 'sample-1:4'],
    suspended: ({ spec }) => spec.suspend,
    templates: ({ spec }) =>
      spec.components.flatMap((part) => part.podSetInfos ?? []).map((info) => ({ metadata: info, spec: info })),
    running: {
      phase: 'Running',
      conditions: ['QuotaReserved', 'ResourcesDeployed', 'PodsReady'].map((type) => statusCondition(type)),
    },
    stopped: {
      phase: 'Suspended',
      conditions: ['QuotaReserved', 'ResourcesDeployed'].map((type) => statusCondition(type, 'False')),
    },
    succeeded: { phase: 'Succeeded' },
    failed: { phase: 'Failed', conditions: [statusCondition('ResourcesDeployed', 'False')] },
  },
  SparkApplication: {
    build: (name) => sparkApplication(name, 'main', 4),
    podSets: ['driver:1', 'executor:4'],
    suspended: ({ spec }) => spec.suspend,
    templates: ({ spec }) => [spec.driver, spec.executor].map((role) => ({ metadata: role, spec: role })),
    running: {
      driverInfo: {},
      applicationState: { state: 'RUNNING' },
      executorState: Object.fromEntries(range(4).map((i) => [`exec-${i}`, 'RUNNING'])),
    },
    stopped: { applicationState: { state: 'SUSPENDED' }, executorState: null },
    succeeded: { driverInfo: {}, applicationState: { state: 'COMPLETED' } },
    failed: { driverInfo: {}, applicationState: { state: 'FAILED' } },
  },
};

/** Submits a kind's sample to a `spotQueue`, and checks its hold, its Workload and its start. */
export async function startSample(t, kind) {
  await spotQueue(t, { cpu: 8, memory: '100Gi' }, PREEMPTING);
  await t.create(...(kind.needs ?? []));
  // A webhook may not have seen what the sample needs yet.
  const object = await t.eventually(() => t.create(kind.build('sample')), 5);
  assert.equal(kind.suspended(object), true, 'it is created suspended');
  const workload = await t.admitted(object);
  assert.equal(workload.metadata.name, workloadName(object));
  assert.deepEqual(shapeOf(workload), kind.podSets);
  const templates = kind.templates(await settles(t, object, (stored) => Boolean(kind.suspended(stored)), false));
  workload.spec.podSets.forEach(({ name }, i) => assertInjected(t, templates[i], workload, name));
  return { object, workload };
}

/** Runs a started sample, preempts it, checks that its quota is held until its operator reports it stopped, and lets it start again. */
export async function evictSample(t, kind, { object, workload }) {
  await t.reaches(workload, 'PodsReady', 'False');
  await t.patchStatus(object, kind.running);
  await t.reaches(workload, 'PodsReady');
  const urgent = await preemptor(t, 8);
  await settles(t, object, kind.suspended, true);
  await keepsQuota(t, workload, urgent);
  await t.patchStatus(object, kind.stopped);
  await t.admitted(urgent);
  kind.templates(await t.get(object)).forEach(assertRestored);
  await t.delete(urgent);
  await settles(t, object, (stored) => Boolean(kind.suspended(stored)), false);
}

/** Queues a second sample behind a started one, and ends first one with success and then the other with failure. */
export async function finishSample(t, kind, { object, workload }) {
  const next = await t.create(kind.build('next'));
  await t.workloadReaches(next, 'QuotaReserved', 'False');
  assert.equal(kind.suspended(await t.get(next)), true);
  await t.patchStatus(object, kind.succeeded);
  await t.reaches(workload, 'Finished', 'True', 'Succeeded');
  await settles(t, next, (stored) => Boolean(kind.suspended(stored)), false);
  await t.patchStatus(next, kind.failed);
  await t.workloadReaches(next, 'Finished', 'True', 'Failed');
}
