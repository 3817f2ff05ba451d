import { Keys, kinds, type Pod } from '@sluice/api';
import { withAnnotations, type Adapter } from '@sluice/core';
import { delegation } from './delegation.ts';
import { groupUnit } from './group.ts';
import { freeOrphan, isRunByParent } from './parents.ts';
import { groupNameOf, isHeld, parentFrameworkOf, totalOf } from './pod.ts';
import { podSetOf, singleUnit } from './single.ts';
import { hold, refusals } from './webhook.ts';

/** A stored Pod is ours if the webhook has held it. What has become of its owners since then makes no difference. */
const wasHeld = ({ metadata }: Pod): boolean =>
  metadata.labels?.[Keys.managed] === 'true' && metadata.annotations?.[Keys.roleHash] !== undefined;

/** Plain Pods and Pod groups. */
export const pod: Adapter<Pod> = {
  name: 'pod',
  kind: kinds.Pod,
  heldBy: 'gate',
  rules: [
    { apiGroups: [''], resources: ['pods'], verbs: ['delete'] },
    { apiGroups: [''], resources: ['pods/status'], verbs: ['patch'] },
  ],
  watchSelector: `${Keys.managed}=true`,
  manages: (one) => (one.metadata.resourceVersion ? wasHeld(one) : parentFrameworkOf(one) !== undefined || undefined),
  delegation,
  hold,
  isSuspended: isHeld,
  // One Pod cannot show whether its pod set has the partner that a pod set group needs.
  podSets: (one) => [podSetOf(withAnnotations(one, { [Keys.podSetGroupName]: undefined }), 'main', totalOf(one) || 1)],
  refusals,
  groupOf: (one) => (wasHeld(one) ? groupNameOf(one) : undefined),
  units(pods, context) {
    const [first, ...others] = pods.filter((one) => wasHeld(one) && !isRunByParent(one, context));
    if (!first) return [];
    const group = groupNameOf(first);
    return [group ? groupUnit(group, [first, ...others], context) : singleUnit(first, context)];
  },
  upkeep: freeOrphan,
};

/** What the kinds that make gated Pods need where `pod` is not enabled. It leaves every other Pod alone. */
export const ownedPods: Adapter<Pod> = {
  ...pod,
  webhookCondition: `has(object.metadata.annotations) && "${Keys.podSuspendingParent}" in object.metadata.annotations`,
  manages: (one) => parentFrameworkOf(one) !== undefined && !!pod.manages?.(one),
};
