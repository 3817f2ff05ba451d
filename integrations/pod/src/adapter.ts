import { Keys, kinds, type Pod } from '@sluice/api';
import { byOwnerUid, queueNameOf, withAnnotations, type Adapter, type Context } from '@sluice/core';
import { delegation } from './delegation.ts';
import { groupUnit } from './group.ts';
import { isRunByParent, namesParent, queueOrphan } from './parents.ts';
import { groupNameOf, isHeld, parentFrameworkOf, totalOf } from './pod.ts';
import { podSetOf, singleUnit } from './single.ts';
import { hold, refusals } from './webhook.ts';

/** A stored Pod is ours if the webhook has held it. What has become of its owners since then makes no difference. */
const wasHeld = ({ metadata }: Pod): boolean =>
  metadata.labels?.[Keys.managed] === 'true' && metadata.annotations?.[Keys.roleHash] !== undefined;

/** Kueue's importer only labels a running Pod. Such a Pod is ours from when its Workload is there, and not before. */
const mayBeImported = (one: Pod): boolean =>
  one.metadata.labels?.[Keys.managed] === 'true' &&
  queueNameOf(one) !== undefined &&
  !parentFrameworkOf(one) &&
  !groupNameOf(one);

const isOurs = (one: Pod, { cluster }: Context): boolean =>
  wasHeld(one) || (mayBeImported(one) && cluster.list(kinds.Workload, byOwnerUid, one.metadata.uid ?? '').length > 0);

/** Plain Pods and Pod groups. */
export const pod: Adapter<Pod> = {
  name: 'pod',
  kind: kinds.Pod,
  heldBy: 'gate',
  heldCondition: `object.?spec.?schedulingGates.orValue([]).exists(g, g.?name.orValue("") == "${Keys.admissionGate}")`,
  rules: [
    { apiGroups: [''], resources: ['pods'], verbs: ['delete'] },
    { apiGroups: [''], resources: ['pods/status'], verbs: ['patch'] },
  ],
  watchSelector: `${Keys.managed}=true`,
  manages: (one) => (one.metadata.resourceVersion ? wasHeld(one) || mayBeImported(one) : namesParent(one) || undefined),
  delegation,
  hold,
  isSuspended: isHeld,
  // One Pod cannot show whether its pod set has the partner that a pod set group needs.
  podSets: (one) => [podSetOf(withAnnotations(one, { [Keys.podSetGroupName]: undefined }), 'main', totalOf(one) || 1)],
  refusals,
  groupOf: (one) => (wasHeld(one) ? groupNameOf(one) : undefined),
  units(pods, context) {
    const [first, ...others] = pods.filter((one) => isOurs(one, context) && !isRunByParent(one, context));
    if (!first) return [];
    const group = groupNameOf(first);
    return [group ? groupUnit(group, [first, ...others], context) : singleUnit(first, context)];
  },
  upkeep: queueOrphan,
};

/** The Pod adapter for serving kinds when `pod` is not enabled. It manages only Pods that name a parent. */
export const ownedPods: Adapter<Pod> = {
  ...pod,
  webhookCondition: `has(object.metadata.annotations) && "${Keys.podSuspendingParent}" in object.metadata.annotations`,
  manages: (one) => parentFrameworkOf(one) !== undefined && !!pod.manages?.(one),
};
