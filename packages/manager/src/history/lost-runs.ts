// A run that was evicted before any recorder stored it, as far as its Workload still shows it.
import { formatNanos, variantOf, type Admission, type ClusterQueue, type Workload } from '@sluice/api';
import { podRequests } from '@sluice/core/internal';
import type { RunRecord } from '@sluice/history';
import { chargesOf, lastEvictedOf, runOf, type FindWorkload } from './runs.ts';

export interface LostRunContext {
  /** In seconds. Every run that was admitted before this is stored. */
  readonly since: number;
  readonly find: FindWorkload;
  queueOf(workload: Workload): ClusterQueue | undefined;
}

/** A variant's quota is counted with its parent. */
export const mayHaveLostRun = (workload: Workload, { since, find }: LostRunContext): boolean =>
  !variantOf(workload) && (lastEvictedOf(workload, find)?.at ?? -1) >= since;

/** It is given all the time for which the Workload has run, and which the `known` runs do not account for. */
export function lostRunOf(
  workload: Workload,
  known: readonly RunRecord[],
  context: LostRunContext,
): RunRecord | undefined {
  const last = lastEvictedOf(workload, context.find);
  if (!last || known.some(({ attempt }) => attempt === last.attempt)) return undefined;
  const { attempt, at: released, ending } = last;
  const earlier = known.filter((run) => run.attempt < attempt);
  const counted = earlier.reduce((sum, run) => sum + (run.released ?? run.admitted) - run.admitted, 0);
  const seconds = Math.max(0, (workload.status?.accumulatedPastExecutionTimeSeconds ?? 0) - counted);
  // A deactivation counts as an eviction even if the Workload had no quota.
  if (seconds === 0 && ending.state !== 'Preempted') return undefined;

  const admission = workload.status?.admission ?? likelyAdmission(workload, context.queueOf(workload));
  if (!admission) return undefined;
  const holder = { ...workload, status: { ...workload.status, admission } };
  const run = runOf(holder, chargesOf(holder).admitted, context.find);
  const admitted = Math.min(released, Math.max(released - seconds, context.since, run.submitted));
  return { ...run, ...ending, attempt, admitted, released, estimated: true };
}

/** A flavor is named only if the queue has no other for the resource. */
function likelyAdmission({ spec, status }: Workload, queue: ClusterQueue | undefined): Admission | undefined {
  if (!queue) return undefined;
  const offered = queue.spec.resourceGroups.flatMap(({ coveredResources, flavors: [first, second] }) =>
    coveredResources.map((resource): [string, string] => [resource, first && !second ? first.name : '']),
  );
  const podSetAssignments = spec.podSets.map(({ name, count, template }) => {
    const totals = Array.from(podRequests(template.spec ?? {}), ([resource, nanos]): [string, string] => [
      resource,
      formatNanos(nanos * BigInt(count)),
    ]);
    const stated = status?.resourceRequests?.find((request) => request.name === name)?.resources;
    return { name, count, flavors: Object.fromEntries(offered), resourceUsage: stated ?? Object.fromEntries(totals) };
  });
  return { clusterQueue: queue.metadata.name, podSetAssignments };
}
