// What real Pods use, and how much of that no Workload pays for.
import { isTrue, type Pod, type Workload } from '@sluice/api';
import { hasEnded, isGated } from '@sluice/manager/cluster';

import { hostOf, payerOf, paysFor, podSetOf } from './belonging.ts';
import { cpusOfPod, cpusOn, flavorOf, placesOf, podsIn, sum } from './quota.ts';

/** It has outlived its `deletionTimestamp` by its grace period, as on a dead node. */
export function isStuck(pod: Pod, now: number): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
  return !hasEnded(pod) && now >= Date.parse(deletionTimestamp) + deletionGracePeriodSeconds * 1000;
}

export const canUseQuota = (pod: Pod, now: number) => !isGated(pod) && !hasEnded(pod) && !isStuck(pod, now);

export const flavorOfPod = ({ spec }: Pod) => spec.nodeSelector?.pool;

/** Those of each job's pod set that are more than its holder covers. */
function beyond(pods: readonly Pod[], holders: readonly Workload[], covered: (holder: Workload, pod: Pod) => number) {
  const sets = Map.groupBy(pods, (pod) => `${payerOf(pod)} ${podSetOf(pod)} ${flavorOfPod(pod)}`);
  return [...sets.values()].flatMap((alike) => {
    const own = holders.filter((holder) => paysFor(holder, alike[0]));
    return alike.slice(sum(own.map((holder) => covered(holder, alike[0]))));
  });
}

export const unpaid = (pods: readonly Pod[], holders: readonly Workload[]) =>
  beyond(pods, holders, (holder, pod) => {
    const podSet = holder.spec.podSets.find(({ name }) => name === podSetOf(pod));
    return podSet && flavorOf(holder, podSet.name) === flavorOfPod(pod) ? podsIn(holder, podSet) : 0;
  });

/** The CPUs of a node that are promised or in use. A finished Workload has a claim on no more than its Pods use. */
export function loadOn(node: string, pods: readonly Pod[], holders: readonly Workload[]): number {
  const running = holders.filter((holder) => !isTrue(holder, 'Finished'));
  const tenants = pods.filter((pod) => hostOf(pod) === node);
  const placeless = beyond(tenants, running, (holder, pod) =>
    sum(placesOf(holder).map((place) => (place.node === node && place.podSet === podSetOf(pod) ? place.count : 0))),
  );
  return cpusOn(node, running) + sum(placeless.map(({ spec }) => cpusOfPod(spec)));
}
