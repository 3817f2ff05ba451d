import { InputError } from '@sluice/api';
import { BadCell, type CellReader, type Dialect } from './cells.ts';
import type { Column } from './columns.ts';

const LONGEST_CELL = 1000;
const NOTHING = /^(-|none|n\/?a|nan|\(?null\)?)$/i;
/** What stands for a time or a duration that there is not. */
const NO_TIME = /^(unknown|nat|invalid|unlimited|infinite|partition_limit)$/i;
const TIMED = new Set<string>(['submit', 'eligible', 'start', 'end', 'runtime', 'limit']);

/** A namespace or a queue may well be called `na`. */
const NAMED = new Set<string>(['namespace', 'queue', 'partition', 'account']);

function isNothing(text: string, role: string): boolean {
  return NAMED.has(role) ? text === '-' : NOTHING.test(text) || (TIMED.has(role) && NO_TIME.test(text));
}

/** A column of nodes may list their names, and one called `eligible` may say yes or no. */
const adviceOn = (column: Column): string =>
  column.role === 'nodes' || column.role === 'eligible'
    ? `. If the column holds something else, add ${columnFlag('ignore', column)}`
    : '';

/** One row of a table. Whatever is wrong with a cell becomes an error that names its file, line and column. */
export class Row {
  readonly cells: readonly string[];
  readonly line: number;
  readonly #source: string;
  readonly dialect: Dialect;

  constructor(cells: readonly string[], line: number, source: string, dialect: Dialect) {
    this.cells = cells;
    this.line = line;
    this.#source = source;
    this.dialect = dialect;
  }

  /** The row with `count` cells from `index` on as one. */
  joined(index: number, count: number): Row {
    const cell = this.cells.slice(index, index + count).join(this.dialect.delimiter);
    return new Row(this.cells.toSpliced(index, count, cell), this.line, this.#source, this.dialect);
  }

  text(column: Column | undefined): string {
    return (column && this.cells[column.index]) ?? '';
  }

  /** Undefined if there is no such column, or if the cell has no value. */
  read<T>(column: Column | undefined, reader: CellReader<T>): T | undefined {
    const text = this.text(column);
    if (!column || !text || isNothing(text, column.role)) return undefined;
    if (text.length > LONGEST_CELL) this.reject(column, 'is too long: a cell may have 1,000 characters');
    if (this.dialect.isSlurm && text.endsWith('+'))
      this.reject(column, 'was cut short by sacct. Run it with --parsable2, which shortens nothing');
    try {
      return reader(text, this.dialect, column.unit);
    } catch (error) {
      if (error instanceof BadCell) this.reject(column, error.message + adviceOn(column));
      throw error;
    }
  }

  reject(column: Column, problem: string): never {
    const text = JSON.stringify(this.text(column).slice(0, 40));
    this.fail(`column ${column.index + 1} (${column.heading}): ${text} ${problem}`);
  }

  fail(problem: string): never {
    throw new InputError(`${this.#source}:${this.line}: ${problem}`);
  }
}

/** `--column KNOWN=HEADING`, ready to be pasted into a shell. */
export function columnFlag(known: string, { heading }: Column): string {
  const value = `${known}=${heading}`;
  return `--column ${/^[\w=./-]+$/.test(value) ? value : `'${value.replaceAll("'", String.raw`'\''`)}'`}`;
}
