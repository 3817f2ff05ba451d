import { inheritedLabels, validateSameShape, servingAdapter } from '@sluice/adapter-pod';
import { Keys, formatPath, type PodTemplate, type FieldError } from '@sluice/api';
import { errorIf, setIn, withAnnotations, withLabels, type Adapter, type Context, type Review } from '@sluice/core';
import { groupUnits } from './groups.ts';
import {
  FRAMEWORK,
  GROUP_PATH,
  LEADER_PATH,
  LeaderWorkerSet,
  MAX_REPLICAS,
  WORKER_PATH,
  groupCountOf,
  podSetsOf,
  sizeOf,
} from './leader-worker-set.ts';

/** Keeps a stored template's priority label, since a change would roll every group. Pods get the set's as they start. */
function templateLabels(set: LeaderWorkerSet, { cluster }: Context): Record<string, string | undefined> {
  const stored = cluster.get(leaderWorkerSet.kind, set.metadata.name, set.metadata.namespace);
  const { labels, annotations } = stored?.spec.leaderWorkerTemplate.workerTemplate.metadata ?? {};
  const isHeld = stored?.metadata.uid === set.metadata.uid && annotations?.[Keys.podSuspendingParent] === FRAMEWORK;
  return { ...inheritedLabels(set), ...(isHeld && { [Keys.priorityClass]: labels?.[Keys.priorityClass] }) };
}

function hold(set: LeaderWorkerSet, context: Context): LeaderWorkerSet {
  const { configuration } = context;
  const { leaderTemplate, workerTemplate } = set.spec.leaderWorkerTemplate;
  const held = (template: PodTemplate): PodTemplate =>
    withAnnotations(withLabels(template, templateLabels(set, context)), {
      [Keys.podSuspendingParent]: FRAMEWORK,
      [Keys.podGroupServing]: 'true',
    });
  if (!leaderTemplate) return setIn(set, WORKER_PATH, held(workerTemplate));
  // Workers count from 1. A pod set group implies that offset.
  const needsOffset =
    configuration.featureGates.TopologyAwareScheduling && !workerTemplate.metadata?.annotations?.[Keys.podSetGroupName];
  const workers = withAnnotations(held(workerTemplate), needsOffset ? { [Keys.podIndexOffset]: '1' } : {});
  return setIn(setIn(set, LEADER_PATH, held(leaderTemplate)), WORKER_PATH, workers);
}

function refusals(set: LeaderWorkerSet, { old, managed }: Review<LeaderWorkerSet>): FieldError[] {
  const { replicas = 1, leaderWorkerTemplate: is } = set.spec;
  const isOutOfRange = replicas < 0 || replicas > MAX_REPLICAS;
  const outOfRange = errorIf(isOutOfRange, 'spec.replicas', `must be from 0 to ${MAX_REPLICAS}`);
  if (!old || !managed) return outOfRange;
  const was = old.spec.leaderWorkerTemplate;
  return [
    ...outOfRange,
    ...errorIf(sizeOf(old) !== sizeOf(set), formatPath([...GROUP_PATH, 'size']), 'cannot change'),
    ...(was.leaderTemplate && is.leaderTemplate
      ? validateSameShape(was.leaderTemplate, is.leaderTemplate, LEADER_PATH)
      : errorIf(was.leaderTemplate ?? is.leaderTemplate, formatPath(LEADER_PATH), 'cannot be added or removed')),
    ...validateSameShape(was.workerTemplate, is.workerTemplate, WORKER_PATH),
  ];
}

export const leaderWorkerSet: Adapter<LeaderWorkerSet> = servingAdapter<LeaderWorkerSet>({
  name: FRAMEWORK,
  kind: {
    apiVersion: 'leaderworkerset.x-k8s.io/v1',
    kind: 'LeaderWorkerSet',
    plural: 'leaderworkersets',
    namespaced: true,
    schema: LeaderWorkerSet,
  },
  hold,
  podSets: podSetsOf,
  refusals,
  delegation: {
    workloadCount: groupCountOf,
    forward: (set, remote) => setIn(remote, ['spec', 'replicas'], set.spec.replicas),
  },
  units([set], context) {
    // A set that predates the webhook makes Pods with no gate, which we could not hold.
    const { annotations } = set.spec.leaderWorkerTemplate.workerTemplate.metadata ?? {};
    return annotations?.[Keys.podSuspendingParent] === FRAMEWORK ? groupUnits(set, context) : [];
  },
});

export default leaderWorkerSet;
