// One cycle: the heads of some queues compete, each seeing what those before it booked. It changes nothing.
import { inFairOrder } from '../fairness/contest.ts';
import type { Assignment } from '../flavors/assign.ts';
import type { Victim } from '../preemption/clearing.ts';
import { bySeniority } from '../queueing/order.ts';
import type { Charge } from '../quota/pairs.ts';
import { actualUsage, fitsAll, Overlay, type Usage } from '../quota/usage.ts';
import { larger, smaller } from '../requests/amounts.ts';
import type { Holder } from './entry.ts';
import { judge, type Hearing, type Judgement } from './hearing.ts';
import type { SchedulerOptions } from './options.ts';
import type { Verdict } from './verdict.ts';

/** The first Workload of a queue, as it was judged alone. */
export interface Head {
  readonly hearing: Hearing;
  readonly judgement: Judgement & { readonly assignment: Assignment };
}

export type Outcome =
  | { readonly kind: 'reserve'; readonly assignment: Assignment }
  | { readonly kind: 'preempt'; readonly victims: readonly Victim[] }
  | { readonly kind: 'wait'; readonly verdict: Verdict };

const wait = (verdict: Verdict): Outcome => ({ kind: 'wait', verdict });

/** `unready` is the number of Workloads that hold quota and whose Pods are not ready. */
export function runCycle(heads: readonly Head[], options: SchedulerOptions, unready: number): Map<Head, Outcome> {
  const bookings = new Bookings(options.blockAdmission ? 1 - Math.min(1, unready) : Infinity);
  const outcomes = new Map<Head, Outcome>();
  for (const head of inOrder(heads, options, bookings.booked)) outcomes.set(head, bookings.handle(head));
  return outcomes;
}

function inOrder(heads: readonly Head[], { fairSharing }: SchedulerOptions, usage: Usage): Iterable<Head> {
  if (!fairSharing) {
    return heads.toSorted(
      (a, b) =>
        a.judgement.assignment.level - b.judgement.assignment.level || bySeniority(a.hearing.entry, b.hearing.entry),
    );
  }
  const contestants = heads.map((head) => {
    const { entry, queue } = head.hearing;
    return { head, entry, node: queue.node, request: head.judgement.assignment.request };
  });
  return inFairOrder(contestants, usage).map(({ head }) => head);
}

class Bookings {
  /** Usage with all that earlier heads were given or wait for. */
  readonly booked = new Overlay(actualUsage);
  /** Usage with what they were given only. */
  readonly #granted = new Overlay(actualUsage);
  readonly #victims = new Set<Holder>();
  #reservationsLeft: number;

  constructor(mostReservations: number) {
    this.#reservationsLeft = mostReservations;
  }

  handle({ hearing, judgement }: Head): Outcome {
    if (!judgement.victims.some(({ holder }) => this.#victims.has(holder))) return this.#book(hearing, judgement);

    const pins = judgement.assignment.allotments;
    const afresh = judge({ ...hearing, usage: this.#cleared([]), gone: this.#victims, pins });
    if (afresh.verdict || afresh.victims.length > 0) return this.#book(hearing, afresh);
    this.booked.add(hearing.queue.node, afresh.assignment!.request);
    return { kind: 'preempt', victims: [] };
  }

  #book(hearing: Hearing, { assignment, victims, verdict }: Judgement): Outcome {
    const { node } = hearing.queue;
    if (verdict || !assignment) {
      if (assignment) this.booked.add(node, this.#keptFree(hearing, assignment));
      return wait(verdict!);
    }
    const { request } = assignment;
    if (!fitsAll(this.#cleared(victims), node, request)) return wait({ kind: 'quotaBooked' });
    if (victims.length > 0) {
      this.booked.add(node, request);
      for (const { holder } of victims) this.#victims.add(holder);
      return { kind: 'preempt', victims };
    }
    // Victims hold their quota until their Pods have stopped, so no reservation may count on it.
    if (!fitsAll(this.#granted, node, request)) return wait({ kind: 'quotaBooked' });
    if (this.#reservationsLeft-- <= 0) return wait({ kind: 'waitingForPodsReady' });
    this.booked.add(node, request);
    this.#granted.add(node, request);
    return { kind: 'reserve', assignment };
  }

  /** What a head that finds no victims keeps from later heads. One that can always reclaim needs to keep nothing. */
  #keptFree({ queue }: Hearing, { request, level }: Assignment): Charge[] {
    if (queue.spec.preemption.reclaimWithinCohort === 'Any') return [];
    return request.map(({ pair, amount }) => {
      const cell = queue.node.cell(pair);
      const { nominal, borrowingLimit } = cell.quota;
      if (level > 0 && borrowingLimit === undefined) return { pair, amount };
      const most = level > 0 ? nominal + borrowingLimit! : nominal;
      return { pair, amount: larger(0n, smaller(amount, most - this.booked.used(cell))) };
    });
  }

  /** What is booked, with the victims of earlier heads and these gone. */
  #cleared(victims: readonly Victim[]): Usage {
    if (this.#victims.size + victims.length === 0) return this.booked;
    const usage = new Overlay(this.booked);
    for (const { holding } of [...this.#victims, ...victims.map(({ holder }) => holder)]) {
      usage.remove(holding.queue.node, holding.charges);
    }
    return usage;
  }
}
