// Puts the windows that are open into the quota tree. Admission, borrowing and preemption then need no rule for them.
import { larger, smaller } from '../../../base/amounts.ts';
import { trueFirst } from '../../../base/compare.ts';
import { addCap, setGrant } from '../../quota/caps.ts';
import { amountIn, type FlavorResource } from '../../quota/flavor-resources.ts';
import type { CapShare, QuotaCell, QuotaNode } from '../../quota/tree.ts';
import type { Demand } from './in-the-way.ts';
import { grantsOf, takes, type HeldBy, type Pools } from './limits.ts';
import { isUnder, type SubtreeQuotas } from './set-aside.ts';

/** The tree must have just been rebuilt. */
export function impose(queues: readonly QuotaNode[], { windows, limits, pools }: Demand, quotas: SubtreeQuotas): void {
  // Evict has made room for its own amount, so what is still in the way is missing from the youngest drain first.
  const inOrder = windows
    .map(({ setAside }) => setAside)
    .sort((a, b) => trueFirst(a.calendar.evicts, b.calendar.evicts));
  for (const { scope, flavorResource, most, exempt, unlent } of limits) {
    const takers = inOrder.filter((each) => takes(each, flavorResource) && isUnder(each.target, scope));
    const cushionsOf = (queue: QuotaNode): CapShare['cushions'] => {
      const own = takers.findLastIndex(({ named }) => named.has(queue));
      return (own < 0 ? [] : takers.slice(own + 1)).map(({ charges, named }) => ({
        amount: amountIn(charges, flavorResource),
        users: Array.from(named, (user) => user.cell(flavorResource)),
      }));
    };
    const members = queues
      .filter((queue) => queue.cells.has(flavorResource) && isUnder(queue, scope) && !exempt.has(queue))
      .map((queue) => ({ queue, uncounted: unlent.get(queue) ?? 0n, cushions: cushionsOf(queue) }));
    addCap(scope, flavorResource, most, members);
  }
  for (const flavorResource of pools.keys()) {
    for (const [queue, whole] of grantsOf(pools, flavorResource, () => 0n))
      extendReach(queue.cell(flavorResource), whole, quotas);
    regrant(pools, flavorResource);
  }
}

function extendReach(cell: QuotaCell, amount: bigint, quotas: SubtreeQuotas): void {
  cell.maxAvailable = smaller(cell.maxAvailable + amount, quotas.of(cell.node.root, cell.flavorResource));
}

/** A victim that is leaving still uses the amount, and a preemptor's claim does already. */
const heldNow: HeldBy = (queue, flavorResource) => {
  const { used, planned } = queue.cell(flavorResource);
  return larger(used, planned);
};

/** Shares the pools out anew, after the usage of a named queue has changed. Returns the queues whose grants changed. */
export function regrant(pools: Pools, flavorResource: FlavorResource): QuotaNode[] {
  const grants = [...grantsOf(pools, flavorResource, heldNow)];
  return grants.flatMap(([queue, amount]) => (setGrant(queue.cell(flavorResource), amount) ? queue : []));
}

/** Answers a question about an idle cluster as if the queue had all of these pools, in place of those that it has now. */
export function supposing<Result>(queue: QuotaNode, pools: Pools, quotas: SubtreeQuotas, ask: () => Result): Result {
  const saved = [...pools.keys()].map((flavorResource) => {
    const cell = queue.cell(flavorResource);
    const { granted, maxAvailable } = cell;
    const whole = grantsOf(pools, flavorResource, () => 0n).get(queue) ?? 0n;
    setGrant(cell, whole);
    extendReach(cell, whole, quotas);
    return { cell, granted, maxAvailable };
  });
  try {
    return ask();
  } finally {
    for (const { cell, granted, maxAvailable } of saved) {
      setGrant(cell, granted);
      cell.maxAvailable = maxAvailable;
    }
  }
}
