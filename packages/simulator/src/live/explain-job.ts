import { holdsQuota, isTrue, keyOf, type Pod, type Workload } from '@sluice/api';
import { explain, type ExplainOptions } from '../explain/explain.ts';
import type { Explanation } from '../explain/explanation.ts';
import { lastOfEach } from '../model/state.ts';
import type { LiveCluster } from './live-cluster.ts';
import { stateAround } from './relevant.ts';

/** A Deployment has a Workload for each Pod, and they mostly wait for the same reason. */
const MOST_EXPLAINED = 3;

/** What is said of one job. It is plain JSON. */
export interface JobExplanation {
  readonly explanations: readonly Explanation[];
  /** How many more Workloads it has. */
  readonly omitted: number;
  /** When it was worked out, in milliseconds since the epoch. */
  readonly now: number;
}

/** Pending Workloads come first. A finished one is shown only if there is no other. */
export function selectShown(workloads: readonly Workload[]): { shown: Workload[]; omitted: number } {
  const open = workloads.filter((workload) => !isTrue(workload, 'Finished') || holdsQuota(workload));
  const all = open.length > 0 ? open : workloads.slice(-1);
  const shown = all
    .toSorted((a, b) => Number(isTrue(a, 'Admitted')) - Number(isTrue(b, 'Admitted')))
    .slice(0, MOST_EXPLAINED);
  return { shown, omitted: all.length - shown.length };
}

/** The Workloads that have one of these UIDs, or an owner that has. */
export function ownedBy(workloads: readonly Workload[], uids: readonly (string | undefined)[]): Workload[] {
  const wanted = new Set(uids);
  return workloads.filter(
    ({ metadata }) => wanted.has(metadata.uid) || metadata.ownerReferences?.some(({ uid }) => wanted.has(uid)),
  );
}

export interface LiveOptions extends ExplainOptions {
  readonly now: number;
  /** Those that `explainReads` asks for. */
  readonly pods?: readonly Pod[];
}

/** As `explain` on the whole cluster, at the cost of what bears on the Workload. */
export function explainLive(cluster: LiveCluster, workload: Workload, options: LiveOptions): Explanation {
  const { now, pods = [] } = options;
  const [state, key] = [stateAround(cluster, workload, now), keyOf(workload)];
  const objects = pods.length > 0 ? lastOfEach([...state.objects, ...pods]) : state.objects;
  const explanation = explain({ ...state, objects }, key, options);
  const { place, clusterQueue } = explanation;
  if (!place || !clusterQueue) return explanation;
  // The state lacks most of the queue.
  const order = cluster.scheduler.pendingInOrder(clusterQueue) ?? [];
  const position = order.indexOf(key) + 1;
  return position > 0 ? { ...explanation, place: { ...place, position, of: order.length } } : explanation;
}
