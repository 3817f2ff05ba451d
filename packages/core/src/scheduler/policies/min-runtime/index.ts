import type { Holder } from '../../model/workload-info.ts';
import type { Hearing, Judgement } from '../../admission/nominate.ts';
import type { Queue } from '../../model/cluster-queue.ts';
import { startOf } from '../../model/time-limit.ts';

/** Until when a Workload of `queue` must leave the holder alone. The holder's own queue sets the time. */
export function protectedUntil(holder: Holder, queue: Queue): number {
  const own = holder.holding.queue;
  const least = own === queue ? own.rules.minRuntimeWithinQueue : own.rules.minRuntimeReclaim;
  return least && !holder.isEvicted && !holder.facts.isOver ? startOf(holder) + least : -Infinity;
}

const protects = ({ rules }: Queue): boolean => Boolean(rules.minRuntimeWithinQueue || rules.minRuntimeReclaim);

/** Where only minimum run times keep a Workload from preempting, gives it a verdict that names whom it waits for. */
export function namingProtected(
  hearing: Hearing,
  judgement: Judgement,
  judge: (hearing: Hearing) => Judgement,
): Judgement {
  const { queue, now } = hearing;
  const kind = judgement.verdict?.kind;
  if ((kind !== 'doesNotFit' && kind !== 'overBudget') || !queue.peers.some(protects)) return judgement;
  const { victims } = judge({ ...hearing, now: Infinity });
  const young = victims.map(({ holder }) => holder).filter((holder) => protectedUntil(holder, queue) > now);
  if (young.length === 0) return judgement;
  const until = young.reduce((latest, holder) => Math.max(latest, protectedUntil(holder, queue)), now);
  const workloads = young.map(({ facts }) => facts.key).sort();
  return { ...judgement, verdict: { kind: 'awaitingMinRuntime', workloads, until } };
}

/** When the next Workload of the tree loses its protection. Any of them may make another set of victims possible. */
export function nextExposure(queue: Queue, now: number): number {
  const times = queue.holdersInTree.map((holder) => protectedUntil(holder, queue));
  return times.reduce((next, time) => (time > now ? Math.min(next, time) : next), Infinity);
}
