// Every kind of job, as its users write it and its operator runs it. The samples are those of the e2e suites.
import { Keys } from '@sluice/api';
import { BUNDLED } from '@sluice/cli/install';
import { getIn, setIn } from '@sluice/core';
import {
  batchJobs,
  controlledBy,
  type Dice,
  isStarted,
  type JobKind,
  nobody,
  slotsOf,
  suspension,
} from '@sluice/manager/cluster';

import { deployment, leaderWorkerSet, LWS_GROUP, LWS_NAME, statefulSet } from '../lib/jobs/builders.ts';
import { KINDS } from '../lib/jobs/operators.ts';
import { job, podTemplate, range } from '../lib/objects.ts';

export interface Kind extends JobKind {
  /** Its name in `integrations.frameworks`. */
  framework: string;
  /** Every Pod asks for one CPU, or for at most that where `isSmall` is set. */
  build(name: string, dice: Dice, isSmall: boolean): object;
  /** The objects that must exist before the job. */
  needs?: object[];
  /** The job at another size. */
  resized?(job, dice: Dice): object;
  canBeElastic?: boolean;
  /** Each Pod has a Workload of its own, so a Pod that is stopped for good comes back as a new one. */
  isQueuedByPod?: boolean;
}

export const REPLICA_SET = { apiVersion: 'apps/v1', kind: 'ReplicaSet', plural: 'replicasets', namespaced: true };
const ONE_CPU = { cpu: 1 };

function bundled(kind: string) {
  const [framework, { type }] = Object.entries(BUNDLED).find(([, entry]) => entry.type.kind === kind);
  return { framework, type };
}

const batch: Kind = {
  ...batchJobs,
  ...bundled('Job'),
  canBeElastic: true,
  build(name, dice, isSmall) {
    const pods = dice.between(1, 4);
    const annotations = pods > 1 && dice.chance(0.2) ? { [Keys.jobMinParallelism]: '1' } : {};
    const cpu = isSmall ? 1 : dice.pick([1, 1, 2]);
    return job(name, undefined, { cpu }, { pods, completions: pods + dice.between(0, 3), annotations });
  },
  resized: (one, dice) => setIn(one, ['spec', 'parallelism'], dice.between(1, one.spec.completions)),
};

/** Where the Ray kinds keep the size of their last worker group, which is also their second or third pod set. */
const RAY_WORKERS = {
  RayCluster: { podSet: 2, path: ['spec', 'workerGroupSpecs', 1, 'replicas'] },
  RayJob: { podSet: 1, path: ['spec', 'rayClusterSpec', 'workerGroupSpecs', 0, 'replicas'] },
  RayService: { podSet: 1, path: ['spec', 'rayClusterConfig', 'workerGroupSpecs', 0, 'replicas'] },
};

/** Some kinds keep only what a start adds, or lay it out in their own way. */
function podFrom({ metadata: { labels, annotations } = {}, spec = {} }, restartPolicy: string) {
  const { nodeSelector, schedulingGates = spec.template?.spec?.schedulingGates } = spec;
  const { containers } = spec.containers ? spec : podTemplate(ONE_CPU).spec;
  return { metadata: { labels, annotations }, spec: { containers, nodeSelector, schedulingGates, restartPolicy } };
}

/** The condition by which an operator shows that it has seen a start or a stop. */
const conditionOf = (kind: string) => (kind === 'RayCluster' ? 'RayClusterSuspended' : 'Suspended');
/** The operators of these kinds store each phase before they act on it. */
const GO_BY_PHASES = ['RayJob', 'AppWrapper', 'SparkApplication'];

const LEAVES_PODS = 'example.com/leaves-pods';

/** A kind of the e2e suites. It has succeeded when one of its Pods has. */
function operated(name: string): Kind {
  const sample = KINDS[name];
  const workers = RAY_WORKERS[name];
  const countOf = (one, index: number) =>
    index === workers?.podSet ? getIn(one, workers.path) : Number(sample.podSets[index].split(':')[1]);
  return {
    ...bundled(name),
    needs: sample.needs,
    build(jobName, dice) {
      const built = sample.build(jobName);
      // It stands for `cleanPodPolicy: None`, or whatever the kind has in its place.
      return dice.chance(0.4) ? setIn(built, ['metadata', 'annotations', LEAVES_PODS], 'true') : built;
    },
    leavesPods: ({ metadata }) => metadata.annotations?.[LEAVES_PODS],
    mayMakePods: ({ status }) => !GO_BY_PHASES.includes(name) || status?.isRunning === true,
    isSuspended: (one) => sample.suspended(one),
    slots: (one) =>
      sample.podSets.flatMap((_, index) => {
        const template = podFrom(sample.templates(one)[index] ?? {}, sample.succeeded ? 'Never' : 'Always');
        return slotsOf(`set${index}`, countOf(one, index), template);
      }),
    hasSucceeded: sample.succeeded && ((_, done) => done.size > 0),
    hasFinished: ({ status }) => status?.outcome !== undefined,
    status(one, { live, outcome, now }) {
      if (outcome) return { ...sample[outcome], outcome };
      const isSuspended = Boolean(sample.suspended(one));
      if (GO_BY_PHASES.includes(name))
        return { ...sample[isSuspended ? 'stopped' : 'running'], isRunning: !isSuspended };
      const status = live.length > 0 ? sample.running : sample.stopped;
      const type = conditionOf(name);
      const others = status.conditions.filter((condition) => condition.type !== type);
      return { ...status, conditions: [...others, ...suspension(one, isSuspended, now, type)] };
    },
    ...(workers && { canBeElastic: true, resized: (one, dice) => setIn(one, workers.path, dice.between(1, 5)) }),
  };
}

const withLabels = (template, labels, annotations = {}) => ({
  ...template,
  metadata: {
    labels: { ...template.metadata?.labels, ...labels },
    annotations: { ...template.metadata?.annotations, ...annotations },
  },
});
const scaled = (least: number, most: number) => (one, dice) =>
  setIn(one, ['spec', 'replicas'], dice.between(least, most));
const replicaStatus = (_, { live }) => ({ replicas: live.length, readyReplicas: live.filter(isStarted).length });

const statefulSets: Kind = {
  ...bundled('StatefulSet'),
  build: (name, dice) => statefulSet(name, undefined, dice.between(1, 4), ONE_CPU),
  slots: ({ spec }) =>
    range(spec.replicas).map((i) => ({
      name: `${i}`,
      template: withLabels(spec.template, { 'apps.kubernetes.io/pod-index': `${i}` }),
    })),
  hasFixedNames: true,
  status: replicaStatus,
  resized: (one, dice) => (one.spec.replicas > 0 ? scaled(0, 0) : scaled(1, 4))(one, dice),
};

const deployments: Kind = {
  ...bundled('Deployment'),
  build: (name, dice) => deployment(name, undefined, dice.between(1, 3), ONE_CPU),
  slots: ({ spec }) => slotsOf('replica', spec.replicas, spec.template),
  ownerOf(one, { store }) {
    const { namespace, uid } = one.metadata;
    const metadata = { namespace, name: `of-${uid}`, ownerReferences: [controlledBy(one)] };
    const { apiVersion, kind, plural } = REPLICA_SET;
    return store.get(plural, metadata) ?? store.create(plural, { apiVersion, kind, metadata });
  },
  status: replicaStatus,
  resized: scaled(0, 4),
  isQueuedByPod: true,
};

const leaderWorkerSets: Kind = {
  ...bundled('LeaderWorkerSet'),
  build: (name, dice) =>
    leaderWorkerSet(name, undefined, {
      replicas: dice.between(1, 2),
      size: dice.between(2, 3),
      leader: dice.pick([ONE_CPU, undefined]),
      worker: ONE_CPU,
    }),
  slots({ metadata, spec }) {
    const { size, workerTemplate, leaderTemplate = workerTemplate } = spec.leaderWorkerTemplate;
    const worker = withLabels(workerTemplate, {}, { 'leaderworkerset.sigs.k8s.io/leader-name': 'leader' });
    return range(spec.replicas).flatMap((group) =>
      range(size).map((i) => ({
        name: `${group}-${i}`,
        template: withLabels(i === 0 ? leaderTemplate : worker, {
          [LWS_NAME]: metadata.name,
          [LWS_GROUP]: `${group}`,
          'leaderworkerset.sigs.k8s.io/worker-index': `${i}`,
        }),
      })),
    );
  },
  hasFixedNames: true,
  resized: scaled(0, 3),
};

/** Bare Pods are made by a script, for which an object of this kind stands. It replaces each that fails or is deleted. */
function script(kind: string, groupOf: (one) => [labels: object, annotations: object]): Kind {
  const type = { apiVersion: 'example.com/v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
  return {
    framework: 'pod',
    type,
    build: (name, dice) => ({ ...type, metadata: { name }, spec: { pods: dice.between(1, 4) } }),
    slots(one) {
      const [labels, annotations] = groupOf(one);
      const inherited = { ...one.metadata.annotations, ...annotations };
      const template = withLabels(podTemplate(ONE_CPU), { ...one.metadata.labels, ...labels }, inherited);
      return slotsOf('pod', one.spec.pods, template);
    },
    ownerOf: nobody,
  };
}

export const kinds: Record<string, Kind> = {
  Job: batch,
  ...Object.fromEntries(Object.keys(KINDS).map((name) => [name, operated(name)])),
  StatefulSet: statefulSets,
  Deployment: deployments,
  LeaderWorkerSet: leaderWorkerSets,
  PlainPod: { ...script('PlainPod', () => [{}, {}]), isQueuedByPod: true },
  PodGroup: script('PodGroup', ({ metadata, spec }) => [
    { [Keys.podGroupName]: `group-${metadata.uid}` },
    { [Keys.podGroupTotalCount]: `${spec.pods}` },
  ]),
};
