// One cycle: the heads of some queues compete, each seeing what those before it booked. It changes nothing.
import { inFairOrder } from './fair-order.ts';
import type { Assignment } from '../admission/flavors/assign.ts';
import { resited } from '../admission/placement.ts';
import type { Victim } from '../admission/preemption/trial.ts';
import { bySeniority } from '../model/order.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import { actualUsage, fitsAll, Overlay, type Usage } from '../quota/usage.ts';
import { larger, smaller } from '../../base/amounts.ts';
import type { Ground } from '../topology/placement/place.ts';
import type { Tenancy } from '../topology/nodes/footprint.ts';
import { Trial } from '../topology/nodes/overlay.ts';
import type { Holder } from '../model/workload-info.ts';
import { judge, type Hearing, type Judgement } from '../admission/nominate.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Retrial } from '../model/cluster-queue.ts';
import type { Verdict } from '../model/waiting-reasons.ts';

/** The first Workload of a queue, as it was judged alone. */
export interface Head {
  readonly hearing: Hearing;
  readonly judgement: Judgement & { readonly assignment: Assignment };
}

export type Outcome = { readonly retrial?: Retrial } & (
  | { readonly kind: 'reserve'; readonly assignment: Assignment }
  | { readonly kind: 'preempt'; readonly victims: readonly Victim[] }
  | { readonly kind: 'wait'; readonly verdict: Verdict }
);

/** Has the last word on each reservation, and learns of those that it allows. */
export interface Guard {
  book(hearing: Hearing, assignment: Assignment): boolean;
}

const wait = (verdict: Verdict): Outcome => ({ kind: 'wait', verdict });

/** `unready` is the number of Workloads that hold quota and whose Pods are not ready. */
export function runCycle(
  heads: readonly Head[],
  options: SchedulerOptions,
  unready: number,
  guard?: Guard,
): Map<Head, Outcome> {
  const bookings = new Bookings(options.blockAdmission ? 1 - Math.min(1, unready) : Infinity, guard);
  const outcomes = new Map<Head, Outcome>();
  // A victim that took its quota back before its preemptor's turn would be preempted again, without end.
  const displaced = new Set<string>();
  for (const { hearing } of heads) hearing.entry.displaced?.forEach((key) => displaced.add(key));
  const isVictim = ({ hearing }: Head): boolean => displaced.has(hearing.entry.facts.key);
  for (const round of displaced.size > 0
    ? [heads.filter((head) => !isVictim(head)), heads.filter(isVictim)]
    : [heads]) {
    for (const head of inOrder(round, options, bookings.booked)) outcomes.set(head, bookings.handle(head));
  }
  return outcomes;
}

/** Whether the one would be served before the other. */
export function goesFirst(head: Head, rival: Head): boolean {
  const [first] = inOrder([head, rival], head.hearing.options, actualUsage);
  return first === head;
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
  /** The room on nodes that earlier heads were given or wait for. */
  readonly #bookedRoom: Tenancy[] = [];
  readonly #guard: Guard | undefined;
  #reservationsLeft: number;

  constructor(mostReservations: number, guard: Guard | undefined) {
    this.#guard = guard;
    this.#reservationsLeft = mostReservations;
  }

  handle({ hearing, judgement }: Head): Outcome {
    if (!judgement.victims.some(({ holder }) => this.#victims.has(holder))) return this.#book(hearing, judgement);

    const pins = judgement.assignment.allotments;
    const ground = this.#ground(hearing, this.#victims);
    const afresh = judge({
      ...hearing,
      usage: this.#cleared([]),
      ground,
      precedents: undefined,
      gone: this.#victims,
      pins,
    });
    if (afresh.verdict || afresh.victims.length > 0) {
      const outcome = this.#book(hearing, afresh);
      return { ...outcome, retrial: outcome.kind === 'preempt' ? 'newVictims' : 'skipped' };
    }
    this.#keep(hearing, afresh.assignment!);
    return { kind: 'preempt', victims: [], retrial: 'fitsOnceTheyLeave' };
  }

  #book(hearing: Hearing, { assignment, victims, verdict }: Judgement): Outcome {
    const { node } = hearing.queue;
    if (verdict || !assignment) {
      // One that can always reclaim needs to keep nothing from later heads.
      if (assignment && hearing.queue.spec.preemption.reclaimWithinCohort !== 'Any') {
        this.#keep(hearing, { ...assignment, request: this.#keptFree(hearing, assignment) });
      }
      return wait(verdict!);
    }
    const { request } = assignment;
    if (!fitsAll(this.#cleared(victims), node, request)) return wait({ kind: 'quotaBooked' });
    const sited = this.#sited(hearing, assignment, victims);
    if (!sited) return wait({ kind: 'quotaBooked' });
    if (victims.length > 0) {
      this.#keep(hearing, sited);
      for (const { holder } of victims) this.#victims.add(holder);
      return { kind: 'preempt', victims };
    }
    // Victims hold their quota until their Pods have stopped, so no reservation may count on it.
    if (!fitsAll(this.#granted, node, request)) return wait({ kind: 'quotaBooked' });
    if (this.#reservationsLeft-- <= 0) return wait({ kind: 'waitingForPodsReady' });
    if (this.#guard?.book(hearing, sited) === false) return wait({ kind: 'quotaBooked' });
    this.#keep(hearing, sited);
    this.#granted.add(node, request);
    return { kind: 'reserve', assignment: sited };
  }

  #keep({ queue }: Hearing, { request, siting }: Assignment): void {
    this.booked.add(queue.node, request);
    if (siting) this.#bookedRoom.push(...siting.taken);
  }

  /** The assignment with places that no earlier head has booked. Only a preemptor may count on the room of victims. */
  #sited(hearing: Hearing, assignment: Assignment, victims: readonly Victim[]): Assignment | undefined {
    if (!assignment.siting || victims.length + this.#bookedRoom.length === 0) return assignment;
    const gone = victims.length > 0 ? [...this.#victims, ...victims.map(({ holder }) => holder)] : [];
    const siting = resited(assignment.siting, this.#ground(hearing, gone), { keepsPlaces: victims.length === 0 });
    return siting && { ...assignment, siting };
  }

  /** The room that is not booked, with these Workloads gone. */
  #ground({ ground }: Hearing, gone: Iterable<Holder>): Ground {
    const view = new Trial(ground.room.free);
    view.add(this.#bookedRoom);
    for (const { facts } of gone) view.remove(ground.room.footprintOf(facts.key));
    return { ...ground, view };
  }

  /** What a head that finds no victims keeps from later heads. */
  #keptFree({ queue }: Hearing, { request, level }: Assignment): Charge[] {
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
