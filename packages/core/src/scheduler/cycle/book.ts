// The heads of one cycle compete in order, each seeing what those before it have booked. Nothing is changed here.
import { defined } from '@sluice/api';
import { larger, smaller } from '../../base/amounts.ts';
import { nominate } from '../admission/nominate.ts';
import { placedAgain } from '../admission/placement.ts';
import type { AdmissionAttempt, Assignment, Head, Nomination, Victim } from '../model/attempt.ts';
import type { RetryResult } from '../model/cluster-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { CycleHooks } from '../model/policy.ts';
import type { Verdict } from '../model/waiting-reasons.ts';
import { usageWithout, type ReservedWorkload } from '../model/workload-info.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import { UsageOverlay, actualUsage, fitsAll, type Usage } from '../quota/usage.ts';
import { CapacityOverlay } from '../topology/nodes/overlay.ts';
import type { PodSetPlacement } from '../topology/nodes/usage.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import { inOrder } from './order.ts';

export type BookingResult = { readonly retry?: RetryResult } & (
  | { readonly kind: 'reserve'; readonly assignment: Assignment }
  | { readonly kind: 'preempt'; readonly victims: readonly Victim[] }
  | { readonly kind: 'wait'; readonly verdict: Verdict }
);

const wait = (verdict: Verdict): BookingResult => ({ kind: 'wait', verdict });

/** `unready` is the number of Workloads that hold quota and whose Pods are not ready. */
export function bookHeads(
  heads: readonly Head[],
  options: SchedulerOptions,
  unready: number,
  hooks: readonly CycleHooks[],
): Map<Head, BookingResult> {
  const bookings = new Bookings(options.blockAdmission ? 1 - Math.min(1, unready) : Infinity, hooks);
  const results = new Map<Head, BookingResult>();
  // A victim that took its quota back before its preemptor's turn would be preempted again, without end.
  const preempted = new Set<string>();
  for (const { attempt } of heads) attempt.workload.preempted?.forEach((key) => preempted.add(key));
  const isVictim = ({ attempt }: Head): boolean => preempted.has(attempt.workload.facts.key);
  const rounds = preempted.size > 0 ? [heads.filter((head) => !isVictim(head)), heads.filter(isVictim)] : [heads];
  for (const round of rounds)
    for (const head of inOrder(round, options, bookings.booked)) results.set(head, bookings.handle(head));
  return results;
}

class Bookings {
  /** Usage with all that earlier heads were given or wait for. */
  readonly booked = new UsageOverlay(actualUsage);
  /** Usage with only what they were given. */
  readonly #granted = new UsageOverlay(actualUsage);
  readonly #victims = new Set<ReservedWorkload>();
  /** The node capacity that earlier heads were given or wait for. */
  readonly #bookedNodes: PodSetPlacement[] = [];
  readonly #hooks: readonly CycleHooks[];
  #reservationsLeft: number;

  constructor(mostReservations: number, hooks: readonly CycleHooks[]) {
    this.#hooks = hooks;
    this.#reservationsLeft = mostReservations;
  }

  handle({ attempt, nomination }: Head): BookingResult {
    if (!nomination.victims.some(({ workload }) => this.#victims.has(workload))) return this.#book(attempt, nomination);

    // An earlier head has taken one of its victims, so it is nominated again with all of that head's victims gone.
    const again = nominate({
      ...attempt,
      usage: this.#usageWithout([]),
      nodes: this.#nodesWithout(attempt, this.#victims),
      placementCache: undefined,
      gone: this.#victims,
      pinnedTo: nomination.assignment.podSets,
    });
    if (again.verdict || again.victims.length > 0 || !again.assignment) {
      const result = this.#book(attempt, again);
      return { ...result, retry: result.kind === 'preempt' ? 'newVictims' : 'skipped' };
    }
    this.#keep(attempt, again.assignment);
    return { kind: 'preempt', victims: [], retry: 'fitsOnceTheyLeave' };
  }

  #book(attempt: AdmissionAttempt, { assignment, victims, verdict }: Nomination): BookingResult {
    const { node, spec } = attempt.queue;
    if (verdict || !assignment) {
      // A queue that can always reclaim needs to keep nothing from later heads.
      if (assignment && spec.preemption.reclaimWithinCohort !== 'Any')
        this.#keep(attempt, { ...assignment, request: this.#keptFree(attempt, assignment) });
      return wait(defined(verdict, 'A nomination has neither an assignment nor a verdict'));
    }
    const { request } = assignment;
    const placed = fitsAll(this.#usageWithout(victims), node, request) && this.#placed(attempt, assignment, victims);
    if (!placed) return wait({ kind: 'quotaBooked' });
    if (victims.length > 0) {
      this.#keep(attempt, placed);
      for (const { workload } of victims) this.#victims.add(workload);
      return { kind: 'preempt', victims };
    }
    // Victims hold their quota until their Pods have stopped, so no reservation may count on it.
    if (!fitsAll(this.#granted, node, request)) return wait({ kind: 'quotaBooked' });
    if (this.#reservationsLeft-- <= 0) return wait({ kind: 'waitingForPodsReady' });
    if (this.#hooks.some((hooks) => hooks.book?.(attempt, placed) === false)) return wait({ kind: 'quotaBooked' });
    this.#keep(attempt, placed);
    this.#granted.add(node, request);
    return { kind: 'reserve', assignment: placed };
  }

  #keep({ queue }: AdmissionAttempt, { request, topology }: Assignment): void {
    this.booked.add(queue.node, request);
    if (topology) this.#bookedNodes.push(...topology.taken);
  }

  /** The assignment on nodes that no earlier head has booked. Only a preemptor may count on the nodes of victims. */
  #placed(attempt: AdmissionAttempt, assignment: Assignment, victims: readonly Victim[]): Assignment | undefined {
    if (!assignment.topology || victims.length + this.#bookedNodes.length === 0) return assignment;
    const gone = victims.length > 0 ? [...this.#victims, ...victims.map(({ workload }) => workload)] : [];
    const nodes = this.#nodesWithout(attempt, gone);
    const topology = placedAgain(assignment.topology, nodes, { keepsNodes: victims.length === 0 });
    return topology && { ...assignment, topology };
  }

  /** The node capacity that is not booked, with these Workloads gone. */
  #nodesWithout({ nodes }: AdmissionAttempt, gone: Iterable<ReservedWorkload>): PlacementContext {
    const view = new CapacityOverlay(nodes.capacity.free);
    view.add(this.#bookedNodes);
    for (const { facts } of gone) view.remove(nodes.capacity.usageOf(facts.key));
    return { ...nodes, view };
  }

  /** What a head that finds no victims keeps from later heads. */
  #keptFree({ queue }: AdmissionAttempt, { request, level }: Assignment): Charge[] {
    return request.map((charge) => {
      const cell = queue.node.cell(charge.flavorResource);
      const borrowable = level > 0 ? cell.quota.borrowingLimit : 0n;
      if (borrowable === undefined) return charge;
      const unused = cell.quota.nominal + borrowable - this.booked.used(cell);
      return { ...charge, amount: larger(0n, smaller(charge.amount, unused)) };
    });
  }

  /** What is booked, with the victims of earlier heads and these gone. */
  #usageWithout(victims: readonly Victim[]): Usage {
    if (this.#victims.size + victims.length === 0) return this.booked;
    return usageWithout(this.booked, [...this.#victims, ...victims.map(({ workload }) => workload)]);
  }
}
