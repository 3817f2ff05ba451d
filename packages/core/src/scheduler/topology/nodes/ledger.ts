import type { Amounts } from '../../../base/amounts.ts';
import type { Namespaces, Traits } from '../traits.ts';
import type { Rival } from './neighbors.ts';

/** A row of the ledger: a node, or a leaf of several nodes that Workloads are assigned to as a whole. */
export interface Account {
  readonly row: number;
  /** What stored assignments call it. See `siteOf`. */
  readonly site: string;
  /** What bound Pods call it. A leaf has no such name. */
  readonly node: string | undefined;
  readonly allocatable: Amounts;
}

/** The room of every account. */
interface Balances {
  /** How much of the resource is left, by row. It is empty if nothing has that resource. */
  column(resource: string): Float64Array;
  accountsAt(site: string): readonly Account[];
}

/** The room and the other Pods, as a placement reads them. */
export interface CapacityView extends Balances {
  rivalsOf(traits: Traits, namespaces: Namespaces): readonly Rival[];
}

interface Column {
  readonly index: number;
  vacant: Float64Array;
  free: Float64Array;
}

/** Exact sums, by the index of their column. */
type Sums = (bigint | undefined)[];

interface SiteTab {
  /** What Workloads hold. */
  readonly sums: Sums;
  accounts: readonly Account[];
  tenants: readonly string[];
}

interface NodeTab {
  /** What it offers, less what foreign Pods take. */
  readonly sums: Sums;
  account: Account | undefined;
}

const NO_ROOM = new Float64Array();
const NONE: readonly never[] = [];

/**
 * Keeps the sums exact, and by name, so that charges outlive the nodes and flavors that they are for. The typed arrays
 * are copies for placement to scan. Each cell is written afresh from the sums, so they cannot drift.
 */
export class Ledger {
  readonly #columns = new Map<string, Column>();
  readonly #nodes = new Map<string, NodeTab>();
  readonly #sites = new Map<string, SiteTab>();
  readonly #closedRows: number[] = [];
  #rows = 0;

  /** The room that is left now. */
  readonly free: Balances = this.#view('free');
  /** The room that would be left with every Workload gone. */
  readonly vacant: Balances = this.#view('vacant');

  open(site: string, node?: string, allocatable: Amounts = new Map()): Account {
    const account = { row: this.#closedRows.pop() ?? this.#rows++, site, node, allocatable };
    const tab = this.#siteTab(site);
    tab.accounts = tab.accounts.concat(account);
    if (node !== undefined) this.#credit(node, allocatable, 1n).account = account;
    for (const [resource, column] of this.#columns) {
      // A resource that no node offers gets no arrays, so made-up names in requests cost next to nothing.
      if (column.free === NO_ROOM && !allocatable.has(resource)) continue;
      if (account.row >= column.free.length) this.#grow(column);
      else this.#write(column, account, tab);
    }
    return account;
  }

  close(account: Account): void {
    const { site, node, allocatable, row } = account;
    const tab = this.#siteTab(site);
    tab.accounts = tab.accounts.filter((other) => other !== account);
    this.#prune(site, tab);
    this.#closedRows.push(row);
    if (node === undefined) return;
    this.#nodes.get(node)!.account = undefined;
    this.chargeNode(node, allocatable, 1);
  }

  accountsAt(site: string): readonly Account[] {
    return this.#sites.get(site)?.accounts ?? NONE;
  }

  /** The Workloads that hold room at a site. */
  tenantsAt(site: string): readonly string[] {
    return this.#sites.get(site)?.tenants ?? NONE;
  }

  /** Charges foreign Pods to a node. A negative number of Pods takes the charge back. */
  chargeNode(node: string, size: Amounts, pods: number): void {
    const { account, sums } = this.#credit(node, size, BigInt(-pods));
    if (account) for (const resource of size.keys()) this.#write(this.#column(resource), account);
    else if (!sums.some(Boolean)) this.#nodes.delete(node);
  }

  /** Charges a Workload's Pods to a site, likewise. */
  chargeSite(site: string, tenant: string, size: Amounts, pods: number): void {
    const tab = this.#siteTab(site);
    const times = BigInt(pods);
    for (const [resource, amount] of size) {
      const { index, free, vacant } = this.#column(resource);
      const held = (tab.sums[index] = (tab.sums[index] ?? 0n) + amount * times);
      if (free !== NO_ROOM) for (const { row } of tab.accounts) free[row] = vacant[row]! - Number(held);
    }
    tab.tenants = pods > 0 ? [...tab.tenants, tenant] : tab.tenants.toSpliced(tab.tenants.indexOf(tenant), 1);
    this.#prune(site, tab);
  }

  #view(which: 'free' | 'vacant'): Balances {
    return {
      column: (resource) => this.#columns.get(resource)?.[which] ?? NO_ROOM,
      accountsAt: (site) => this.accountsAt(site),
    };
  }

  #column(resource: string): Column {
    let column = this.#columns.get(resource);
    if (!column) this.#columns.set(resource, (column = { index: this.#columns.size, vacant: NO_ROOM, free: NO_ROOM }));
    return column;
  }

  #siteTab(site: string): SiteTab {
    let tab = this.#sites.get(site);
    if (!tab) this.#sites.set(site, (tab = { sums: [], accounts: NONE, tenants: NONE }));
    return tab;
  }

  #prune(site: string, { accounts, tenants }: SiteTab): void {
    if (accounts.length + tenants.length === 0) this.#sites.delete(site);
  }

  #credit(node: string, amounts: Amounts, times: bigint): NodeTab {
    let tab = this.#nodes.get(node);
    if (!tab) this.#nodes.set(node, (tab = { sums: [], account: undefined }));
    for (const [resource, amount] of amounts) {
      const { index } = this.#column(resource);
      tab.sums[index] = (tab.sums[index] ?? 0n) + amount * times;
    }
    return tab;
  }

  #write({ index, vacant, free }: Column, { row, site, node = '' }: Account, tab = this.#siteTab(site)): void {
    if (free === NO_ROOM) return;
    vacant[row] = Number(this.#nodes.get(node)?.sums[index] ?? 0n);
    free[row] = vacant[row] - Number(tab.sums[index] ?? 0n);
  }

  #grow(column: Column): void {
    column.vacant = new Float64Array(2 * this.#rows);
    column.free = new Float64Array(2 * this.#rows);
    for (const tab of this.#sites.values()) for (const account of tab.accounts) this.#write(column, account, tab);
  }
}
