// An elastic job's controller makes as many Pods as it likes. A gate holds those beyond its slice's quota.
import { Keys, PODS_REMAINING, isTrue, type Pod, type Workload } from '@sluice/api';
import { NO_EFFECTS, remove, update, warning } from '../../base/effects.ts';
import type { Effect, KubeEvent, ReconcileResult } from '../../base/effects.ts';
import { setIn, unlessEmpty } from '../../base/json.ts';
import type { Lookup } from '../../base/lookup.ts';
import { hasEnded } from '../../base/pods/activity.ts';
import { firstWorkloadKeyOf } from '../../base/pods/lookup.ts';
import type { Placement } from '../../sdk/contract.ts';
import { StartConflict, hasGate, placeTemplate } from '../../sdk/templates.ts';
import { fromFlavorsOf } from '../../base/flavors.ts';
import { chainOf, grantedCount, hasFlavorsOnPods, isProvisioningKey, mustReleaseQuota } from './chain.ts';

/** Each stored write triggers another reconcile, so one result need not have more. */
const MAX_WRITES = 200;

const isGated = (pod: Pod): boolean => hasGate(pod, Keys.elasticJob);

/** Ungates the Pods of one chain, lowest name first, as far as its slice with quota allows. */
export function reconcileUngating(slices: readonly Workload[], pods: readonly Pod[], cluster: Lookup): ReconcileResult {
  const { current: slice, successor } = chainOf(slices);
  if (!slice || !isTrue(slice, 'Admitted') || isTrue(slice, 'Finished') || mustReleaseQuota(slice)) return NO_EFFECTS;
  // The job is about to be stopped.
  if (slice.metadata.deletionTimestamp || isTrue(slice, PODS_REMAINING)) return NO_EFFECTS;

  const live = pods.filter((pod) => !hasEnded(pod));
  const byPodSet = Map.groupBy(live, ({ metadata }) => metadata.labels?.[Keys.podSet]);
  const effects: Effect[] = [];
  const warnings: KubeEvent[] = [];
  for (const { name } of slice.spec.podSets) {
    // The successor may take over at any moment.
    const count = Math.min(grantedCount(slice, name), grantedCount(successor ?? slice, name));
    const members = byPodSet.get(name) ?? [];
    const waiting = members.filter((pod) => isGated(pod) && !pod.metadata.deletionTimestamp);
    const placement = placementFromChecks(slice, name);
    const assignment = slice.status?.admission?.podSetAssignments.find((each) => each.name === name);
    const ofFlavors = assignment && hasFlavorsOnPods(slice) ? fromFlavorsOf(assignment, cluster) : [];
    const placements = [placement, ...ofFlavors.map((added) => ({ ...placement, ...added }))];
    let free = Math.min(count - members.filter((pod) => !isGated(pod)).length, MAX_WRITES);
    for (const pod of waiting.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1))) {
      if (free <= 0) break;
      try {
        effects.push(...update(pod, ungated(placements.reduce((placed, each) => placeTemplate(placed, each), pod))));
        free--;
      } catch (error) {
        if (!(error instanceof StartConflict)) throw error;
        warnings.push(warning(pod, 'FailedToStart', `The Pod stays gated: ${error.message}`));
      }
    }
  }
  return { effects, warnings };
}

/** Deletes the gated Pods that a slow operator made for an earlier chain of the job, or that are misplaced. None is ever ungated. */
export function reconcileOutdatedPods(
  slice: Workload,
  ownPods: readonly Pod[],
  isMisplaced: (pod: Pod) => boolean,
): ReconcileResult {
  const isOfEarlierChain = (pod: Pod): boolean =>
    firstWorkloadKeyOf(pod) !== undefined && firstWorkloadKeyOf(pod) !== firstWorkloadKeyOf(slice);
  const isOutdated = (pod: Pod): boolean => isGated(pod) && (isOfEarlierChain(pod) || isMisplaced(pod));
  if (!isTrue(slice, 'Admitted')) return NO_EFFECTS;
  const outdated = ownPods.filter((pod) => isOutdated(pod) && !pod.metadata.deletionTimestamp);
  return { effects: outdated.slice(0, MAX_WRITES).flatMap(remove) };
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
