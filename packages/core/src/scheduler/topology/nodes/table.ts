import { defined } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';
import type { ConflictSpec, Namespaces } from '../conflicts.ts';
import type { Conflict } from './placed-pod-sets.ts';
import type { PodSetPlacement } from './usage.ts';

/** A row of the table: a node, or a leaf of several nodes that Workloads are assigned to as a whole. */
export interface TableEntry {
  readonly row: number;
  /** See `domainIdOf`. */
  readonly domainId: string;
  /** The node's name. Undefined for a leaf of several nodes. */
  readonly node: string | undefined;
  readonly allocatable: Amounts;
}

/** The resources that are left in every row. */
interface FreeResources {
  /** How much of the resource is left, by row. Empty if no node offers the resource. */
  column(resource: string): Float64Array;
  entriesAt(domainId: string): readonly TableEntry[];
}

/** What placement reads: the resources that are left, and the Pods to keep away from. */
export interface CapacityView extends FreeResources {
  conflictingPods(conflictSpec: ConflictSpec, namespaces: Namespaces): readonly Conflict[];
  /** For a placement that the capacity has been charged with: 1, or 0 if this view is without it. */
  timesPlaced(placement: PodSetPlacement): number;
}

interface Column {
  readonly index: number;
  empty: Float64Array;
  free: Float64Array;
}

/** Exact sums, by the index of their column. */
type Sums = (bigint | undefined)[];

interface DomainState {
  /** What Workloads take of the domain. */
  readonly sums: Sums;
  entries: readonly TableEntry[];
  workloads: readonly string[];
}

interface NodeState {
  /** What the node offers, less what foreign Pods take. */
  readonly sums: Sums;
  entry: TableEntry | undefined;
}

const NOT_OFFERED = new Float64Array();
const NONE: readonly never[] = [];

/**
 * The capacity left on each node. Usage is summed exactly and by name, so it outlives the nodes and flavors it is for.
 * The typed arrays are copies for placement to scan. Each cell is rewritten from the sums, so rounding cannot add up.
 */
export class CapacityTable {
  readonly #columns = new Map<string, Column>();
  readonly #nodes = new Map<string, NodeState>();
  readonly #domains = new Map<string, DomainState>();
  readonly #unusedRows: number[] = [];
  readonly #unusedColumns: number[] = [];
  #rows = 0;
  /** It changes whenever a row is opened or closed. */
  rowsVersion = 0;

  /** What is left now. */
  readonly free: FreeResources = this.#view('free');
  /** What would be left with every Workload gone. */
  readonly empty: FreeResources = this.#view('empty');

  open(domainId: string, node?: string, allocatable: Amounts = new Map()): TableEntry {
    const entry = { row: this.#unusedRows.pop() ?? this.#rows++, domainId, node, allocatable };
    this.rowsVersion++;
    const state = this.#domain(domainId);
    state.entries = state.entries.concat(entry);
    if (node !== undefined) this.#credit(node, allocatable, 1n).entry = entry;
    for (const [resource, column] of this.#columns) {
      // A resource that no node offers gets no arrays, so made-up names in requests cost next to nothing.
      if (column.free === NOT_OFFERED && !allocatable.has(resource)) continue;
      if (entry.row >= column.free.length) this.#grow(column);
      else this.#write(column, entry, state);
    }
    return entry;
  }

  close(entry: TableEntry): void {
    const { domainId, node, allocatable, row } = entry;
    this.rowsVersion++;
    const state = this.#domain(domainId);
    state.entries = state.entries.filter((other) => other !== entry);
    this.#prune(domainId, state);
    this.#unusedRows.push(row);
    if (node === undefined) return;
    defined(this.#nodes.get(node), 'A node was removed from the table twice').entry = undefined;
    this.chargeNode(node, allocatable, 1);
  }

  entriesAt(domainId: string): readonly TableEntry[] {
    return this.#domains.get(domainId)?.entries ?? NONE;
  }

  workloadsAt(domainId: string): readonly string[] {
    return this.#domains.get(domainId)?.workloads ?? NONE;
  }

  /** Charges foreign Pods to a node. A negative number of Pods takes the charge back. */
  chargeNode(node: string, size: Amounts, pods: number): void {
    const { entry, sums } = this.#credit(node, size, BigInt(-pods));
    if (entry) for (const name of size.keys()) this.#write(this.#column(name), entry, this.#domain(entry.domainId));
    else if (!sums.some(Boolean)) this.#nodes.delete(node);
  }

  /** Changes what a node has of a resource that is not among its allocatable ones. */
  offer(node: string, resource: string, change: number): void {
    const column = this.#column(resource);
    if (column.free === NOT_OFFERED) this.#grow(column);
    this.chargeNode(node, new Map([[resource, 1n]]), -change);
  }

  /** Frees the column of a resource that nothing offers or takes any more. */
  dropIfUnused(resource: string): void {
    const index = this.#columns.get(resource)?.index;
    if (index === undefined) return;
    if ([...this.#nodes.values(), ...this.#domains.values()].some(({ sums }) => sums[index])) return;
    this.#columns.delete(resource);
    this.#unusedColumns.push(index);
  }

  /** Charges a Workload's Pods to a leaf. A negative number of Pods takes the charge back. */
  chargeDomain(domainId: string, workload: string, size: Amounts, pods: number): void {
    const state = this.#domain(domainId);
    const times = BigInt(pods);
    for (const [resource, amount] of size) {
      const { index, free, empty } = this.#column(resource);
      const held = (state.sums[index] = (state.sums[index] ?? 0n) + amount * times);
      if (free !== NOT_OFFERED) for (const { row } of state.entries) free[row] = empty[row]! - Number(held);
    }
    const { workloads } = state;
    state.workloads = pods > 0 ? [...workloads, workload] : workloads.toSpliced(workloads.indexOf(workload), 1);
    this.#prune(domainId, state);
  }

  #view(which: 'free' | 'empty'): FreeResources {
    return {
      column: (resource) => this.#columns.get(resource)?.[which] ?? NOT_OFFERED,
      entriesAt: (domainId) => this.entriesAt(domainId),
    };
  }

  #column(resource: string): Column {
    let column = this.#columns.get(resource);
    if (column) return column;
    column = { index: this.#unusedColumns.pop() ?? this.#columns.size, empty: NOT_OFFERED, free: NOT_OFFERED };
    this.#columns.set(resource, column);
    return column;
  }

  #domain(domainId: string): DomainState {
    let state = this.#domains.get(domainId);
    if (!state) this.#domains.set(domainId, (state = { sums: [], entries: NONE, workloads: NONE }));
    return state;
  }

  #prune(domainId: string, { entries, workloads }: DomainState): void {
    if (entries.length + workloads.length === 0) this.#domains.delete(domainId);
  }

  #credit(node: string, amounts: Amounts, times: bigint): NodeState {
    let state = this.#nodes.get(node);
    if (!state) this.#nodes.set(node, (state = { sums: [], entry: undefined }));
    for (const [resource, amount] of amounts) {
      const { index } = this.#column(resource);
      state.sums[index] = (state.sums[index] ?? 0n) + amount * times;
    }
    return state;
  }

  #write({ index, empty, free }: Column, { row, node = '' }: TableEntry, { sums }: DomainState): void {
    if (free === NOT_OFFERED) return;
    empty[row] = Number(this.#nodes.get(node)?.sums[index] ?? 0n);
    free[row] = empty[row] - Number(sums[index] ?? 0n);
  }

  #grow(column: Column): void {
    column.empty = new Float64Array(2 * this.#rows);
    column.free = new Float64Array(2 * this.#rows);
    for (const state of this.#domains.values()) for (const entry of state.entries) this.#write(column, entry, state);
  }
}
