// What real Pods use, and how much of that no Workload pays for.
import { isTrue, type Pod, type Workload } from '@sluice/api';
import { hasEnded, isGated } from '@sluice/manager/cluster';

import { hostOf, payerOf, paysFor, podSetOf } from './ownership.ts';
import { cpusOfPod, cpusOn, flavorOf, placesOf, podsIn, sum } from './quota.ts';

/** It has outlived its `deletionTimestamp` by its grace period, as on a dead node. */
export function isStuck(pod: Pod, now: number): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
  return !hasEnded(pod) && now >= Date.parse(deletionTimestamp) + deletionGracePeriodSeconds * 1000;
}

export const canUseQuota = (pod: Pod, now: number) => !isGated(pod) && !hasEnded(pod) && !isStuck(pod, now);

export const flavorOfPod = ({ spec }: Pod) => spec.nodeSelector?.pool;

/** The Pods of each pod set beyond those that its Workload is charged for. */
function beyond(
  pods: readonly Pod[],
  reserving: readonly Workload[],
  covered: (reserved: Workload, pod: Pod) => number,
) {
  const sets = Map.groupBy(pods, (pod) => `${payerOf(pod)} ${podSetOf(pod)} ${flavorOfPod(pod)}`);
  return [...sets.values()].flatMap((alike) => {
    const own = reserving.filter((reserved) => paysFor(reserved, alike[0]));
    return alike.slice(sum(own.map((reserved) => covered(reserved, alike[0]))));
  });
}

export const unpaid = (pods: readonly Pod[], reserving: readonly Workload[]) =>
  beyond(pods, reserving, (reserved, pod) => {
    const podSet = reserved.spec.podSets.find(({ name }) => name === podSetOf(pod));
    return podSet && flavorOf(reserved, podSet.name) === flavorOfPod(pod) ? podsIn(reserved, podSet) : 0;
  });

/** The CPUs of a node that are assigned or in use. A finished Workload counts only for what its Pods use. */
export function loadOn(node: string, pods: readonly Pod[], reserving: readonly Workload[]): number {
  const running = reserving.filter((reserved) => !isTrue(reserved, 'Finished'));
  const podsOnNode = pods.filter((pod) => hostOf(pod) === node);
  const unassigned = beyond(podsOnNode, running, (reserved, pod) =>
    sum(placesOf(reserved).map((place) => (place.node === node && place.podSet === podSetOf(pod) ? place.count : 0))),
  );
  return cpusOn(node, running) + sum(unassigned.map(({ spec }) => cpusOfPod(spec)));
}
