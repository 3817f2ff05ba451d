// Jobs of the eight main kinds in every state, and what a change of manager must leave as it is.
import assert from 'node:assert/strict';

import { formatAmount, toAmount } from '@sluice/api';

import { PodAnnotations } from '@sluice/sandbox';

import { DEPLOYMENT } from '../harness/release.ts';
import * as build from '../lib/jobs/builders.ts';
import { KINDS } from '../lib/jobs/operators.ts';
import { setActive } from '../lib/jobs/steps.ts';
import { KUEUE, Pod, Workload, holds, job } from '../lib/objects.ts';

export const FRAMEWORKS = [
  'batch/job',
  'jobset.x-k8s.io/jobset',
  'kubeflow.org/mpijob',
  'kubeflow.org/pytorchjob',
  'ray.io/raycluster',
  'leaderworkerset.x-k8s.io/leaderworkerset',
  'statefulset',
  'pod',
];
export const CRDS = ['jobsets', 'mpijobs', 'pytorchjobs', 'rayclusters', 'leaderworkersets'];

/** One job of each kind, or a Pod group. None is in canonical form. */
function jobsOf(state, cpu, annotations) {
  const requests = { cpu, memory: '1024Mi' };
  const template = {
    annotations: { ...annotations, [PodAnnotations.slowStop]: 'true' },
    terminationGracePeriodSeconds: 3600,
    tolerations: [],
    volumes: [],
  };
  const role = (count) => [count, requests, template];
  return [
    job(`job-${state}`, 'main', requests, { pods: 2, template }),
    build.jobSet(`jobset-${state}`, 'main', { workers: role([2, 2]), driver: role(1) }),
    build.mpiJob(`mpi-${state}`, 'main', { Launcher: role(1), Worker: role(4) }),
    build.pyTorchJob(`torch-${state}`, 'main', { Master: role(1), Worker: role(4) }),
    build.rayCluster(`ray-${state}`, 'main', { head: role(1), workers: role(2) }),
    build.leaderWorkerSet(`lws-${state}`, 'main', { size: 2, leader: requests, worker: requests, template }),
    build.statefulSet(`sts-${state}`, 'main', 2, requests, { template, podManagementPolicy: 'Parallel' }),
    ...build.podGroup(`group-${state}`, 2, requests, template),
  ];
}

export const TYPES = jobsOf('', 1).map(({ apiVersion, kind }) => ({ apiVersion, kind }));

/** Fills the queue 'main', which must have room for less than 900 CPUs. */
export async function launchJobs(t, { annotations = {}, without = [] } = {}) {
  const size = 8 - without.length;
  const inState = async (state) => (await t.list(Workload)).filter(({ metadata }) => metadata.name.includes(state));
  const allHold = (state, type) =>
    t.eventually(async () => assert.equal((await inState(state)).filter((one) => holds(one, type)).length, size), 120);

  for (const [state, cpu] of Object.entries({ running: '0.5', evicted: '0.5', waiting: '900.0' })) {
    const jobs = jobsOf(state, cpu, annotations).filter(({ kind }) => !without.includes(kind));
    await t.create(...jobs);
    await build.createGroup(
      t,
      jobs.find(({ kind }) => kind === 'LeaderWorkerSet'),
      0,
    );
    if (state === 'waiting') break;
    await allHold(state, 'Admitted');
    for (const one of jobs) if (KINDS[one.kind]) await t.patchStatus(one, KINDS[one.kind].running);
  }
  const running = async () => (await t.list(Pod)).filter(({ status }) => status.phase === 'Running');
  await t.eventually(async () => assert.equal((await running()).length, 16), 120);
  // Their Pods go on terminating, and their operators go on reporting them, so most keep their quota.
  for (const one of await inState('evicted')) await setActive(t, one, false);
  await allHold('evicted', 'Evicted');
  await t.eventually(async () => assert.equal((await inState('waiting')).length, size), 60);
}

export async function stateOf(t) {
  const byName = (objects, pick) => Object.fromEntries(objects.map((one) => [one.metadata.name, pick(one)]));
  const jobs = await Promise.all(TYPES.filter(({ kind }) => kind !== 'Pod').map((type) => t.list(type)));
  const { status } = await t.get({ apiVersion: KUEUE, kind: 'LocalQueue', metadata: { name: 'main' } });
  return {
    usage: status.flavorsUsage,
    jobs: byName(jobs.flat(), ({ metadata }) => metadata.generation),
    pods: byName(await t.list(Pod), ({ metadata, spec }) => [metadata.uid, metadata.deletionTimestamp, spec.nodeName]),
    workloads: byName(await t.list(Workload), (one) => [
      one.metadata.uid,
      one.status?.admission,
      holds(one, 'Evicted'),
    ]),
  };
}

/** Unlike Kueue, Sluice charges the evicted jobs while their Pods terminate. They are as large as those that run. */
export const underSluice = ({ usage, ...state }) => ({
  ...state,
  usage: usage.map(({ name, resources }) => ({
    name,
    resources: resources.map((one) => ({ ...one, total: formatAmount(one.name, 2n * toAmount(one.name, one.total)) })),
  })),
});

/** What `read` gives once that has stopped changing. */
export const settled = (t, read) =>
  t.eventually(async () => {
    const state = await read();
    await t.consistently(async () => assert.deepEqual(await read(), state), 8);
    return state;
  }, 120);

export const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

/** The UIDs of the Deployment and the CRDs, which a move must keep. */
export const identitiesOf = async (api) =>
  [await api.get(DEPLOYMENT), ...(await api.list(CRD))]
    .filter(({ metadata }) => !metadata.name.endsWith('sluice.dev'))
    .map(({ metadata }) => metadata.uid);
