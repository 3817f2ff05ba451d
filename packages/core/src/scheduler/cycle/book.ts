// One cycle: the heads of some queues compete, each seeing what those before it booked. It changes nothing.
import { inFairOrder } from './fair-order.ts';
import type { Assignment } from '../admission/flavors/assign.ts';
import { placedAgain } from '../admission/placement.ts';
import type { Victim } from '../admission/preemption/trial.ts';
import { byPriorityAndAge } from '../model/order.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import { actualUsage, fitsAll, UsageOverlay, type Usage } from '../quota/usage.ts';
import { larger, smaller } from '../../base/amounts.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import type { PodSetPlacement } from '../topology/nodes/usage.ts';
import { CapacityOverlay } from '../topology/nodes/overlay.ts';
import type { ReservedWorkload } from '../model/workload-info.ts';
import { nominate, type AdmissionAttempt, type Nomination } from '../admission/nominate.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { RetryResult } from '../model/cluster-queue.ts';
import type { Verdict } from '../model/waiting-reasons.ts';

/** The first Workload of a queue, as it was judged alone. */
export interface Head {
  readonly attempt: AdmissionAttempt;
  readonly nomination: Nomination & { readonly assignment: Assignment };
}

export type BookingResult = { readonly retry?: RetryResult } & (
  | { readonly kind: 'reserve'; readonly assignment: Assignment }
  | { readonly kind: 'preempt'; readonly victims: readonly Victim[] }
  | { readonly kind: 'wait'; readonly verdict: Verdict }
);

/** Has the last word on each reservation, and learns of those that it allows. */
export interface Guard {
  book(attempt: AdmissionAttempt, assignment: Assignment): boolean;
}

const wait = (verdict: Verdict): BookingResult => ({ kind: 'wait', verdict });

/** `unready` is the number of Workloads that hold quota and whose Pods are not ready. */
export function bookHeads(
  heads: readonly Head[],
  options: SchedulerOptions,
  unready: number,
  guard?: Guard,
): Map<Head, BookingResult> {
  const bookings = new Bookings(options.blockAdmission ? 1 - Math.min(1, unready) : Infinity, guard);
  const outcomes = new Map<Head, BookingResult>();
  // A victim that took its quota back before its preemptor's turn would be preempted again, without end.
  const displaced = new Set<string>();
  for (const { attempt } of heads) attempt.workload.displaced?.forEach((key) => displaced.add(key));
  const isVictim = ({ attempt }: Head): boolean => displaced.has(attempt.workload.facts.key);
  for (const round of displaced.size > 0
    ? [heads.filter((head) => !isVictim(head)), heads.filter(isVictim)]
    : [heads]) {
    for (const head of inOrder(round, options, bookings.booked)) outcomes.set(head, bookings.handle(head));
  }
  return outcomes;
}

/** Whether the one would be served before the other. */
export function goesFirst(head: Head, rival: Head): boolean {
  const [first] = inOrder([head, rival], head.attempt.options, actualUsage);
  return first === head;
}

function inOrder(heads: readonly Head[], { fairSharing }: SchedulerOptions, usage: Usage): Iterable<Head> {
  if (!fairSharing) {
    return heads.toSorted(
      (a, b) =>
        a.nomination.assignment.level - b.nomination.assignment.level ||
        byPriorityAndAge(a.attempt.workload, b.attempt.workload),
    );
  }
  const contestants = heads.map((head) => {
    const { workload, queue } = head.attempt;
    return { head, workload, node: queue.node, request: head.nomination.assignment.request };
  });
  return inFairOrder(contestants, usage).map(({ head }) => head);
}

class Bookings {
  /** Usage with all that earlier heads were given or wait for. */
  readonly booked = new UsageOverlay(actualUsage);
  /** Usage with what they were given only. */
  readonly #granted = new UsageOverlay(actualUsage);
  readonly #victims = new Set<ReservedWorkload>();
  /** The room on nodes that earlier heads were given or wait for. */
  readonly #bookedNodes: PodSetPlacement[] = [];
  readonly #guard: Guard | undefined;
  #reservationsLeft: number;

  constructor(mostReservations: number, guard: Guard | undefined) {
    this.#guard = guard;
    this.#reservationsLeft = mostReservations;
  }

  handle({ attempt, nomination }: Head): BookingResult {
    if (!nomination.victims.some(({ workload: holder }) => this.#victims.has(holder)))
      return this.#book(attempt, nomination);

    const pinnedTo = nomination.assignment.podSets;
    const nodes = this.#nodes(attempt, this.#victims);
    const afresh = nominate({
      ...attempt,
      usage: this.#cleared([]),
      nodes,
      placementCache: undefined,
      gone: this.#victims,
      pinnedTo,
    });
    if (afresh.verdict || afresh.victims.length > 0) {
      const outcome = this.#book(attempt, afresh);
      return { ...outcome, retry: outcome.kind === 'preempt' ? 'newVictims' : 'skipped' };
    }
    this.#keep(attempt, afresh.assignment!);
    return { kind: 'preempt', victims: [], retry: 'fitsOnceTheyLeave' };
  }

  #book(attempt: AdmissionAttempt, { assignment, victims, verdict }: Nomination): BookingResult {
    const { node } = attempt.queue;
    if (verdict || !assignment) {
      // One that can always reclaim needs to keep nothing from later heads.
      if (assignment && attempt.queue.spec.preemption.reclaimWithinCohort !== 'Any') {
        this.#keep(attempt, { ...assignment, request: this.#keptFree(attempt, assignment) });
      }
      return wait(verdict!);
    }
    const { request } = assignment;
    if (!fitsAll(this.#cleared(victims), node, request)) return wait({ kind: 'quotaBooked' });
    const placed = this.#placed(attempt, assignment, victims);
    if (!placed) return wait({ kind: 'quotaBooked' });
    if (victims.length > 0) {
      this.#keep(attempt, placed);
      for (const { workload: holder } of victims) this.#victims.add(holder);
      return { kind: 'preempt', victims };
    }
    // Victims hold their quota until their Pods have stopped, so no reservation may count on it.
    if (!fitsAll(this.#granted, node, request)) return wait({ kind: 'quotaBooked' });
    if (this.#reservationsLeft-- <= 0) return wait({ kind: 'waitingForPodsReady' });
    if (this.#guard?.book(attempt, placed) === false) return wait({ kind: 'quotaBooked' });
    this.#keep(attempt, placed);
    this.#granted.add(node, request);
    return { kind: 'reserve', assignment: placed };
  }

  #keep({ queue }: AdmissionAttempt, { request, topology }: Assignment): void {
    this.booked.add(queue.node, request);
    if (topology) this.#bookedNodes.push(...topology.taken);
  }

  /** The assignment with places that no earlier head has booked. Only a preemptor may count on the room of victims. */
  #placed(attempt: AdmissionAttempt, assignment: Assignment, victims: readonly Victim[]): Assignment | undefined {
    if (!assignment.topology || victims.length + this.#bookedNodes.length === 0) return assignment;
    const gone = victims.length > 0 ? [...this.#victims, ...victims.map(({ workload: holder }) => holder)] : [];
    const topology = placedAgain(assignment.topology, this.#nodes(attempt, gone), {
      keepsPlaces: victims.length === 0,
    });
    return topology && { ...assignment, topology };
  }

  /** The room that is not booked, with these Workloads gone. */
  #nodes({ nodes }: AdmissionAttempt, gone: Iterable<ReservedWorkload>): PlacementContext {
    const view = new CapacityOverlay(nodes.capacity.free);
    view.add(this.#bookedNodes);
    for (const { facts } of gone) view.remove(nodes.capacity.usageOf(facts.key));
    return { ...nodes, view };
  }

  /** What a head that finds no victims keeps from later heads. */
  #keptFree({ queue }: AdmissionAttempt, { request, level }: Assignment): Charge[] {
    return request.map(({ flavorResource, amount }) => {
      const cell = queue.node.cell(flavorResource);
      const { nominal, borrowingLimit } = cell.quota;
      if (level > 0 && borrowingLimit === undefined) return { flavorResource, amount };
      const most = level > 0 ? nominal + borrowingLimit! : nominal;
      return { flavorResource, amount: larger(0n, smaller(amount, most - this.booked.used(cell))) };
    });
  }

  /** What is booked, with the victims of earlier heads and these gone. */
  #cleared(victims: readonly Victim[]): Usage {
    if (this.#victims.size + victims.length === 0) return this.booked;
    const usage = new UsageOverlay(this.booked);
    for (const { quota } of [...this.#victims, ...victims.map(({ workload: holder }) => holder)]) {
      usage.remove(quota.queue.node, quota.charges);
    }
    return usage;
  }
}
