import { larger, smaller } from '../../base/amounts.ts';
import type { Charge, Pair } from './flavor-resources.ts';
import type { Cell, QuotaNode } from './tree.ts';

/** A view of what is in use. */
export interface Usage {
  used(cell: Cell): bigint;
}

export abstract class Ledger implements Usage {
  abstract used(cell: Cell): bigint;
  protected abstract set(cell: Cell, used: bigint): void;

  add(queue: QuotaNode, charges: readonly Charge[]): this {
    for (const { pair, amount } of charges) this.#shift(queue.cell(pair), amount);
    return this;
  }

  remove(queue: QuotaNode, charges: readonly Charge[]): this {
    for (const { pair, amount } of charges) this.#shift(queue.cell(pair), -amount);
    return this;
  }

  /** A parent sees only the part of a change that lies beyond what its child keeps. */
  #shift(leaf: Cell, amount: bigint): void {
    let change = amount;
    for (let cell: Cell | undefined = leaf; cell && change !== 0n; cell = cell.parent) {
      const [before, { kept }] = [this.used(cell), cell];
      const after = before + change;
      this.set(cell, after);
      if (before < kept || after < kept) change = larger(after, kept) - larger(before, kept);
    }
  }
}

/** What Workloads really hold. */
export const actualUsage: Ledger = new (class extends Ledger {
  used(cell: Cell): bigint {
    return cell.used;
  }

  protected set(cell: Cell, used: bigint): void {
    cell.used = used;
  }
})();

/** Usage as it would be after some changes. What it is laid over must not change meanwhile. */
export class Overlay extends Ledger {
  readonly #base: Usage;
  readonly #changed = new Map<Cell, bigint>();

  constructor(base: Usage) {
    super();
    this.#base = base;
  }

  used(cell: Cell): bigint {
    return this.#changed.get(cell) ?? this.#base.used(cell);
  }

  protected set(cell: Cell, used: bigint): void {
    this.#changed.set(cell, used);
  }
}

/** What it keeps and does not use. */
const spare = (usage: Usage, cell: Cell): bigint => larger(0n, cell.kept - usage.used(cell));

/** How much more it may use. That is negative where quota is overdrawn. */
export function free(usage: Usage, cell: Cell): bigint {
  if (!cell.parent) return cell.total - usage.used(cell);
  const above = free(usage, cell.parent);
  return spare(usage, cell) + smaller(above, allowance(usage, cell) ?? above);
}

/** How much more its borrowing limit lets it draw from its parent. */
function allowance(usage: Usage, cell: Cell): bigint | undefined {
  const { borrowingLimit } = cell.quota;
  return borrowingLimit === undefined ? undefined : cell.total - larger(cell.kept, usage.used(cell)) + borrowingLimit;
}

/** The account that bounds what is free: one whose borrowing limit binds, or else the root's. */
export function bottleneck(usage: Usage, cell: Cell): Cell {
  if (!cell.parent) return cell;
  const own = allowance(usage, cell);
  return own !== undefined && own <= free(usage, cell.parent) ? cell : bottleneck(usage, cell.parent);
}

export const fits = (usage: Usage, cell: Cell, amount: bigint): boolean => amount <= 0n || amount <= free(usage, cell);

export const fitsAll = (usage: Usage, queue: QuotaNode, request: readonly Charge[]): boolean =>
  request.every(({ pair, amount }) => fits(usage, queue.cell(pair), amount));

export function isOver(usage: Usage, node: QuotaNode, pair: Pair): boolean {
  const cell = node.cells.get(pair);
  return cell !== undefined && usage.used(cell) > cell.total;
}

/** Whether `node`, which is the leaf's queue or a Cohort above it, has the amount within its own total. */
export function holds(usage: Usage, leaf: Cell, amount: bigint, node: QuotaNode): boolean {
  let [cell, rest] = [leaf, amount];
  for (; cell.node !== node; cell = cell.parent!) rest = larger(0n, rest - spare(usage, cell));
  return usage.used(cell) + rest <= cell.total;
}

/** The lowest node that holds the amount, or else the root. Its height is the amount's level of borrowing. */
export function lender(usage: Usage, leaf: Cell, amount: bigint): QuotaNode {
  let { node } = leaf;
  while (node.parent && !holds(usage, leaf, amount, node)) node = node.parent;
  return node;
}
