import { InputError } from '@sluice/api';
import { CsvError, parse } from 'csv-parse/sync';
import { columnsOf, likenessOf } from './columns.ts';
import type { Rename } from './headings.ts';
import { RowReader } from './rows.ts';
import { linesOf, type Trace } from './trace.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 50;
const LONGEST_ROW = 1_000_000;
const MAX_COLUMNS = 1000;
const RULER = /^ *-[- ]*$/;
const TOO_LONG = 'the row is longer than 1,000,000 characters';

interface Header {
  /** Counted from 1. */
  readonly line: number;
  readonly text: string;
  readonly delimiter: string;
  /** Where the header begins in the text. */
  readonly offset: number;
  /** Whether it lacks the column of arrivals. */
  readonly isPartial?: boolean;
}

/** The first line that is a header or, failing that, the first with some known headings. */
export function findHeader(text: string, renames: readonly Rename[]): Header | undefined {
  const lines = [...linesOf(text.slice(0, LONGEST_ROW)).take(MAX_TITLE_LINES + 1)];
  let partial: Header | undefined;
  for (const [index, line] of lines.slice(0, MAX_TITLE_LINES).entries()) {
    const isRuled = RULER.test(lines[index + 1]?.text ?? '');
    for (const delimiter of isRuled ? [...DELIMITERS, ' '] : DELIMITERS) {
      if (!line.text.includes(delimiter)) continue;
      const cells = line.text.split(delimiter === ' ' ? / +/ : delimiter, MAX_COLUMNS);
      const likeness = likenessOf(cells, renames);
      if (likeness === 'header') return { ...line, delimiter };
      if (likeness === 'partial') partial ??= { ...line, delimiter, isPartial: true };
    }
  }
  return partial;
}

/** A table of jobs with a header: CSV with any common separator, or what Slurm's `sacct` prints. */
export function parseCsv(text: string, source: string, renames: readonly Rename[]): Trace {
  const header = findHeader(text, renames);
  if (!header) {
    throw new InputError(
      `${source}: found no header. One of the first ${MAX_TITLE_LINES} lines must name the columns, such as name,submit,runtime,cpu. ` +
        'Say what other headings mean with --column, such as --column submit=HEADING',
    );
  }
  const { delimiter } = header;
  const lineOf = (lineInTable: number): number => header.line + lineInTable - 1;
  const fail: Fail = (line, problem) => {
    throw new InputError(`${source}:${lineOf(line)}: ${problem}`);
  };
  const readerFor = (headings: string[]): RowReader => {
    if (headings.length > MAX_COLUMNS) fail(1, 'the header has more than 1,000 columns');
    return new RowReader(columnsOf(headings, renames, `${source}:${header.line}`), delimiter, source);
  };
  let rows: RowReader | undefined;
  const take: Take = (cells, line) => {
    if (!rows) rows = readerFor(cells);
    else if (cells.some(Boolean)) rows.read(cells, lineOf(line));
  };
  const table = text.slice(header.offset);
  // sacct quotes nothing, so there a quote at the start of a job's name is part of it.
  const isUnquoted = !table.includes('"') || (delimiter === '|' && /(^|\|)JobName(\||$)/i.test(header.text));
  if (delimiter === ' ') splitAtRuler(table, take, fail);
  else if (isUnquoted) splitAt(delimiter, table, take, fail);
  else splitQuoted(delimiter, table, take, fail);
  return (rows ?? fail(1, 'the header is empty')).finish();
}

type Take = (cells: string[], line: number) => void;
type Fail = (line: number, problem: string) => never;

function splitAt(delimiter: string, table: string, take: Take, fail: Fail): void {
  for (const { text, line } of linesOf(table)) {
    if (text.length > LONGEST_ROW) fail(line, TOO_LONG);
    take(
      text.split(delimiter).map((cell) => cell.trim()),
      line,
    );
  }
}

function splitQuoted(delimiter: string, table: string, take: Take, fail: Fail): void {
  let last = 0;
  try {
    parse(table, {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      max_record_size: LONGEST_ROW,
      on_record(cells, { lines }) {
        take(
          cells.map((cell) => cell.trim()),
          (last = lines),
        );
        return undefined;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === 'CSV_MAX_RECORD_SIZE') fail(last + 1, `${TOO_LONG}, or a quote is not closed`);
    fail(
      last + 1,
      error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'a quote is not closed' : 'text follows the closing quote of a cell',
    );
  }
}

/** Plain `sacct` draws dashes under its header, and they mark the columns. */
function splitAtRuler(table: string, take: Take, fail: Fail): void {
  const [, ruler] = linesOf(table).take(2);
  const spans = Array.from(
    ruler?.text.matchAll(/-+/g) ?? [],
    ({ index, 0: { length } }) => [index, index + length] as const,
  );
  for (const { text, line } of linesOf(table)) {
    if (text.length > LONGEST_ROW) fail(line, TOO_LONG);
    if (RULER.test(text)) continue;
    if (spans.some(([, end]) => text[end]?.trim()))
      fail(line, 'the cells are not in line with the dashes under the header. Run sacct with --parsable2');
    take(
      spans.map(([start, end]) => text.slice(start, end).trim()),
      line,
    );
  }
}
