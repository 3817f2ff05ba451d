import { addTo, type Amounts, larger, smaller } from '../../base/amounts.ts';
import type { FlavorResource } from './flavor-resources.ts';

/** What a ClusterQueue or Cohort states for one resource in one flavor. An absent limit is infinite. */
export interface Quota {
  readonly nominal: bigint;
  readonly borrowingLimit?: bigint;
  readonly lendingLimit?: bigint;
}

const NO_QUOTA: Quota = { nominal: 0n };

/** The quota and usage of one node, for one resource in one flavor. */
export class QuotaCell {
  readonly node: QuotaNode;
  readonly flavorResource: FlavorResource;
  parent: QuotaCell | undefined = undefined;
  quota = NO_QUOTA;
  /** Its own quota, with all that its children lend. */
  total = 0n;
  /** The part of the total that it does not lend. */
  guaranteed = 0n;
  /** The most that it could use if nothing else ran. */
  maxAvailable = 0n;
  /** For a Cohort, what its children use beyond their guaranteed quota. */
  used = 0n;
  /** Likewise, with the claims of preemptors in place of what those take from their victims. */
  planned = 0n;
  /** The part of a ClusterQueue's nominal quota that a policy has added. See `caps.ts`. */
  granted = 0n;
  /** The limits that a ClusterQueue shares with others. */
  caps: CapShare[] | undefined = undefined;
  isCap = false;

  constructor(node: QuotaNode, flavorResource: FlavorResource) {
    this.node = node;
    this.flavorResource = flavorResource;
  }
}

/** How one ClusterQueue stands under a cap. */
export interface CapShare {
  readonly cap: QuotaCell;
  /** How much of its usage does not count there, besides its grant. */
  readonly uncounted: bigint;
  /** While the cap is overdrawn: amounts that go short before its grant does, as far as their queues do not use them. */
  readonly cushions: readonly { readonly amount: bigint; readonly users: readonly QuotaCell[] }[];
}

export interface Tree {
  /** The root first, and every parent before its children. */
  readonly nodes: readonly QuotaNode[];
  /** Why nothing may be admitted in it. */
  readonly fault?: 'cycle' | 'tooDeep';
}

/** A ClusterQueue or a Cohort, as far as quota goes. `sumUpQuotas` derives all but its spec and a queue's usage. */
export class QuotaNode {
  readonly kind: 'ClusterQueue' | 'Cohort';
  readonly name: string;
  quotas: ReadonlyMap<FlavorResource, Quota> = new Map();
  weight = 1;
  /** What fair sharing adds to its share, while it borrows, for what it has borrowed before. */
  pastShare = 0;

  parent: QuotaNode | undefined = undefined;
  root: QuotaNode = this;
  /** The longest distance down to a leaf. */
  height = 0;
  readonly cells = new Map<FlavorResource, QuotaCell>();
  #lendable: Amounts | undefined;

  constructor(kind: QuotaNode['kind'], name: string) {
    this.kind = kind;
    this.name = name;
  }

  /** A resource that nothing below this node has quota for gets an empty cell on first use. */
  cell(flavorResource: FlavorResource): QuotaCell {
    let cell = this.cells.get(flavorResource);
    if (cell) return cell;
    this.cells.set(flavorResource, (cell = new QuotaCell(this, flavorResource)));
    cell.parent = this.parent?.cell(flavorResource);
    cell.maxAvailable = maxAvailableOf(cell);
    return cell;
  }

  /** Its `maxAvailable` of each resource, summed over every flavor of the tree. */
  get lendable(): Amounts {
    if (this.#lendable) return this.#lendable;
    const amounts = new Map<string, bigint>();
    for (const flavorResource of this.root.cells.keys())
      addTo(amounts, flavorResource.resource, this.cell(flavorResource).maxAvailable);
    return (this.#lendable = amounts);
  }

  /** Forgets all that is derived. */
  reset(parent: QuotaNode | undefined): void {
    this.parent = parent;
    this.root = parent?.root ?? this;
    this.height = this.kind === 'Cohort' ? 1 : 0;
    this.#lendable = undefined;
    const usage = this.kind === 'Cohort' ? [] : [...this.cells.values()].filter(({ used, planned }) => used || planned);
    this.cells.clear();
    for (const { flavorResource, used, planned } of usage) Object.assign(this.cell(flavorResource), { used, planned });
    for (const [flavorResource, quota] of this.quotas)
      Object.assign(this.cell(flavorResource), { quota, total: quota.nominal });
  }
}

/** Works out totals and usage from the leaves up, and then `maxAvailable` from the root down. The nodes must be reset. */
export function sumUpQuotas(nodes: readonly QuotaNode[]): void {
  for (const node of nodes.toReversed()) {
    if (node.parent) node.parent.height = Math.max(node.parent.height, node.height + 1);
    for (const cell of node.cells.values()) {
      cell.guaranteed = larger(0n, cell.total - (cell.quota.lendingLimit ?? cell.total));
      if (!cell.parent) continue;
      cell.parent.total += cell.total - cell.guaranteed;
      cell.parent.used += larger(0n, cell.used - cell.guaranteed);
      cell.parent.planned += larger(0n, cell.planned - cell.guaranteed);
    }
  }
  for (const node of nodes) for (const cell of node.cells.values()) cell.maxAvailable = maxAvailableOf(cell);
}

function maxAvailableOf({ parent, total, guaranteed, quota: { borrowingLimit } }: QuotaCell): bigint {
  if (!parent) return total;
  return borrowingLimit === undefined
    ? guaranteed + parent.maxAvailable
    : smaller(guaranteed + parent.maxAvailable, total + borrowingLimit);
}

/** The node and all above it. */
export function pathOf(node: QuotaNode): QuotaNode[] {
  const path = [node];
  for (let above = node.parent; above; above = above.parent) path.push(above);
  return path;
}
