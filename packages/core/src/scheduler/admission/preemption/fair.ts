// The victim search under fair sharing.
import { assert, defined } from '@sluice/api';
import { Stage, type Allocation } from '../../model/allocation.ts';
import type { AdmissionAttempt, Victim } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { FairSharingOptions, PreemptionStrategy } from '../../model/options.ts';
import type { PreemptionReason } from '../../model/standing.ts';
import { sameCharges, type Charge } from '../../quota/flavor-resources.ts';
import { compareShares, shareOf } from '../../quota/share.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import { UsageOverlay, isBorrowing, type Usage } from '../../quota/usage.ts';
import type { Placer } from '../../topology/placement/place.ts';
import { takeByRules } from './by-rules.ts';
import { Candidates, advance, sourceOf, type Cursor } from './candidates.ts';
import { Descent } from './descent.ts';
import { PreemptionTrial, type FoundVictims, type PreemptionGoal } from './trial.ts';

export function fairVictims(
  attempt: AdmissionAttempt,
  goal: PreemptionGoal,
  placer: Placer | undefined,
  rounds: readonly Candidates[],
  options: FairSharingOptions,
): FoundVictims | undefined {
  const trial = new PreemptionTrial(attempt, goal, placer);
  const search = new FairSearch(attempt, goal, trial, options);
  for (const candidates of rounds) if (search.run(candidates) || !trial.hasNodes()) break;
  takeByRules(attempt, trial, rounds.at(-1));
  const found = trial.finish();
  return !options.verifyFinalTargets || found?.victims.every((victim) => search.isStillFair(victim))
    ? found
    : undefined;
}

class FairSearch {
  readonly #attempt: AdmissionAttempt;
  readonly #goal: PreemptionGoal;
  readonly #trial: PreemptionTrial;
  readonly #strategies: readonly PreemptionStrategy[];
  /** From the preemptor's queue up to the root. */
  readonly #path: readonly QuotaNode[];
  /** Shares are compared with the request added, and the victims so far removed. */
  readonly #usage: UsageOverlay;
  readonly #reevaluates: boolean;
  #startsWithinQuota: boolean;
  #hasOwnVictims = false;

  constructor(
    attempt: AdmissionAttempt,
    goal: PreemptionGoal,
    trial: PreemptionTrial,
    { strategies, reevaluate }: FairSharingOptions,
  ) {
    this.#attempt = attempt;
    this.#goal = goal;
    this.#trial = trial;
    this.#strategies = strategies;
    this.#reevaluates = reevaluate;
    this.#path = pathOf(attempt.queue.node);
    this.#usage = new UsageOverlay(attempt.usage).add(attempt.queue.node, goal.request);
    this.#startsWithinQuota = this.#isWithinQuota(attempt.queue.node);
  }

  /** Returns whether the request now fits. */
  run(candidates: Candidates): boolean {
    if (candidates.source.ending.first && this.#takeEnding(candidates)) return true;
    // The first candidate of each queue that failed the first strategy.
    const setAside = new Map<ClusterQueueState, Allocation>();
    if (this.#takeRunning(candidates, setAside)) return true;
    if (this.#reevaluates && this.#hasOwnVictims) {
      // Those have lowered the preemptor's share, so the first strategy may now allow what it has refused.
      this.#startsWithinQuota = this.#isWithinQuota(this.#attempt.queue.node);
      setAside.clear();
      if (this.#takeRunning(candidates, setAside)) return true;
    }
    return this.#strategies.length > 1 && setAside.size > 0 && this.#takeSetAside([...setAside.values()]);
  }

  isStillFair({ allocation, reason }: Victim): boolean {
    if (reason !== 'InCohortFairSharing' || allocation.stage === Stage.Leaving) return true;
    const usage = new UsageOverlay(this.#trial.usage)
      .add(this.#attempt.queue.node, this.#goal.request)
      .add(allocation.queue.node, allocation.charges);
    return this.#strategies.some((strategy) => this.#passes(strategy, allocation, usage));
  }

  /** Those that are leaving count whatever the shares are now. Those that have finished go before any that runs. */
  #takeEnding(candidates: Candidates): boolean {
    const own = this.#attempt.queue;
    for (const stage of [Stage.Leaving, Stage.Finished]) {
      for (const allocation of candidates.ending(stage)) {
        const { queue } = allocation;
        const borrows = (node: QuotaNode): boolean =>
          this.#path.includes(node) || this.#holdsBorrowed(allocation, node);
        if (this.#trial.has(allocation) || (queue !== own && !pathOf(queue.node).every(borrows))) continue;
        const reason = this.#reasonFor(allocation) ?? (stage === Stage.Leaving ? 'InCohortFairSharing' : undefined);
        if (reason && this.#remove({ allocation, reason })) return true;
      }
    }
    return false;
  }

  #takeRunning(candidates: Candidates, setAside: Map<ClusterQueueState, Allocation>): boolean {
    const descent = this.#descentOver(candidates);
    for (let cursor = descent.next; cursor; cursor = descent.next) {
      const { queue } = cursor.next;
      const hopeless = this.#hopelessCohort(queue, setAside);
      const victim = hopeless ? undefined : this.#nextVictim(cursor, setAside);
      if (victim && this.#remove(victim)) return true;
      descent.update(hopeless ?? queue.node, { isExhausted: !victim || !advance(cursor) });
    }
    return false;
  }

  /** The second strategy gets one try in each queue. */
  #takeSetAside(allocations: readonly Allocation[]): boolean {
    const descent = this.#descentOver(new Candidates(this.#attempt, sourceOf(allocations, true), () => true));
    for (let cursor = descent.next; cursor; cursor = descent.next) {
      const allocation = cursor.next;
      const passes = this.#passes('LessThanInitialShare', allocation, this.#usage);
      if (passes && this.#remove({ allocation, reason: 'InCohortFairSharing' })) return true;
      descent.update(allocation.queue.node, { isExhausted: true });
    }
    return false;
  }

  #descentOver(candidates: Candidates): Descent {
    return new Descent(candidates, this.#attempt.queue, this.#usage, this.#goal.contested);
  }

  /** Moves the cursor to the first candidate that may be taken. */
  #nextVictim(cursor: Cursor, setAside: Map<ClusterQueueState, Allocation>): Victim | undefined {
    const { queue } = cursor.next;
    const theirs = queue === this.#attempt.queue ? undefined : this.#sidesOf(queue.node)[1];
    let refused: readonly Charge[] | undefined;
    do {
      const allocation = cursor.next;
      if (this.#trial.has(allocation) || (refused && sameCharges(refused, allocation.charges))) continue;
      if (theirs && !this.#holdsBorrowed(allocation, theirs)) continue;
      const reason = this.#reasonFor(allocation);
      if (reason) return { allocation, reason };
      refused = allocation.charges;
      if (!setAside.has(queue)) setAside.set(queue, allocation);
    } while (advance(cursor));
    return undefined;
  }

  /** Undefined if the first strategy spares it. */
  #reasonFor(allocation: Allocation): PreemptionReason | undefined {
    if (allocation.queue === this.#attempt.queue) return 'InClusterQueue';
    if (this.#reclaims(this.#sidesOf(allocation.queue.node)[0])) return 'InCohortReclamation';
    const strategy = defined(this.#strategies[0], 'Fair sharing has no preemption strategy');
    return this.#passes(strategy, allocation, this.#usage) ? 'InCohortFairSharing' : undefined;
  }

  /**
   * The Cohort at which the target's side meets the preemptor's, if no other child of it can yield any more: the target's
   * is the highest share left, it is below the preemptor's, and no later removal can lower that.
   */
  #hopelessCohort(
    target: ClusterQueueState,
    setAside: ReadonlyMap<ClusterQueueState, Allocation>,
  ): QuotaNode | undefined {
    if (target === this.#attempt.queue) return undefined;
    const [ours, theirs] = this.#sidesOf(target.node);
    if (this.#reclaims(ours) || compareShares(shareOf(this.#usage, theirs), shareOf(this.#usage, ours)) >= 0)
      return undefined;
    const mayFall = ours.kind === 'Cohort' && setAside.keys().some(({ node }) => pathOf(node).includes(ours));
    return mayFall ? undefined : ours.parent;
  }

  /** The two children of the Cohort where the preemptor's path meets the target's. */
  #sidesOf(target: QuotaNode): [ours: QuotaNode, theirs: QuotaNode] {
    const theirs = pathOf(target).findLast((node) => !this.#path.includes(node));
    const ours = this.#path.find(({ parent }) => parent === theirs?.parent);
    assert(ours && theirs, "A candidate is not in another queue of the preemptor's tree");
    return [ours, theirs];
  }

  #passes(strategy: PreemptionStrategy, { queue, charges }: Allocation, usage: Usage): boolean {
    const [ours, theirs] = this.#sidesOf(queue.node);
    this.#attempt.steps.spend(1.5);
    if (strategy === 'LessThanInitialShare') return compareShares(shareOf(usage, ours), shareOf(usage, theirs)) < 0;
    const without = new UsageOverlay(usage).remove(queue.node, charges);
    return compareShares(shareOf(usage, ours), shareOf(without, theirs)) <= 0;
  }

  #holdsBorrowed({ charges }: Allocation, side: QuotaNode): boolean {
    return charges.some(
      ({ flavorResource }) =>
        this.#goal.contested.includes(flavorResource) && isBorrowing(this.#usage, side, flavorResource),
    );
  }

  /** Whether the preemptor's side takes back its own quota. For its queue that is settled before each pass. */
  #reclaims(ours: QuotaNode): boolean {
    return ours === this.#attempt.queue.node ? this.#startsWithinQuota : this.#isWithinQuota(ours);
  }

  #isWithinQuota(node: QuotaNode): boolean {
    return !this.#goal.request.some(({ flavorResource }) => isBorrowing(this.#usage, node, flavorResource));
  }

  #remove(victim: Victim): boolean {
    this.#attempt.steps.spend(1);
    this.#hasOwnVictims ||= victim.allocation.queue === this.#attempt.queue;
    this.#usage.remove(victim.allocation.queue.node, victim.allocation.charges);
    return this.#trial.remove(victim);
  }
}
