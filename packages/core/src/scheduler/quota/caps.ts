// Two ways in which a policy changes quota for a while. Both last until the tree is rebuilt.
import { larger } from '../../base/amounts.ts';
import type { FlavorResource } from './flavor-resources.ts';
import { QuotaCell, type CapShare, type QuotaNode } from './tree.ts';
import { actualUsage, plannedUsage, type Usage } from './usage.ts';

/** Limits what some ClusterQueues hold together. Each counts with what it holds beyond its grant and its own amount. */
export function addCap(
  scope: QuotaNode,
  flavorResource: FlavorResource,
  most: bigint,
  members: Iterable<{ readonly queue: QuotaNode } & Omit<CapShare, 'cap'>>,
): void {
  const cap = Object.assign(new QuotaCell(scope, flavorResource), { total: most, isCap: true });
  for (const { queue, uncounted, cushions } of members) {
    const cell = queue.cell(flavorResource);
    (cell.caps ??= []).push({ cap, uncounted, cushions });
    cap.used += larger(0n, cell.used - cell.granted - uncounted);
    cap.planned += larger(0n, cell.planned - cell.granted - uncounted);
  }
}

/** Gives a ClusterQueue so much more nominal quota, which it does not lend. Returns whether that is a change. */
export function setGrant(cell: QuotaCell, granted: bigint): boolean {
  const { node, flavorResource, used, planned, quota } = cell;
  const change = granted - cell.granted;
  if (change === 0n) return false;
  // Its Cohorts and caps see only what it uses beyond the grant, so its usage is taken out meanwhile.
  actualUsage.remove(node, [{ flavorResource, amount: used }]);
  plannedUsage.remove(node, [{ flavorResource, amount: planned }]);
  cell.granted = granted;
  cell.total += change;
  cell.guaranteed += change;
  cell.quota = { ...quota, nominal: quota.nominal + change };
  actualUsage.add(node, [{ flavorResource, amount: used }]);
  plannedUsage.add(node, [{ flavorResource, amount: planned }]);
  return true;
}

/** Further below any cap than all quotas add up to. */
const FAR_BELOW = -(2n ** 96n);

/** The same usage, under which no cap binds. */
export const withoutCaps = (usage: Usage): Usage => ({ used: (cell) => (cell.isCap ? FAR_BELOW : usage.used(cell)) });

export const NO_USAGE: Usage = { used: () => 0n };
