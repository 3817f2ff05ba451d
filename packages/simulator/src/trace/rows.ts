import { getOrCreate } from '@sluice/core/internal';
import { aligned } from './align.ts';
import { priorityOf, spanOf, type CellReader, type Dialect } from './cells.ts';
import { useOf, type Column, type Columns } from './columns.ts';
import { TIMES } from './headings.ts';
import { columnFlag, Row } from './row.ts';
import { LastRuns } from './last-runs.ts';
import { SizeReader, type Size } from './sizes.ts';
import { isStep } from './slurm.ts';
import { DateLookalikes, timeOf } from './times.ts';
import { countIn, TraceBuilder, type Route, type Trace } from './trace.ts';

const NOT_ENDED = 'a job that was still running ends at the run time that it had reached';
const COMPONENT = 'each component of a heterogeneous job starts on its own';
const NO_STEP = 'a row is a job and not a step, since there is no column JobID';
const ROUTE_ROLES = new Set<string>([
  'namespace',
  'queue',
  'partition',
  'account',
  'priority',
  'topology',
  'preferredTopology',
]);

const namesIn = (text: string): string[] => text.split(/[\s,;:]+/).filter(Boolean);
const lowerCase = (text: string): string => text.toLowerCase();

/** Turns the rows of one table into jobs. */
export class RowReader {
  readonly #columns: Columns;
  readonly #dialect: Dialect;
  readonly #source: string;
  readonly #trace = new TraceBuilder();
  readonly #sizes: SizeReader;
  readonly #routeColumns: readonly Column[];
  readonly #routes = new Map<string, Route>();
  /** For each column of times whose heading has no unit. */
  readonly #lookalikes = new Map<Column, DateLookalikes>();
  /** By job ID. A job is in the output of `sacct` for each period that it touches. */
  readonly #submits = new Map<string, string>();
  readonly #unnamed = new Set<number>();
  readonly #lastRuns = new LastRuns();
  #last: Row | undefined;

  constructor(columns: Columns, delimiter: string, source: string) {
    this.#columns = columns;
    this.#dialect = { delimiter, isSlurm: columns.isSlurm !== false };
    this.#source = source;
    this.#sizes = new SizeReader(columns, this.#trace);
    this.#routeColumns = columns.all.filter(({ role }) => ROUTE_ROLES.has(role));
    for (const column of TIMES.flatMap((role) => columns.roles[role] ?? []))
      if (!column.unit.time || column.unit.time === 'date')
        this.#lookalikes.set(column, new DateLookalikes(column.unit));
  }

  read(cells: readonly string[], line: number): void {
    const { headings, roles, isSlurm } = this.#columns;
    if (headings.every((heading, index) => heading === (cells[index] ?? ''))) return;
    const row = aligned(new Row(cells, line, this.#source, this.#dialect), this.#columns);
    for (const [index, heading] of headings.entries()) if (!heading && row.cells[index]) this.#unnamed.add(index);
    const [id, name] = [row.text(roles.id), row.text(roles.name)];
    if (isStep(id, this.#dialect.isSlurm)) return countIn(this.#trace.leftOut, 'a step of another job');
    if (isSlurm && roles.name && !roles.id && /^(batch|extern)$/i.test(name))
      row.reject(
        roles.name,
        'is a step, and others cannot be told from jobs. Run sacct with -X, or add JobID to --format',
      );
    if (isSlurm === true && this.#isRepeated(row))
      return countIn(this.#trace.leftOut, 'listed before, with the same ID and submit time');

    const size = this.#sizes.read(row);
    const assumptions = [...size.assumptions];
    if (/^(r|running|s|suspended)$/i.test(row.text(roles.state))) assumptions.push(NOT_ENDED);
    if (isSlurm && /^\d+\+\d+$/.test(id)) assumptions.push(COMPONENT);
    if (isSlurm === true && !roles.id && !roles.name) assumptions.push(NO_STEP);
    const job = {
      name: name || id || `line ${line}`,
      arrival: this.#arrival(row),
      runtime: row.read(roles.runtime, spanOf) ?? this.#timeBetween(row),
      timeLimit: this.#timeLimit(row),
      user: row.text(roles.user) || undefined,
      podSets: size.podSets,
      route: this.#route(row, size),
      dependencies: [roles.after, roles.afterAny].flatMap(
        (column) =>
          row.read(column, namesIn)?.map((each) => ({ name: each, mustSucceed: column === roles.after })) ?? [],
      ),
    };
    const workload = row.read(roles.workload, String);
    if (workload)
      this.#lastRuns.add(workload, {
        job,
        assumptions,
        start: this.#time(row, roles.start) ?? job.arrival,
        state: row.text(roles.state),
      });
    else this.#trace.add(job, assumptions);
    this.#last = row;
  }

  /** Call this after the last row. */
  finish(): Trace {
    for (const [column, { form }] of this.#lookalikes) {
      const asSeconds = `If it is seconds, add ${columnFlag(`${column.role}_seconds`, column)}`;
      if (form === 'compact')
        this.#last?.reject(
          column,
          `is ambiguous. ${asSeconds}. If it is a date, add ${columnFlag(`${column.role}_date`, column)}`,
        );
      if (form === 'spreadsheet')
        this.#last?.reject(
          column,
          `may be seconds or a spreadsheet's days. ${asSeconds}. Write dates as 2026-01-31T14:00:00Z`,
        );
    }
    this.#lastRuns.addTo(this.#trace);
    const use = useOf(this.#columns, this.#source);
    const unnamed = [...this.#unnamed].map((index) => `column ${index + 1}`);
    this.#trace.columns.push({ ...use, notRead: [...use.notRead, ...unnamed, ...this.#sizes.notRead] });
    return this.#trace;
  }

  #isRepeated(row: Row): boolean {
    const { id, submit } = this.#columns.roles;
    const [key, time] = [row.read(id, String), row.text(submit)];
    if (!key || !time) return false;
    if (this.#submits.get(key) === time) return true;
    this.#submits.set(key, time);
    return false;
  }

  #time(row: Row, column: Column | undefined): number | undefined {
    const time = row.read(column, timeOf);
    if (column && time !== undefined) this.#lookalikes.get(column)?.add(row.text(column), time);
    return time;
  }

  /** A job that was held, or that waited for another job, could not start before it was eligible. */
  #arrival(row: Row): number {
    const { submit, eligible } = this.#columns.roles;
    const arrival = Math.max(this.#time(row, submit) ?? -1, this.#time(row, eligible) ?? -1);
    const column = submit ?? eligible;
    return arrival < 0 && column ? row.reject(column, 'is no time, and every job needs one') : arrival;
  }

  #timeBetween(row: Row): number {
    const { start, end } = this.#columns.roles;
    const seconds = (this.#time(row, end) ?? NaN) - (this.#time(row, start) ?? NaN);
    return seconds < 0 && end ? row.reject(end, 'is before the start') : seconds;
  }

  #timeLimit(row: Row): number | undefined {
    const { roles, isSlurm } = this.#columns;
    const { limit } = roles;
    if (!limit || limit.unit.time || !isSlurm) return row.read(limit, spanOf);
    if (isSlurm === true) return row.read(limit, inMinutes);
    const seconds = row.read(limit, spanOf);
    if (seconds === row.read(limit, inMinutes)) return seconds;
    const [minutes, asSeconds] = ['minutes', 'seconds'].map((unit) => columnFlag(`timelimit_${unit}`, limit));
    return row.reject(
      limit,
      `is ambiguous, since Slurm counts a time limit in minutes. Add ${minutes} or ${asSeconds}`,
    );
  }

  #route(row: Row, { gpuTypes }: Size): Route {
    const { roles } = this.#columns;
    let key = gpuTypes?.join() ?? '';
    for (const column of this.#routeColumns) key += `\0${row.text(column)}`;
    return getOrCreate(this.#routes, key, () => ({
      namespace: row.read(roles.namespace, lowerCase),
      queue: row.read(roles.queue, lowerCase),
      partition: row.read(roles.partition, lowerCase),
      account: row.read(roles.account, lowerCase),
      priority: row.read(roles.priority, priorityOf),
      gpuTypes,
      topology: row.read(roles.topology, lowerCase),
      preferredTopology: row.read(roles.preferredTopology, lowerCase),
    }));
  }
}

const inMinutes: CellReader<number> = (text, dialect) => spanOf(text, dialect, { time: 'minutes' });
