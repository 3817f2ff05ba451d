import type { ReservedWorkload } from '../../model/workload-info.ts';
import type { AdmissionAttempt, Nomination } from '../../admission/nominate.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { startOf } from '../../model/time-limit.ts';

/** Until when a Workload of `queue` must leave the holder alone. The holder's own queue sets the time. */
export function protectedUntil(holder: ReservedWorkload, queue: ClusterQueueState): number {
  const own = holder.quota.queue;
  const least = own === queue ? own.rules.minRuntimeWithinQueue : own.rules.minRuntimeReclaim;
  return least && !holder.isEvicted && !holder.facts.hasEnded ? startOf(holder) + least : -Infinity;
}

const protects = ({ rules }: ClusterQueueState): boolean =>
  Boolean(rules.minRuntimeWithinQueue || rules.minRuntimeReclaim);

/** Where only minimum run times keep a Workload from preempting, gives it a verdict that names whom it waits for. */
export function namingProtected(
  attempt: AdmissionAttempt,
  nomination: Nomination,
  nominate: (attempt: AdmissionAttempt) => Nomination,
): Nomination {
  const { queue, now } = attempt;
  const kind = nomination.verdict?.kind;
  if ((kind !== 'doesNotFit' && kind !== 'overBudget') || !queue.peers.some(protects)) return nomination;
  const { victims } = nominate({ ...attempt, now: Infinity });
  const young = victims.map(({ workload: holder }) => holder).filter((holder) => protectedUntil(holder, queue) > now);
  if (young.length === 0) return nomination;
  const until = young.reduce((latest, holder) => Math.max(latest, protectedUntil(holder, queue)), now);
  const workloads = young.map(({ facts }) => facts.key).sort();
  return { ...nomination, verdict: { kind: 'awaitingMinRuntime', workloads, until } };
}

/** When the next Workload of the tree loses its protection. Any of them may make another set of victims possible. */
export function nextExposure(queue: ClusterQueueState, now: number): number {
  const times = queue.reservedInTree.map((holder) => protectedUntil(holder, queue));
  return times.reduce((next, time) => (time > now ? Math.min(next, time) : next), Infinity);
}
