import { addTo, type Amounts, larger, smaller } from '../../base/amounts.ts';
import type { Pair } from './flavor-resources.ts';

/** What a ClusterQueue or Cohort states for one pair. An absent limit is infinite. */
export interface Quota {
  readonly nominal: bigint;
  readonly borrowingLimit?: bigint;
  readonly lendingLimit?: bigint;
}

const NO_QUOTA: Quota = { nominal: 0n };

/** The account of one node for one pair. */
export class Cell {
  readonly node: QuotaNode;
  readonly pair: Pair;
  parent: Cell | undefined = undefined;
  quota = NO_QUOTA;
  /** Its own quota, with all that its children lend. */
  total = 0n;
  /** The part of the total that it does not lend. */
  kept = 0n;
  /** The most that it could use if nothing else ran. */
  reach = 0n;
  /** For a Cohort, what its children use beyond what they keep. */
  used = 0n;

  constructor(node: QuotaNode, pair: Pair) {
    this.node = node;
    this.pair = pair;
  }
}

export interface Tree {
  /** The root first, and every parent before its children. */
  readonly nodes: readonly QuotaNode[];
  /** Why nothing may be admitted in it. */
  readonly fault?: 'cycle' | 'tooDeep';
}

/** A ClusterQueue or a Cohort, as far as quota goes. `tally` derives all but what it states and a queue's usage. */
export class QuotaNode {
  readonly kind: 'ClusterQueue' | 'Cohort';
  readonly name: string;
  quotas: ReadonlyMap<Pair, Quota> = new Map();
  weight = 1;
  /** What fair sharing adds to its share, while it borrows, for what it has borrowed before. */
  pastShare = 0;

  parent: QuotaNode | undefined = undefined;
  root: QuotaNode = this;
  /** The longest distance down to a leaf. */
  height = 0;
  readonly cells = new Map<Pair, Cell>();
  #lendable: Amounts | undefined;

  constructor(kind: QuotaNode['kind'], name: string) {
    this.kind = kind;
    this.name = name;
  }

  /** A pair that nothing below this node states gets an empty account on first use. */
  cell(pair: Pair): Cell {
    let cell = this.cells.get(pair);
    if (cell) return cell;
    this.cells.set(pair, (cell = new Cell(this, pair)));
    cell.parent = this.parent?.cell(pair);
    cell.reach = reachOf(cell);
    return cell;
  }

  /** Its reach in each resource, summed over every flavor of the tree. */
  get lendable(): Amounts {
    if (this.#lendable) return this.#lendable;
    const amounts = new Map<string, bigint>();
    for (const pair of this.root.cells.keys()) addTo(amounts, pair.resource, this.cell(pair).reach);
    return (this.#lendable = amounts);
  }

  /** Forgets all that is derived. */
  reset(parent: QuotaNode | undefined): void {
    this.parent = parent;
    this.root = parent?.root ?? this;
    this.height = this.kind === 'Cohort' ? 1 : 0;
    this.#lendable = undefined;
    const usage = this.kind === 'Cohort' ? [] : [...this.cells.values()].filter(({ used }) => used !== 0n);
    this.cells.clear();
    for (const { pair, used } of usage) this.cell(pair).used = used;
    for (const [pair, quota] of this.quotas) Object.assign(this.cell(pair), { quota, total: quota.nominal });
  }
}

/** Works out totals and usage from the leaves up, and then reach from the root down. The nodes must be reset. */
export function tally(nodes: readonly QuotaNode[]): void {
  for (const node of nodes.toReversed()) {
    if (node.parent) node.parent.height = Math.max(node.parent.height, node.height + 1);
    for (const cell of node.cells.values()) {
      cell.kept = larger(0n, cell.total - (cell.quota.lendingLimit ?? cell.total));
      if (!cell.parent) continue;
      cell.parent.total += cell.total - cell.kept;
      cell.parent.used += larger(0n, cell.used - cell.kept);
    }
  }
  for (const node of nodes) for (const cell of node.cells.values()) cell.reach = reachOf(cell);
}

function reachOf({ parent, total, kept, quota: { borrowingLimit } }: Cell): bigint {
  if (!parent) return total;
  return borrowingLimit === undefined ? kept + parent.reach : smaller(kept + parent.reach, total + borrowingLimit);
}

/** The node and all above it. */
export function pathOf(node: QuotaNode): QuotaNode[] {
  const path = [node];
  for (let above = node.parent; above; above = above.parent) path.push(above);
  return path;
}
