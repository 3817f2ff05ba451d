import type { Amounts } from '../../requests/amounts.ts';

/** A row of the ledger: a node, or a leaf of several nodes that Workloads are assigned to as a whole. */
export interface Account {
  readonly row: number;
  /** What stored assignments call it. See `siteOf`. */
  readonly site: string;
  /** What bound Pods call it. A leaf has no such name. */
  readonly node: string | undefined;
  readonly allocatable: Amounts;
}

/** The room of every account, as a placement reads it. */
export interface RoomView {
  /** How much of the resource is left, by row. It is empty if nothing has that resource. */
  column(resource: string): Float64Array;
  accountsAt(site: string): readonly Account[];
}

interface Column {
  /** What foreign Pods take, by node name. */
  readonly foreign: Map<string, bigint>;
  /** What Workloads hold, by site. */
  readonly held: Map<string, bigint>;
  vacant: Float64Array;
  free: Float64Array;
}

const NO_ROOM = new Float64Array();

/**
 * Keeps the sums exact, and by name, so that charges outlive the nodes and flavors that they are for. The typed arrays
 * are copies for placement to scan. Each cell is written afresh from the sums, so they cannot drift.
 */
export class Ledger {
  readonly #columns = new Map<string, Column>();
  readonly #byNode = new Map<string, Account>();
  readonly #bySite = new Map<string, readonly Account[]>();
  readonly #closedRows: number[] = [];
  #rows = 0;

  /** The room that is left now. */
  readonly free: RoomView = this.#view('free');
  /** The room that would be left with every Workload gone. */
  readonly vacant: RoomView = this.#view('vacant');

  get rows(): number {
    return this.#rows;
  }

  open(site: string, node?: string, allocatable: Amounts = new Map()): Account {
    const account = { row: this.#closedRows.pop() ?? this.#rows++, site, node, allocatable };
    if (node !== undefined) this.#byNode.set(node, account);
    this.#bySite.set(site, [...this.accountsAt(site), account]);
    for (const resource of allocatable.keys()) this.#column(resource);
    for (const resource of this.#columns.keys()) this.#refresh(account, resource);
    return account;
  }

  close(account: Account): void {
    if (account.node !== undefined) this.#byNode.delete(account.node);
    const others = this.accountsAt(account.site).filter((other) => other !== account);
    if (others.length > 0) this.#bySite.set(account.site, others);
    else this.#bySite.delete(account.site);
    this.#closedRows.push(account.row);
  }

  accountsAt(site: string): readonly Account[] {
    return this.#bySite.get(site) ?? [];
  }

  /** Charges foreign Pods to a node. A negative number of Pods takes the charge back. */
  chargeNode(node: string, size: Amounts, pods: number): void {
    const account = this.#byNode.get(node);
    for (const [resource, amount] of size) {
      adjust(this.#column(resource).foreign, node, amount * BigInt(pods));
      if (account) this.#refresh(account, resource);
    }
  }

  /** Charges a Workload's Pods to a site, likewise. */
  chargeSite(site: string, size: Amounts, pods: number): void {
    const accounts = this.accountsAt(site);
    for (const [resource, amount] of size) {
      adjust(this.#column(resource).held, site, amount * BigInt(pods));
      for (const account of accounts) this.#refresh(account, resource);
    }
  }

  #view(which: 'free' | 'vacant'): RoomView {
    return {
      column: (resource) => this.#columns.get(resource)?.[which] ?? NO_ROOM,
      accountsAt: (site) => this.accountsAt(site),
    };
  }

  #column(resource: string): Column {
    let column = this.#columns.get(resource);
    if (!column) {
      column = { foreign: new Map(), held: new Map(), vacant: NO_ROOM, free: NO_ROOM };
      this.#columns.set(resource, column);
    }
    return column;
  }

  #refresh({ row, site, node, allocatable }: Account, resource: string): void {
    const column = this.#column(resource);
    const offered = allocatable.get(resource);
    // A resource that no node offers gets no arrays, so made-up names in requests cost next to nothing.
    if (offered === undefined && column.free === NO_ROOM) return;
    if (row >= column.free.length) this.#grow(resource);
    const vacant = (offered ?? 0n) - ((node !== undefined && column.foreign.get(node)) || 0n);
    column.vacant[row] = Number(vacant);
    column.free[row] = Number(vacant - (column.held.get(site) ?? 0n));
  }

  #grow(resource: string): void {
    const column = this.#column(resource);
    column.vacant = new Float64Array(2 * this.#rows);
    column.free = new Float64Array(2 * this.#rows);
    for (const accounts of this.#bySite.values()) for (const account of accounts) this.#refresh(account, resource);
  }
}

function adjust(sums: Map<string, bigint>, key: string, amount: bigint): void {
  const sum = (sums.get(key) ?? 0n) + amount;
  if (sum === 0n) sums.delete(key);
  else sums.set(key, sum);
}
