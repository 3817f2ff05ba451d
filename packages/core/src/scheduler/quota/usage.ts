import { defined } from '@sluice/api';
import { larger, smaller } from '../../base/amounts.ts';
import type { Charge, FlavorResource } from './flavor-resources.ts';
import type { CapShare, QuotaCell, QuotaNode } from './tree.ts';

/** A view of what is in use. */
export interface Usage {
  used(cell: QuotaCell): bigint;
}

export abstract class MutableUsage implements Usage {
  abstract used(cell: QuotaCell): bigint;
  protected abstract set(cell: QuotaCell, used: bigint): void;

  add(queue: QuotaNode, charges: readonly Charge[]): this {
    for (const { flavorResource, amount } of charges) this.#shift(queue.cell(flavorResource), amount);
    return this;
  }

  remove(queue: QuotaNode, charges: readonly Charge[]): this {
    for (const { flavorResource, amount } of charges) this.#shift(queue.cell(flavorResource), -amount);
    return this;
  }

  /** A parent sees only the part of a change that lies beyond its child's guaranteed quota. */
  #shift(leaf: QuotaCell, amount: bigint): void {
    if (leaf.caps) this.#shiftCaps(leaf, amount);
    let change = amount;
    for (let cell: QuotaCell | undefined = leaf; cell && change !== 0n; cell = cell.parent) {
      const [before, { guaranteed }] = [this.used(cell), cell];
      const after = before + change;
      this.set(cell, after);
      if (before < guaranteed || after < guaranteed) change = larger(after, guaranteed) - larger(before, guaranteed);
    }
  }

  #shiftCaps(leaf: QuotaCell, amount: bigint): void {
    const before = this.used(leaf);
    for (const { cap, uncounted } of leaf.caps ?? []) {
      const from = leaf.granted + uncounted;
      this.set(cap, this.used(cap) + larger(before + amount, from) - larger(before, from));
    }
  }
}

/** What Workloads really hold. */
export const actualUsage: MutableUsage = new (class extends MutableUsage {
  used(cell: QuotaCell): bigint {
    return cell.used;
  }

  protected set(cell: QuotaCell, used: bigint): void {
    cell.used = used;
  }
})();

/** What decisions are made against: see `QuotaCell.planned`. */
export const plannedUsage: MutableUsage = new (class extends MutableUsage {
  used(cell: QuotaCell): bigint {
    return cell.planned;
  }

  protected set(cell: QuotaCell, used: bigint): void {
    cell.planned = used;
  }
})();

/** Usage with some more on top. Unlike with an overlay, the base may change meanwhile. */
export class ExtraUsage extends MutableUsage {
  readonly #base: Usage;
  readonly #extra = new Map<QuotaCell, bigint>();

  constructor(base: Usage) {
    super();
    this.#base = base;
  }

  used(cell: QuotaCell): bigint {
    const extra = this.#extra.get(cell);
    return extra === undefined ? this.#base.used(cell) : this.#base.used(cell) + extra;
  }

  protected set(cell: QuotaCell, used: bigint): void {
    this.#extra.set(cell, used - this.#base.used(cell));
  }
}

/** Usage as it would be after some changes. The base must not change meanwhile. */
export class UsageOverlay extends MutableUsage {
  readonly #base: Usage;
  readonly #changed = new Map<QuotaCell, bigint>();

  constructor(base: Usage) {
    super();
    this.#base = base;
  }

  used(cell: QuotaCell): bigint {
    return this.#changed.get(cell) ?? this.#base.used(cell);
  }

  protected set(cell: QuotaCell, used: bigint): void {
    this.#changed.set(cell, used);
  }
}

/** The guaranteed quota that the node does not use. */
const spare = (usage: Usage, cell: QuotaCell): bigint => larger(0n, cell.guaranteed - usage.used(cell));

/** How much more the node may use. That is negative where quota is overdrawn. */
export function free(usage: Usage, cell: QuotaCell): bigint {
  let most = freeInTree(usage, cell);
  if (!cell.caps) return most;
  for (const share of cell.caps) most = smaller(most, freeUnder(usage, cell, share));
  return most;
}

function freeUnder(usage: Usage, cell: QuotaCell, { cap, uncounted, cushions }: CapShare): bigint {
  let left = cap.total - usage.used(cap);
  for (const { amount, users } of cushions) {
    if (left >= 0n) break;
    const unused = users.reduce((rest, user) => rest - usage.used(user), amount);
    left = smaller(0n, left + larger(0n, unused));
  }
  return larger(0n, cell.granted + uncounted - usage.used(cell)) + left;
}

function freeInTree(usage: Usage, cell: QuotaCell): bigint {
  if (!cell.parent) return cell.total - usage.used(cell);
  const above = freeInTree(usage, cell.parent);
  return spare(usage, cell) + smaller(above, allowance(usage, cell) ?? above);
}

/** How much more its borrowing limit lets the node draw from its parent. */
function allowance(usage: Usage, cell: QuotaCell): bigint | undefined {
  const { borrowingLimit } = cell.quota;
  return borrowingLimit === undefined
    ? undefined
    : cell.total - larger(cell.guaranteed, usage.used(cell)) + borrowingLimit;
}

/** The cell that bounds what is free: one whose borrowing limit binds, or else the root's. */
export function bottleneck(usage: Usage, cell: QuotaCell): QuotaCell {
  if (!cell.parent) return cell;
  const own = allowance(usage, cell);
  return own !== undefined && own <= free(usage, cell.parent) ? cell : bottleneck(usage, cell.parent);
}

export const fits = (usage: Usage, queue: QuotaNode, { flavorResource, amount }: Charge): boolean =>
  amount <= 0n || amount <= free(usage, queue.cell(flavorResource));

export const fitsAll = (usage: Usage, queue: QuotaNode, request: readonly Charge[]): boolean =>
  request.every((charge) => fits(usage, queue, charge));

/** Whether the queue could not have that much even if nothing ran. */
export const exceedsMax = (queue: QuotaNode, { flavorResource, amount }: Charge): boolean =>
  amount > queue.cell(flavorResource).maxAvailable;

export function isBorrowing(usage: Usage, node: QuotaNode, flavorResource: FlavorResource): boolean {
  const cell = node.cells.get(flavorResource);
  return cell !== undefined && usage.used(cell) > cell.total;
}

export function borrowsAny(usage: Usage, node: QuotaNode): boolean {
  for (const cell of node.cells.values()) if (usage.used(cell) > cell.total) return true;
  return false;
}

/** Whether `node`, which is the leaf's queue or a Cohort above it, has the amount within its own total. */
export function fitsWithin(usage: Usage, leaf: QuotaCell, amount: bigint, node: QuotaNode): boolean {
  let [cell, rest] = [leaf, amount];
  for (; cell.node !== node; cell = defined(cell.parent, 'A Cohort is not above the queue that asks it for quota'))
    rest = larger(0n, rest - spare(usage, cell));
  return usage.used(cell) + rest <= cell.total;
}

/** The lowest node that has the amount within its total, or else the root. Its height is the level of borrowing. */
export function lender(usage: Usage, leaf: QuotaCell, amount: bigint): QuotaNode {
  let { node } = leaf;
  while (node.parent && !fitsWithin(usage, leaf, amount, node)) node = node.parent;
  return node;
}
