import { defined, InputError, parseQuantity, Quantity, type PodSet, type ResourceList } from '@sluice/api';
import { BadCell, numberOf, plainDigits, secondsOf, timeOf, type Dialect } from './cells.ts';
import { GPU, type Columns, type Role } from './columns.ts';
import { countIn, LARGEST_NUMBER, type TraceBuilder } from './trace.ts';

const LONGEST_CELL = 1000;
const DAYS_IN_2000 = 36_526;
const BLANK = /^(-|unknown|none|n\/?a|null|unlimited|infinite|partition_limit)?$/i;

type Reader<T> = (text: string, dialect: Dialect) => T;

function wholeOf(text: string, dialect: Dialect): number {
  // sacct shortens 2048 to 2K.
  const [, digits = text, kibi] = /^([\d.]+)(K)$/.exec(text) ?? [];
  const value = (numberOf(digits, dialect) ?? NaN) * (kibi ? 1024 : 1);
  if (Number.isInteger(value) && value >= 0 && value <= LARGEST_NUMBER) return value;
  throw new BadCell('is no whole number');
}

function spanOf(text: string, dialect: Dialect): number {
  const seconds = secondsOf(text, dialect);
  if (seconds >= 0 && seconds <= LARGEST_NUMBER) return seconds;
  throw new BadCell('is no duration between 0 and 68 years');
}

function quantityOf(text: string, dialect: Dialect): string {
  const quantity = plainDigits(text, dialect).replace(/ ?([kKMGTP]i?)B?$/, '$1');
  if (Quantity.safeParse(quantity).success && !quantity.startsWith('-')) return quantity;
  throw new BadCell('is no quantity such as 2, 500m or 16Gi');
}

function priorityOf(text: string, dialect: Dialect): number | string {
  const value = numberOf(text, dialect);
  if (value === undefined || (Number.isInteger(value) && Math.abs(value) <= LARGEST_NUMBER)) return value ?? text;
  throw new BadCell('is neither a whole number of 32 bits nor the name of a class');
}

/** Slurm's `cpu=8,gres/gpu=2,mem=64G,node=2`: the totals of a job. */
function tresOf(text: string, dialect: Dialect): { nodes: number | undefined; totals: [string, number][] } {
  const parts = new Map(text.split(',').map((part) => part.split('=') as [string, string | undefined]));
  if ([...parts.values()].includes(undefined)) throw new BadCell('is no list such as cpu=8,gres/gpu=2');
  const [, amount, unit] = /^([\d.]+)([KMGTP]?)$/.exec(parts.get('mem') ?? '0') ?? [];
  if (amount === undefined) throw new BadCell('has a mem that is no amount such as 64G');
  const count = (name: string): number => wholeOf(parts.get(name) ?? '0', dialect);
  const bytes = Math.round(Number(amount) * 1024 ** ('KMGTP'.indexOf(unit || 'M') + 1));
  const nodes = count('node') || undefined;
  return { nodes, totals: Object.entries({ cpu: count('cpu'), memory: bytes, [GPU]: count('gres/gpu') }) };
}

/** Turns the rows of one table into jobs. */
export class RowReader {
  readonly #columns: Columns;
  readonly #dialect: Dialect;
  readonly #source: string;
  readonly #trace: TraceBuilder;
  #cells: readonly string[] = [];
  #line = 0;
  /** Whether every arrival so far could be a spreadsheet's count of days, and whether one has a time of day. */
  #days = { all: true, fraction: false };

  constructor(columns: Columns, delimiter: string, source: string, trace: TraceBuilder) {
    this.#columns = columns;
    this.#dialect = {
      delimiter,
      isSlurm: columns.headings.some((heading) => /^(JobID|JobIDRaw|Elapsed)$/.test(heading)),
    };
    this.#source = source;
    this.#trace = trace;
  }

  read(cells: readonly string[], line: number): void {
    [this.#cells, this.#line] = [cells, line];
    const { headings } = this.#columns;
    if (cells.length > headings.length && cells.slice(headings.length).some(Boolean)) {
      throw new InputError(
        `${this.#source}:${line}: the row has ${cells.length} columns, and the header ${headings.length}`,
      );
    }
    if (/^[\d_+]+\.\S+$/.test(this.#text('slurmId') ?? ''))
      return countIn(this.#trace.leftOut, 'a step of another job');
    const minutes = this.#get('limitMinutes', wholeOf);
    const arrival = this.#get('submit', timeOf) ?? this.#reject('submit', 'is no time, and every job needs one');
    this.#days.all &&= arrival > DAYS_IN_2000 && arrival < 2 * DAYS_IN_2000;
    this.#days.fraction ||= !Number.isInteger(arrival);
    this.#trace.add({
      name: this.#text('name') ?? `line ${line}`,
      arrival,
      runtime: this.#get('runtime', spanOf) ?? this.#timeBetween(),
      timeLimit: this.#get('limit', spanOf) ?? (minutes && minutes * 60),
      podSets: this.#podSets(),
      route: this.#trace.shared({
        namespace: this.#text('namespace')?.toLowerCase(),
        queue: this.#text('queue')?.toLowerCase(),
        partition: this.#text('partition')?.toLowerCase(),
        priority: this.#get('priority', priorityOf),
      }),
    });
  }

  /** Call this after the last row. */
  finish(): void {
    if (!this.#days.all || !this.#days.fraction) return;
    this.#reject('submit', "may be seconds or a spreadsheet's days. Write dates as 2026-01-31T14:00:00Z");
  }

  #timeBetween(): number {
    const seconds = (this.#get('end', timeOf) ?? NaN) - (this.#get('start', timeOf) ?? NaN);
    return seconds < 0 ? this.#reject('end', 'is before the start') : seconds;
  }

  #podSets(): PodSet[] {
    const requests: ResourceList = {};
    for (const [resource, index] of this.#columns.resources) {
      const quantity = this.#at(index, quantityOf);
      if (quantity !== undefined && parseQuantity(quantity) > 0n) requests[resource] = quantity;
    }
    const isSized = Object.keys(requests).length > 0;
    const tres = this.#get('allocatedTres', tresOf) ?? this.#get('requestedTres', tresOf);
    const cpus = this.#get('allocatedCpus', wholeOf) || this.#get('requestedCpus', wholeOf) || 0;
    if (!tres && cpus === 0) return this.#trace.pods(isSized ? (this.#get('pods', wholeOf) ?? 1) : 0, requests);

    // Slurm states totals. They are spread over one Pod for each node, where that comes out even.
    const totals = (tres?.totals ?? [['cpu', cpus] as const]).filter(([, total]) => total > 0);
    const nodes = tres?.nodes ?? this.#get('nodes', wholeOf) ?? 1;
    const pods = !isSized && nodes > 0 && totals.every(([, total]) => total % nodes === 0) ? nodes : 1;
    const each = Object.fromEntries(totals.map(([resource, total]) => [resource, String(total / pods)]));
    return this.#trace.pods(totals.length > 0 ? pods : 0, { ...each, ...requests });
  }

  #text(role: Role): string | undefined {
    const index = this.#columns.indexes[role];
    return index === undefined ? undefined : this.#cells[index] || undefined;
  }

  #get<T>(role: Role, reader: Reader<T>): T | undefined {
    const index = this.#columns.indexes[role];
    return index === undefined ? undefined : this.#at(index, reader);
  }

  #at<T>(index: number, reader: Reader<T>): T | undefined {
    const text = this.#cells[index] ?? '';
    try {
      if (text.length > LONGEST_CELL) throw new BadCell('is too long');
      return BLANK.test(text) ? undefined : reader(text, this.#dialect);
    } catch (error) {
      if (error instanceof BadCell) this.#fail(index, error.message);
      throw error;
    }
  }

  #reject(role: Role, problem: string): never {
    this.#fail(defined(this.#columns.indexes[role], 'A column that was read is missing'), problem);
  }

  #fail(index: number, problem: string): never {
    const column = `column ${index + 1} (${this.#columns.headings[index]})`;
    const text = JSON.stringify((this.#cells[index] ?? '').slice(0, 40));
    throw new InputError(`${this.#source}:${this.#line}: ${column}: ${text} ${problem}`);
  }
}
