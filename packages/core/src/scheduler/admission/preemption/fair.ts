// The victim search under fair sharing.
import { assert } from '@sluice/api';
import { defined } from '@sluice/api';
import { trueFirst } from '../../../base/compare.ts';
import type { AdmissionAttempt, Victim } from '../../model/attempt.ts';
import type { FairSharingOptions, PreemptionStrategy } from '../../model/options.ts';
import type { PreemptionReason } from '../../model/standing.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import { compareShares, shareOf, type Share } from '../../quota/share.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import { UsageOverlay, isBorrowing, type Usage } from '../../quota/usage.ts';
import { borrowersOf, candidateOrder, candidatesIn } from './candidates.ts';
import { PreemptionTrial, type PreemptionGoal } from './trial.ts';

/** The candidates that each queue has left, with the next one last. */
type Pools = Map<QuotaNode, ReservedWorkload[]>;

const NO_CANDIDATE = 'The search has chosen a queue without candidates';

export function fairVictims(attempt: AdmissionAttempt, goal: PreemptionGoal, options: FairSharingOptions): Victim[] {
  const order = candidateOrder(attempt.queue);
  const pools: Pools = new Map();
  for (const queue of [attempt.queue, ...borrowersOf(attempt, goal.contested)]) {
    const candidates = candidatesIn(queue, attempt, goal.contested);
    if (candidates.length > 0) pools.set(queue.node, candidates.sort(order).reverse());
  }
  return pools.size > 0 ? new FairSearch(attempt, goal).run(pools, options) : [];
}

class FairSearch {
  readonly #goal: PreemptionGoal;
  readonly #trial: PreemptionTrial;
  readonly #order: (a: ReservedWorkload, b: ReservedWorkload) => number;
  /** From the preemptor's queue up to the root. */
  readonly #path: readonly QuotaNode[];
  readonly #own: QuotaNode;
  readonly #startsWithinQuota: boolean;
  /** Shares are compared with the request added. */
  #usage: Usage;

  constructor(attempt: AdmissionAttempt, goal: PreemptionGoal) {
    this.#goal = goal;
    this.#trial = new PreemptionTrial(attempt, goal);
    this.#order = candidateOrder(attempt.queue);
    this.#own = attempt.queue.node;
    this.#path = pathOf(this.#own);
    this.#usage = this.#withRequest();
    this.#startsWithinQuota = this.#isWithinQuota(this.#own);
  }

  run(pools: Pools, { strategies, verifyFinalTargets }: FairSharingOptions): Victim[] {
    const first = defined(strategies[0], 'Fair sharing has no preemption strategy');
    const setAside: Pools = new Map();
    const fits = this.#firstRound(pools, first, setAside) || (strategies.length > 1 && this.#secondRound(setAside));
    if (!fits) return [];
    const victims = this.#trial.victims();
    return !verifyFinalTargets || victims.every((victim) => this.#isStillFair(victim, strategies)) ? victims : [];
  }

  #firstRound(pools: Pools, strategy: PreemptionStrategy, setAside: Pools): boolean {
    for (let target = this.#descend(pools); target; target = this.#descend(pools)) {
      const victim = this.#nextVictim(target, pools.get(target) ?? [], strategy, setAside);
      if (victim && this.#remove(victim)) return true;
    }
    return false;
  }

  #nextVictim(
    target: QuotaNode,
    pool: ReservedWorkload[],
    strategy: PreemptionStrategy,
    setAside: Pools,
  ): Victim | undefined {
    const next = (reason: PreemptionReason): Victim => ({ workload: defined(pool.pop(), NO_CANDIDATE), reason });
    if (target === this.#own) return next('InClusterQueue');
    const [ours, theirs] = this.#sidesOf(target);
    const reclaims = ours === this.#own ? this.#startsWithinQuota : this.#isWithinQuota(ours);
    for (let workload = pool.at(-1); workload; pool.pop(), workload = pool.at(-1)) {
      if (!this.#holdsBorrowed(workload, theirs)) continue;
      if (reclaims) return next('InCohortReclamation');
      if (this.#passes(strategy, workload, this.#usage)) return next('InCohortFairSharing');
      // The second round looks only at the first of each queue.
      if (!setAside.has(target)) setAside.set(target, [workload]);
    }
    return undefined;
  }

  #secondRound(pools: Pools): boolean {
    for (let target = this.#descend(pools); target; target = this.#descend(pools)) {
      const workload = defined(pools.get(target)?.pop(), NO_CANDIDATE);
      if (!this.#passes('LessThanInitialShare', workload, this.#usage)) continue;
      if (this.#remove({ workload, reason: 'InCohortFairSharing' })) return true;
    }
    return false;
  }

  /** The queue to take from next: from the root, always into the child with the highest share. */
  #descend(pools: Pools): QuotaNode | undefined {
    const isOpen = (node: QuotaNode): boolean =>
      this.#path.includes(node) ||
      this.#goal.contested.some((flavorResource) => isBorrowing(this.#usage, node, flavorResource));
    let routes = [...pools]
      .filter(([, pool]) => pool.length > 0)
      .map(([queue, pool]) => ({ queue, next: pool.at(-1)!, nodes: pathOf(queue).reverse() }))
      .filter(({ nodes }) => nodes.slice(1).every(isOpen));
    for (let depth = 1; routes.length > 1; depth++) {
      const steps = routes.map(({ nodes, next }) => ({
        node: nodes[depth]!,
        next,
        share: this.#shareOf(nodes[depth]!),
      }));
      const { node } = steps.reduce((a, b) => {
        const byKind = trueFirst(a.node.kind === 'Cohort', b.node.kind === 'Cohort');
        return (compareShares(b.share, a.share) || byKind || this.#order(a.next, b.next)) <= 0 ? a : b;
      });
      routes = routes.filter(({ nodes }) => nodes[depth] === node);
    }
    return routes[0]?.queue;
  }

  /** The two children of the Cohort where the preemptor's path meets the target's. */
  #sidesOf(target: QuotaNode): [ours: QuotaNode, theirs: QuotaNode] {
    const theirs = pathOf(target).findLast((node) => !this.#path.includes(node));
    const ours = this.#path.find(({ parent }) => parent === theirs?.parent);
    assert(ours && theirs, "A candidate is not in another queue of the preemptor's tree");
    return [ours, theirs];
  }

  #passes(strategy: PreemptionStrategy, { quota }: ReservedWorkload, usage: Usage): boolean {
    const [ours, theirs] = this.#sidesOf(quota.queue.node);
    if (strategy === 'LessThanInitialShare') return compareShares(shareOf(usage, ours), shareOf(usage, theirs)) < 0;
    const without = new UsageOverlay(usage).remove(quota.queue.node, quota.charges);
    return compareShares(shareOf(usage, ours), shareOf(without, theirs)) <= 0;
  }

  #isStillFair({ workload, reason }: Victim, strategies: readonly PreemptionStrategy[]): boolean {
    if (reason !== 'InCohortFairSharing') return true;
    const usage = this.#withRequest().add(workload.quota.queue.node, workload.quota.charges);
    return strategies.some((strategy) => this.#passes(strategy, workload, usage));
  }

  #holdsBorrowed({ quota }: ReservedWorkload, side: QuotaNode): boolean {
    return quota.charges.some(
      ({ flavorResource }) =>
        this.#goal.contested.includes(flavorResource) && isBorrowing(this.#usage, side, flavorResource),
    );
  }

  #isWithinQuota(node: QuotaNode): boolean {
    return !this.#goal.request.some(({ flavorResource }) => isBorrowing(this.#usage, node, flavorResource));
  }

  #remove(victim: Victim): boolean {
    const fits = this.#trial.remove(victim);
    this.#usage = this.#withRequest();
    return fits;
  }

  #withRequest(): UsageOverlay {
    return new UsageOverlay(this.#trial.usage).add(this.#own, this.#goal.request);
  }

  #shareOf(node: QuotaNode): Share {
    return shareOf(this.#usage, node);
  }
}
