// The victim search without fair sharing.
import { Stage, isUpTo, type Allocation } from '../../model/allocation.ts';
import type { AdmissionAttempt, Victim } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { PreemptionReason } from '../../model/standing.ts';
import { amountIn } from '../../quota/flavor-resources.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import { fitsWithin, isBorrowing, type Usage } from '../../quota/usage.ts';
import type { Placer } from '../../topology/placement/place.ts';
import { borrowCeilingOf, preemptibleIn } from './bounds.ts';
import { takeByRules } from './by-rules.ts';
import type { Candidates } from './candidates.ts';
import { PreemptionTrial, type FoundVictims, type PreemptionGoal } from './trial.ts';

/**
 * The candidates, in the order in which they are taken. Say the preemptor's queue `a` shares the Cohort `team` with `b`, and `c` is
 * outside it. If `a` has the request within its nominal quota, it is `entitled` to what both borrow. If only `team` has, then it is
 * entitled to what `c` borrows, and `b` is `notEntitled`. The Workloads of `a` are its `own`.
 */
const CLASSES = ['entitled', 'notEntitled', 'own'] as const;
type Class = (typeof CLASSES)[number];

/**
 * A `borrowing` search takes from a borrower to which the preemptor is not entitled only as `borrowWithinCohort` allows.
 * A `strict` one takes from any, and must end with the preemptor's queue within its nominal quota.
 */
type Mode = 'borrowing' | 'strict';

export function classicVictims(
  attempt: AdmissionAttempt,
  goal: PreemptionGoal,
  placer: Placer | undefined,
  rounds: readonly Candidates[],
): FoundVictims | undefined {
  const search = new ClassicSearch(attempt, goal);
  for (const mode of search.modes(rounds)) {
    const trial = new PreemptionTrial(attempt, goal, placer, mode === 'strict');
    for (const candidates of rounds) {
      const victims = search.victimsInOrder(candidates, trial.usage, mode);
      if (victims.some((victim) => !trial.has(victim.allocation) && trial.remove(victim)) || !trial.hasNodes()) break;
    }
    takeByRules(attempt, trial, rounds.at(-1));
    const found = trial.finish();
    if (found) return found;
  }
  return undefined;
}

class ClassicSearch {
  readonly #attempt: AdmissionAttempt;
  readonly #goal: PreemptionGoal;
  readonly #path: readonly QuotaNode[];
  /** The preemptor's queue, or the lowest Cohort above it, whose own quota covers the request. Borrowers outside it are `entitled`. */
  readonly #home: QuotaNode | undefined;
  /** The highest priority that `borrowWithinCohort` lets it take. */
  readonly #borrowCeiling: number;

  constructor(attempt: AdmissionAttempt, goal: PreemptionGoal) {
    const { workload, queue, usage } = attempt;
    this.#attempt = attempt;
    this.#goal = goal;
    this.#path = pathOf(queue.node);
    this.#home = this.#path.find(
      (node) =>
        node.parent &&
        goal.request.every((charge) => fitsWithin(usage, queue.node.cell(charge.flavorResource), charge.amount, node)),
    );
    this.#borrowCeiling = borrowCeilingOf(queue, workload.facts.priority);
  }

  /** The searches to run, until one works. Their order decides who the victims are, and is Kueue's. */
  modes(rounds: readonly Candidates[]): Mode[] {
    const { queue, usage } = this.#attempt;
    // A strict search could find nothing more.
    if (queue.spec.preemption.reclaimWithinCohort === 'Never' || !this.#couldEndWithinNominal()) return ['borrowing'];
    if (queue.spec.preemption.borrowWithinCohort.policy !== 'Never') return ['borrowing', 'strict'];
    const cells = this.#goal.contested.map((flavorResource) => queue.node.cell(flavorResource));
    const requested = cells.filter((cell) =>
      this.#goal.request.some((each) => each.flavorResource === cell.flavorResource),
    );
    // A queue that has used up its nominal quota has nothing to reclaim.
    if (requested.some((cell) => usage.used(cell) >= cell.quota.nominal)) return ['borrowing'];
    const hasAny = (wanted: Class): boolean =>
      rounds.some((candidates) => !this.#allocationsOf(candidates, usage, [wanted], Infinity).next().done);
    // Where only a strict search may take from other queues, it goes first, so that the queue's own Workloads are spared.
    if (hasAny('entitled')) return ['borrowing', 'strict'];
    return hasAny('notEntitled') ? ['strict', 'borrowing'] : ['borrowing'];
  }

  /** Each is checked against `usage` when its turn comes. */
  victimsInOrder(candidates: Candidates, usage: Usage, mode: Mode): IteratorObject<Victim> {
    const highest = mode === 'strict' ? Infinity : this.#borrowCeiling;
    return this.#allocationsOf(candidates, usage, CLASSES, highest).map((allocation) => ({
      allocation,
      reason: this.#reasonFor(allocation),
    }));
  }

  /** `highest` limits the priority of those to which the preemptor is not entitled. */
  *#allocationsOf(
    candidates: Candidates,
    usage: Usage,
    classes: readonly Class[],
    highest: number,
  ): Generator<Allocation, void, void> {
    const own = this.#attempt.queue;
    const counts = (queue: ClusterQueueState, wanted: Class): boolean =>
      this.#classOf(queue) === wanted && this.#borrowsAllTheWay(queue, usage);
    const possible = classes.filter((each) => this.#isPossible(each, highest));
    if (candidates.source.ending.first) {
      for (const stage of [Stage.Leaving, Stage.Finished])
        for (const each of possible) yield* candidates.ending(stage).filter(({ queue }) => counts(queue, each));
    }
    for (const each of possible) {
      if (each === 'own') yield* candidates.runningIn(own);
      else
        yield* candidates.runningInBorrowers((queue) => counts(queue, each), each === 'entitled' ? Infinity : highest);
    }
  }

  #isPossible(wanted: Class, highest: number): boolean {
    if (wanted === 'entitled') return this.#home !== undefined;
    return wanted === 'own' || (this.#home !== this.#attempt.queue.node && highest > -Infinity);
  }

  #classOf(queue: ClusterQueueState): Class {
    if (queue === this.#attempt.queue) return 'own';
    return this.#home && !pathOf(queue.node).includes(this.#home) ? 'entitled' : 'notEntitled';
  }

  /** Whether the queue, and each Cohort above it that it does not share with the preemptor, borrows a contested resource. */
  #borrowsAllTheWay(queue: ClusterQueueState, usage: Usage): boolean {
    for (let node: QuotaNode | undefined = queue.node; node && !this.#path.includes(node); node = node.parent) {
      const borrower = node;
      if (!this.#goal.contested.some((each) => isBorrowing(usage, borrower, each))) return false;
    }
    return true;
  }

  #reasonFor(allocation: Allocation): PreemptionReason {
    const kind = this.#classOf(allocation.queue);
    if (kind === 'own') return 'InClusterQueue';
    const isWhileBorrowing = kind === 'notEntitled' && isUpTo(allocation, this.#borrowCeiling);
    return isWhileBorrowing ? 'InCohortReclaimWhileBorrowing' : 'InCohortReclamation';
  }

  #couldEndWithinNominal(): boolean {
    const { workload, queue, usage } = this.#attempt;
    const own = preemptibleIn(queue, workload.facts.priority);
    return this.#goal.request.every(({ flavorResource, amount }) => {
      const cell = queue.node.cell(flavorResource);
      return usage.used(cell) - amountIn(own, flavorResource) + amount <= cell.quota.nominal;
    });
  }
}
