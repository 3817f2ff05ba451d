// A slow operator may make a Pod from the template of an earlier start, after its job was admitted on another flavor.
import { Keys, PODS_REMAINING, isTrue, kinds, type Pod, type Workload } from '@sluice/api';
import type { Effect } from '../../base/effects.ts';
import type { Lookup } from '../../base/lookup.ts';
import { hasEnded } from '../../base/pods/activity.ts';
import type { JobPodSet } from '../../sdk/contract.ts';
import { hasGate } from '../../sdk/templates.ts';
import { flavorsOf } from '../../base/flavors.ts';
import { editStatus } from '../workloads/draft.ts';
import { MISPLACED_PODS, evict } from '../workloads/eviction.ts';

/**
 * A test for the Pods that were made for other flavors than a Workload's. A Pod also lacks its flavor's labels if those
 * were edited since the start, but then it agrees with `startedPodSets`, which is empty for a suspended job.
 */
export function isForAnotherFlavor(
  workload: Workload,
  startedPodSets: () => readonly JobPodSet[],
  cluster: Lookup,
): (pod: Pod) => boolean {
  const labelsByPodSet = new Map(
    workload.status?.admission?.podSetAssignments?.map((assignment) => [
      assignment.name,
      flavorsOf(assignment).flatMap((name) =>
        Object.entries(cluster.get(kinds.ResourceFlavor, name)?.spec?.nodeLabels ?? {}),
      ),
    ]),
  );
  let started: readonly JobPodSet[] | undefined;
  return (pod) => {
    const podSet = pod.metadata.labels?.[Keys.podSet] ?? '';
    const selector = pod.spec.nodeSelector ?? {};
    const lacking = labelsByPodSet.get(podSet)?.filter(([key, value]) => selector[key] !== value) ?? [];
    if (lacking.length === 0) return false;
    started ??= startedPodSets();
    const own = started.find(({ template }) => template.metadata?.labels?.[Keys.podSet] === podSet);
    return !own || lacking.some(([key]) => selector[key] !== own.template.spec?.nodeSelector?.[key]);
  };
}

/** Has a running job start anew. Deleting only the misplaced Pods would count as their failure, and may fail the job. */
export function evictForMisplacedPods(workload: Workload, misplaced: readonly Pod[], now: number): Effect[] {
  if (isTrue(workload, 'Finished') || isTrue(workload, PODS_REMAINING)) return [];
  // An elastic job's Pod is deleted at its gate.
  const pod = misplaced.find(
    (one) => !one.metadata.deletionTimestamp && !hasEnded(one) && !hasGate(one, Keys.elasticJob),
  );
  if (!pod) return [];
  const message = `Its operator made Pod ${pod.metadata.name} for an earlier start, on another flavor`;
  return editStatus(workload, now, (draft) => evict(draft, { reason: MISPLACED_PODS, message }));
}
