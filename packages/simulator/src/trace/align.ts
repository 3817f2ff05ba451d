// Matches a row's cells to the header. `sacct` quotes nothing, so a cell that has the separator in it arrives in pieces.
import { InputError } from '@sluice/api';
import { spanOf } from './cells.ts';
import type { Columns } from './columns.ts';
import { simplified } from './headings.ts';
import type { Row } from './row.ts';
import { SizeReader } from './sizes.ts';
import { timeOf } from './times.ts';
import { TraceBuilder } from './trace.ts';

/** By separator, the fields of `sacct` that can have it in them. */
const MAY_HAVE: Partial<Record<string, RegExp>> = {
  '|': /^(name|jobname|(admin|system)?comment|constraints|extra|licenses|submitline|workdir|std(in|out|err)|wckey)$/,
  ',': /^(alloc|req)[gt]res$/,
};

/** The row with a cell for each heading, or an error if that cannot be had in just one way. */
export function aligned(row: Row, columns: Columns): Row {
  const { cells } = row;
  const { headings, all, isSlurm } = columns;
  const surplus = cells.length - headings.length;
  if (surplus <= 0) {
    // A separator at the end of the header calls for no cell.
    const width = headings.findLastIndex(Boolean) + 1;
    return cells.length < width
      ? row.fail(`a cell is missing: the row has ${cells.length}, and the header ${width}`)
      : row;
  }
  const isPadded = !cells.slice(headings.length).some(Boolean);
  const maySplit = isSlurm ? MAY_HAVE[row.dialect.delimiter] : undefined;
  if (isPadded && (!maySplit || makesSense(row, columns))) return row;

  const joins = headings.flatMap((heading, index) =>
    maySplit?.test(simplified(heading)) ? row.joined(index, surplus + 1) : [],
  );
  const [first, ...others] = joins.length > 1 ? joins.filter((each) => makesSense(each, columns)) : joins;
  const agrees = (other: Row): boolean =>
    all.every((column) => column.role === 'name' || other.text(column) === first?.text(column));
  if (first && others.every(agrees)) return first;
  if (isPadded && !first) return row;
  const advice = isSlurm ? ". If a cell has the separator in it, run sacct with --parsable2 --delimiter ';'" : '';
  return row.fail(`the row has ${cells.length} columns, and the header ${headings.length}${advice}`);
}

function makesSense(row: Row, columns: Columns): boolean {
  const { submit, eligible, runtime, end, limit } = columns.roles;
  try {
    for (const column of [runtime, limit]) row.read(column, spanOf);
    row.read(end, timeOf);
    new SizeReader(columns, new TraceBuilder()).read(row);
    return row.read(submit ?? eligible, timeOf) !== undefined;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}
