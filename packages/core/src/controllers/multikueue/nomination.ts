// The dispatchers, which decide the clusters that a Workload is offered to.
import { Keys, findCondition, kinds } from '@sluice/api';
import { byOwnerUid, type Lookup } from '../../base/lookup.ts';
import { wholeNumber } from '../../base/metadata.ts';
import type { Dispatch } from './dispatch.ts';
import type { MultiKueueContext } from './worker-cluster.ts';

const ROUND_MS = 5 * 60_000;

export interface Nomination {
  readonly names: readonly string[];
  readonly wakeAt?: number;
}

/** The Workloads of one job go to one cluster: the first is dispatched, and the others follow it. */
function clusterOfSiblings({ workload, jobKind, jobs: [job] }: Dispatch, cluster: Lookup): string[] | undefined {
  const expected = job && jobKind?.delegation.workloadCount?.(job);
  if (!job || expected === undefined) return undefined;
  const all = cluster.list(kinds.Workload, byOwnerUid, job.metadata.uid ?? '');
  const chosen = all.find(({ status }) => status?.clusterName)?.status?.clusterName;
  if (chosen) return [chosen];
  const isFirst = wholeNumber(workload.metadata.annotations?.[Keys.componentWorkloadIndex]) === 0;
  return isFirst && all.length >= expected ? undefined : [];
}

/** Rounds count from the last change to the reservation or to another check, so they survive a restart. */
function incrementally({ workload, check, clusters }: Dispatch, { configuration, now }: MultiKueueContext): Nomination {
  const others = workload.status?.admissionChecks?.filter((other) => other !== check) ?? [];
  const times = [findCondition(workload, 'QuotaReserved'), ...others].map((entry) => entry?.lastTransitionTime ?? '');
  const start = Math.max(...times.map((time) => Date.parse(time) || 0));
  const rounds = 1 + Math.max(0, Math.floor((now - start) / ROUND_MS));
  const names = clusters.slice(0, rounds * configuration.multiKueue.incrementalDispatcherConfig.stepSize);
  return { names, wakeAt: names.length < clusters.length ? start + rounds * ROUND_MS : undefined };
}

/** Other checks must be Ready first, so that no worker holds quota while they decide. */
export const isReadyToDispatch = ({ workload, check, jobs }: Dispatch): boolean =>
  check?.state === 'Pending' &&
  jobs.length > 0 &&
  !!workload.status?.admissionChecks?.every((other) => other === check || other.state === 'Ready');

export function nominate(dispatch: Dispatch, context: MultiKueueContext): Nomination {
  const stored = dispatch.workload.status?.nominatedClusterNames ?? [];
  const forced = clusterOfSiblings(dispatch, context.cluster);
  if (forced) return { names: forced };
  const { dispatcherName } = context.configuration.multiKueue;
  if (dispatcherName === Keys.multiKueueDispatcherIncremental) return incrementally(dispatch, context);
  if (dispatcherName !== Keys.multiKueueDispatcherAllAtOnce) return { names: stored };
  // A copy keeps its position in the worker's queue through a short outage, and through a restart of the hub.
  const isOpen = (name: string): boolean => {
    const { connectivity } = context.workerOf(name);
    return connectivity === 'connected' || (connectivity === 'disconnected' && stored.includes(name));
  };
  return { names: dispatch.clusters.filter(isOpen).sort() };
}
