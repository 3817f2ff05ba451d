// Makes Pods of the columns that say how large a job is.
import { parseQuantity, type PodSet, type ResourceList } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';
import { BadCell, quantityOf, wholeOf, type CellReader } from './cells.ts';
import { SLURM_SIZES, type Column, type Columns, type RequestColumn } from './columns.ts';
import { GPU } from './headings.ts';
import { columnFlag, type Row } from './row.ts';
import { cpusOf, gresOf, memoryOf, tresOf, type Allocation } from './slurm.ts';
import type { TraceBuilder } from './trace.ts';

export interface Size {
  readonly podSets: PodSet[];
  readonly gpuTypes: readonly string[] | undefined;
  readonly assumptions: readonly string[];
}

const READERS: Record<(typeof SLURM_SIZES)[number], CellReader<Allocation>> = {
  allocTres: tresOf,
  allocGres: gresOf(undefined),
  allocCpus: cpusOf,
  reqTres: tresOf,
  reqGres: gresOf('node'),
  reqCpus: cpusOf,
  reqMem: memoryOf,
};

const UNIT = parseQuantity(1);
const MILLI = parseQuantity('1m');
const LEAST_MEMORY = parseQuantity('1Mi');
const ONE_NODE = 'a job has one node, since an amount is given for each node and no column counts them';
const ONE_POD = 'a job is one Pod, since its CPUs or GPUs do not divide evenly among its nodes';
const ANY_TYPE = 'a job with several types of GPU may have all of its GPUs of any one of them';

const textOf = (nanos: bigint): string => (nanos % UNIT === 0n ? `${nanos / UNIT}` : `${nanos}n`);

/** Such as `cpu=8 memory=16Gi`, in billionths. */
const totalsOf: CellReader<[resource: string, total: bigint][]> = (text, dialect) =>
  text.split(/ +/).map((pair) => {
    const [, resource, quantity = ''] = /^([\w./-]+)=(.+)$/.exec(pair) ?? [];
    if (!resource) throw new BadCell('is no list of amounts such as cpu=8 memory=16Gi');
    return [resource, parseQuantity(quantityOf(quantity, dialect, {}))];
  });

export class SizeReader {
  /** The entries of Slurm's lists that were not read, such as `billing in AllocTRES`. */
  readonly notRead = new Set<string>();
  readonly #columns: Columns;
  readonly #trace: TraceBuilder;
  readonly #inputs: readonly Column[];
  /** By the text of the cells, since a long history has few sizes. */
  readonly #known = new Map<string, Size>();

  constructor(columns: Columns, trace: TraceBuilder) {
    this.#columns = columns;
    this.#trace = trace;
    const roles = new Set<string>([...SLURM_SIZES, 'request', 'totals', 'pods', 'nodes', 'gpuType']);
    this.#inputs = columns.all.filter(({ role }) => roles.has(role));
  }

  read(row: Row): Size {
    let key = '';
    for (const column of this.#inputs) key += `${row.text(column)}\0`;
    return getOrCreate(this.#known, key, () => this.#sizeOf(row));
  }

  #sizeOf(row: Row): Size {
    const { roles, requests } = this.#columns;
    const allocations = this.#allocationsIn(row);
    const stated =
      row.read(roles.pods, wholeOf) ??
      (allocations.find(({ nodes }) => nodes)?.nodes || row.read(roles.nodes, wholeOf) || undefined);
    const count = stated ?? 1;
    const assumptions: string[] = [];
    /** In billionths, for the whole job. */
    const totals = new Map<string, bigint>();
    const asWritten: ResourceList = {};

    for (const column of requests) {
      const quantity = this.#requestIn(row, column, count);
      if (quantity === undefined) continue;
      if (column.of !== 'job') asWritten[column.resource] = quantity;
      totals.set(column.resource, parseQuantity(quantity) * BigInt(column.of === 'job' ? 1 : count));
    }
    for (const [resource, total] of row.read(roles.totals, totalsOf) ?? []) {
      if (totals.has(resource)) continue;
      totals.set(resource, total);
      if (resource === 'cpu' && count > 0 && total % (BigInt(count) * MILLI) === 0n)
        asWritten.cpu = textOf(total / BigInt(count));
    }
    // Of several columns with one resource, the first that has some of it counts.
    for (const { resource, amount, per } of allocations.flatMap(({ amounts }) => amounts)) {
      if (amount === 0 || totals.has(resource)) continue;
      if (per === 'node' && stated === undefined && !assumptions.includes(ONE_NODE)) assumptions.push(ONE_NODE);
      const cpus = totals.get('cpu');
      if (per === 'cpu' && !cpus)
        row.fail('its memory is given for each CPU, but its CPUs are not. Add AllocTRES to --format');
      totals.set(resource, BigInt(amount) * (per === 'cpu' && cpus ? cpus : UNIT * BigInt(per ? count : 1)));
    }

    const named = row.read(roles.gpuType, (text) => text.toLowerCase().split(/ *[|,;] */));
    const allocated = allocations.find(({ gpuTypes }) => gpuTypes?.length)?.gpuTypes;
    if (!named && allocated && allocated.length > 1) assumptions.push(ANY_TYPE);
    const gpuTypes = named ?? allocated;
    if (count === 0 || totals.size === 0) return { podSets: [], gpuTypes, assumptions };

    const divides = ([resource, total]: [string, bigint]): boolean =>
      resource === 'memory' || resource in asWritten || total % (UNIT * BigInt(count)) === 0n;
    const pods = count === 1 || totals.entries().every(divides) ? count : 1;
    if (pods < count) assumptions.push(ONE_POD);
    const each = totals.entries().map(([resource, total]): [string, string] => {
      const share = total / BigInt(pods);
      return [resource, textOf(resource === 'memory' ? share - (share % UNIT) : share)];
    });
    const podSets = this.#trace.pods(pods, { ...Object.fromEntries(each), ...(pods === count && asWritten) });
    return { podSets, gpuTypes, assumptions };
  }

  /** What was allocated comes before what was requested. */
  #allocationsIn(row: Row): Allocation[] {
    return SLURM_SIZES.flatMap((role) => {
      const column = this.#columns.roles[role];
      const allocation = row.read(column, READERS[role]);
      for (const name of allocation?.notRead ?? []) this.notRead.add(`${name} in ${column?.heading}`);
      return allocation ?? [];
    });
  }

  #requestIn(row: Row, column: RequestColumn, count: number): string | undefined {
    const quantity = row.read(column, quantityOf);
    if (quantity === undefined || parseQuantity(quantity) === 0n) return undefined;
    const { resource, of, unit } = column;
    if (
      resource === 'memory' &&
      unit.suffix === undefined &&
      parseQuantity(quantity) < LEAST_MEMORY &&
      !/[ki]$/.test(quantity)
    )
      row.reject(
        column,
        `is less than 1Mi, so its unit seems to be missing. Write it as 16Gi, or add ${columnFlag('memory_gib', column)}, or memory_mib or memory_bytes`,
      );
    const { roles, isSlurm } = this.#columns;
    const isAmbiguous = !roles.pods && (of === 'unknown' || (of === 'usuallyPod' && isSlurm === true));
    if (count === 1 || !isAmbiguous) return quantity;
    const name = resource === GPU ? 'gpu' : resource;
    const suffix = unit.suffix ? `_${unit.suffix.toLowerCase()}b` : '';
    const [ofEach, ofAll] = [name, `total_${name}`].map((known) => columnFlag(known + suffix, column));
    return row.reject(
      column,
      `is ambiguous: add ${ofEach} if it is for each of the ${count} nodes, or ${ofAll} if it is for all`,
    );
  }
}
