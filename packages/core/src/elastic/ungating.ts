// An elastic job's controller makes as many Pods as it likes. A gate holds those that its slice does not pay for.
import { Keys, PODS_REMAINING, isTrue, type Pod, type Workload } from '@sluice/api';
import type { Placement } from '../adapter/contract.ts';
import { StartConflict, hasGate, placeTemplate } from '../adapter/templates.ts';
import { update, warning, type Effect, type Notice, type Plan } from '../plan/effects.ts';
import { setIn, unlessEmpty } from '../plan/json.ts';
import { hasEnded } from '../pods/activity.ts';
import { chainOf, isLeaving } from './chain.ts';

/** Each write is worked out again whenever another is stored, so a plan need not hold more. */
const MOST_WRITES = 200;

/** Each slice has a provisioning request of its own, so these go on the Pods and not on the templates. */
export const isProvisioningKey = (key: string): boolean => key.startsWith('autoscaling.x-k8s.io/');

const isGated = (pod: Pod): boolean => hasGate(pod, Keys.elasticJob);

/** Ungates the Pods of one chain, lowest name first, as far as its slice with quota allows. */
export function planUngating(slices: readonly Workload[], pods: readonly Pod[]): Plan {
  const { current: slice } = chainOf(slices);
  if (!slice || !isTrue(slice, 'Admitted') || isTrue(slice, 'Finished') || isLeaving(slice)) return { effects: [] };
  // Its job is about to be stopped.
  if (slice.metadata.deletionTimestamp || isTrue(slice, PODS_REMAINING)) return { effects: [] };

  const live = pods.filter((pod) => !hasEnded(pod));
  const byPodSet = Map.groupBy(live, ({ metadata }) => metadata.labels?.[Keys.podSet]);
  const effects: Effect[] = [];
  const warnings: Notice[] = [];
  for (const { name, count } of slice.spec.podSets) {
    const members = byPodSet.get(name) ?? [];
    const waiting = members.filter((pod) => isGated(pod) && !pod.metadata.deletionTimestamp);
    const placement = placementFromChecks(slice, name);
    let room = Math.min(count - members.filter((pod) => !isGated(pod)).length, MOST_WRITES);
    for (const pod of waiting.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1))) {
      if (room <= 0) break;
      try {
        effects.push(...update(pod, ungated(placeTemplate(pod, placement))));
        room--;
      } catch (error) {
        if (!(error instanceof StartConflict)) throw error;
        warnings.push(warning(pod, 'FailedToStart', `The Pod stays gated: ${error.message}`));
      }
    }
  }
  return { effects, warnings };
}

function placementFromChecks({ status }: Workload, name: string): Placement {
  const updates = (status?.admissionChecks ?? [])
    .flatMap(({ podSetUpdates = [] }) => podSetUpdates)
    .filter((each) => each.name === name);
  const annotations = updates.flatMap((each) => Object.entries(each.annotations ?? {}));
  return {
    name,
    count: 1,
    labels: {},
    annotations: Object.fromEntries(annotations.filter(([key]) => isProvisioningKey(key))),
    nodeSelector: Object.fromEntries(updates.flatMap((each) => Object.entries(each.nodeSelector ?? {}))),
    tolerations: [],
    schedulingGates: [],
  };
}

function ungated(pod: Pod): Pod {
  const gates = pod.spec.schedulingGates?.filter(({ name }) => name !== Keys.elasticJob);
  return setIn(pod, ['spec', 'schedulingGates'], unlessEmpty(gates));
}
