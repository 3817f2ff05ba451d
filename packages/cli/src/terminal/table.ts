import { sanitize, paint, type Style } from './text.ts';

export type Cell = string | number | boolean | undefined | { text: string; style: Style };

const GAP = 3;

/**
 * Rows in columns, as kubectl prints them, with every cell sanitized. Pass the same `widths` for each page of a
 * long list: it remembers the columns, which then only ever grow.
 */
export function alignColumns(rows: readonly (readonly Cell[])[], widths: number[] = []): string {
  const textOf = (cell: Cell): string => sanitize(typeof cell === 'object' ? cell.text : String(cell ?? ''));
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  const draw = (cell: Cell, column: number): string => {
    const text = textOf(cell);
    const padding = ' '.repeat(widths[column]! + GAP - text.length);
    return (typeof cell === 'object' && text ? paint(cell.style, text) : text) + padding;
  };
  return rows.map((row) => row.map(draw).join('').trimEnd()).join('\n');
}
