import { defined, InputError } from '@sluice/api';
import { CsvError, parse } from 'csv-parse/sync';
import { columnsOf, isHeader } from './columns.ts';
import { RowReader } from './rows.ts';
import { TraceBuilder, type Trace } from './trace.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 50;
const LONGEST_ROW = 1_000_000;

interface Header {
  /** Counted from 1. */
  readonly line: number;
  readonly delimiter: string;
  /** Where the header begins in the text. */
  readonly offset: number;
}

export function findHeader(text: string): Header | undefined {
  let line = 0;
  for (const match of text
    .slice(0, LONGEST_ROW)
    .matchAll(/[^\r\n]*(?:\r\n?|\n|$)/g)
    .take(MAX_TITLE_LINES)) {
    line++;
    const delimiter = [...DELIMITERS, ' '].find((each) => match[0].includes(each) && isHeader(match[0].split(each)));
    const isRuled =
      /^[- ]+$/m.exec(text.slice(match.index + match[0].length, match.index + 3 * match[0].length + 10))?.index === 0;
    if (delimiter && (delimiter !== ' ' || isRuled)) return { line, delimiter, offset: match.index };
  }
  return undefined;
}

/** A table of jobs with a header: CSV with any common separator, or what Slurm's `sacct` prints. */
export function parseCsv(text: string, source: string): Trace {
  const header = findHeader(text);
  if (!header) {
    throw new InputError(
      `${source}: found no header. One of the first lines must name the columns, such as name,submit,runtime,cpu`,
    );
  }
  const trace = new TraceBuilder();
  let rows: RowReader | undefined;
  const take = (cells: string[], lineInTable: number): void => {
    const line = header.line + lineInTable - 1;
    if (!rows) rows = new RowReader(columnsOf(cells, `${source}:${line}`), header.delimiter, source, trace);
    else if (cells.some(Boolean)) rows.read(cells, line);
  };
  const table = text.slice(header.offset);
  try {
    if (header.delimiter === ' ') splitAtRuler(table, take);
    else splitAt(header.delimiter, table, take);
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause = error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'a quote is not closed' : error.message;
    throw new InputError(`${source}:${header.line + Number(error.lines) - 1}: ${cause}`);
  }
  rows?.finish();
  return trace;
}

type Take = (cells: string[], line: number) => void;

function splitAt(delimiter: string, table: string, take: Take): void {
  parse(table, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    trim: true,
    max_record_size: LONGEST_ROW,
    on_record(cells, { lines }) {
      take(cells, lines);
      return undefined;
    },
  });
}

/** Plain `sacct` draws dashes under its header, and they mark the columns. */
function splitAtRuler(table: string, take: Take): void {
  const lines = table.split(/\r\n?|\n/);
  const ruler = [...defined(lines[1], 'A table that is split at its ruler has none').matchAll(/-+/g)];
  const cellsOf = (line: string): string[] =>
    ruler.map(({ index, 0: { length } }) => line.slice(index, index + length).trim());
  for (const [index, line] of lines.entries()) if (index !== 1) take(cellsOf(line), index + 1);
}
