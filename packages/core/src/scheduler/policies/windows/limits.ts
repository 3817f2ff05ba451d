// What windows that are open together mean for quota: limits on what queues hold, and amounts that named queues share.
import { addTo, larger, smaller } from '../../../base/amounts.ts';
import { getOrCreate } from '../../../base/maps.ts';
import type { FlavorResource } from '../../quota/flavor-resources.ts';
import type { QuotaNode } from '../../quota/tree.ts';
import type { Opening, Window } from './openings.ts';
import { isUnder, type SetAside, type SubtreeQuotas } from './set-aside.ts';

/** What the queues under `scope` may hold together, beside what they use of the amounts that are set aside for them. */
export interface Limit {
  readonly scope: QuotaNode;
  readonly flavorResource: FlavorResource;
  readonly most: bigint;
  /** False if it only keeps queues outside the targets from borrowing what is set aside. */
  readonly isOfTarget: boolean;
  /** Named queues that do not count, since they may go on borrowing from outside the scope. */
  readonly exempt: ReadonlySet<QuotaNode>;
  /** The quota that queues outside the targets do not lend. It is theirs alone, and no part of `most`. */
  readonly unlent: ReadonlyMap<QuotaNode, bigint>;
}

export interface Pool {
  readonly queues: ReadonlySet<QuotaNode>;
  readonly amount: bigint;
}

/** By resource. Pools with fewer queues come first, and so are used up first. */
export type Pools = ReadonlyMap<FlavorResource, readonly Pool[]>;

/** What a ClusterQueue holds, or all under a Cohort. */
export type HeldBy = (node: QuotaNode, flavorResource: FlavorResource) => bigint;

/** `hoarders` are the ClusterQueues of the tree that have a lending limit. */
export function limitsAt({ windows, taken }: Opening, quotas: SubtreeQuotas, hoarders: readonly QuotaNode[]): Limit[] {
  const limits: Limit[] = [];
  for (const [scope, amounts] of taken) {
    for (const [flavorResource, amount] of amounts) {
      const takers = windows.map(({ setAside }) => setAside).filter((each) => takes(each, flavorResource));
      const own = takers.filter(({ target }) => target === scope);
      const [most, isOfTarget] = [quotas.of(scope, flavorResource) - amount, own.length > 0];
      if (isOfTarget && scope.parent) {
        const exempt = own.map(({ named }) => named).reduce((a, b) => a.intersection(b));
        limits.push({ scope, flavorResource, most, isOfTarget, exempt, unlent: new Map() });
      }
      const borrowable = scope.parent ? scope.quotas.get(flavorResource)?.borrowingLimit : 0n;
      if (borrowable === undefined || (scope.parent && scope.kind === 'ClusterQueue')) continue;
      const outsiders = hoarders.filter(
        (queue) => isUnder(queue, scope) && !takers.some(({ target }) => isUnder(queue, target)),
      );
      const unlent = new Map(outsiders.map((queue) => [queue, unlentOf(queue, flavorResource)]));
      const rest = unlent.values().reduce((left, each) => left - each, most + borrowable);
      limits.push({ scope, flavorResource, most: rest, isOfTarget: isOfTarget && !scope.parent, exempt: NONE, unlent });
    }
  }
  return limits;
}

const NONE: ReadonlySet<QuotaNode> = new Set();

export const takes = ({ charges }: SetAside, wanted: FlavorResource): boolean =>
  charges.some(({ flavorResource }) => flavorResource === wanted);

export const nominalOf = ({ quotas }: QuotaNode, flavorResource: FlavorResource): bigint =>
  quotas.get(flavorResource)?.nominal ?? 0n;

function unlentOf({ quotas }: QuotaNode, flavorResource: FlavorResource): bigint {
  const { nominal = 0n, lendingLimit = nominal } = quotas.get(flavorResource) ?? {};
  return larger(0n, nominal - lendingLimit);
}

export function poolsOf(windows: readonly Window[]): Pools {
  const pools = new Map<FlavorResource, Pool[]>();
  for (const { named, charges } of windows
    .map(({ setAside }) => setAside)
    .sort((a, b) => a.named.size - b.named.size)) {
    for (const { flavorResource, amount } of named.size > 0 ? charges : [])
      getOrCreate(pools, flavorResource, () => []).push({ queues: named, amount });
  }
  return pools;
}

/**
 * How much of the pools each named queue could have: what it uses of them, and all that is left. Whatever it holds
 * counts against the pools, first the part that its own quota does not cover.
 */
export function grantsOf(pools: Pools, flavorResource: FlavorResource, heldBy: HeldBy): Map<QuotaNode, bigint> {
  const grants = new Map<QuotaNode, bigint>();
  const rests = (pools.get(flavorResource) ?? []).map(({ queues, amount }) => ({ queues, amount }));
  for (const isBeyondOwn of [true, false]) {
    for (const rest of rests) {
      for (const queue of rest.queues) {
        const counted = (grants.get(queue) ?? 0n) + (isBeyondOwn ? nominalOf(queue, flavorResource) : 0n);
        const part = smaller(rest.amount, larger(0n, heldBy(queue, flavorResource) - counted));
        addTo(grants, queue, part);
        rest.amount -= part;
      }
    }
  }
  for (const { queues, amount } of rests) for (const queue of queues) addTo(grants, queue, amount);
  return grants;
}

/** By how much the limit is exceeded. That is 0 or less if it holds. */
export function excessOver(
  { scope, flavorResource, most, exempt, unlent }: Limit,
  pools: Pools,
  heldBy: HeldBy,
): bigint {
  let excess = heldBy(scope, flavorResource) - most;
  if (exempt.size + unlent.size === 0 && !pools.has(flavorResource)) return excess;
  const uncounted = grantsOf(pools, flavorResource, heldBy);
  for (const [queue, amount] of unlent) addTo(uncounted, queue, amount);
  for (const [queue, amount] of uncounted) {
    if (!isUnder(queue, scope)) continue;
    const held = heldBy(queue, flavorResource);
    excess -= exempt.has(queue) ? held : smaller(held, amount);
  }
  return excess;
}
