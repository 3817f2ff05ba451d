import { useVirtualizer } from '@tanstack/react-virtual';
import { useCallback, useDeferredValue, useMemo, useRef, type ReactNode } from 'react';
import type { Named } from '../../src/protocol.ts';
import { defined } from '../defined.ts';
import { formatCount, keyOf } from '../format.ts';
import { useParameter } from '../hooks.ts';
import { Choice, Note, Search } from './layout.tsx';

export interface Column<Row> {
  readonly title: string;
  /** Used for sorting and searching, and displayed unless `show` is set. */
  value(row: Row): string | number | undefined;
  show?(row: Row): ReactNode;
  /** Sorts in place of `value`. */
  compare?(this: void, a: Row, b: Row): number;
  readonly width?: string;
  /** For long text, which gets a line of its own below the other cells. */
  readonly isBelow?: boolean;
  readonly isNumeric?: boolean;
  readonly isFilter?: boolean;
}

interface Props<Row> {
  readonly label: string;
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
}

type Sorting = { sort?: string; onSort?: (sort: string) => void };

const USUAL_ROW_HEIGHT = 58;
const collator = new Intl.Collator('en', { numeric: true });
const parameterOf = ({ title }: { title: string }): string => title.toLowerCase().replaceAll(' ', '-');

const cellOf = <Row,>(column: Column<Row>, row: Row): ReactNode => (column.show ? column.show(row) : column.value(row));

/** A table that draws only the rows in view. */
export function Grid<Row extends Named>({ label, columns: all, rows, sort, onSort }: Props<Row> & Sorting): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => frame.current,
    getItemKey: useCallback((index: number) => keyOf(defined(rows[index], 'A row is out of range')), [rows]),
    estimateSize: () => USUAL_ROW_HEIGHT,
    overscan: 8,
  });
  const items = virtualizer.getVirtualItems();
  const first = items[0]?.index ?? 0;
  const [columns, below] = [all.filter(({ isBelow }) => !isBelow), all.find(({ isBelow }) => isBelow)];
  const gap = (height: number): ReactNode =>
    height > 0 && (
      <tbody aria-hidden="true">
        <tr style={{ height }} />
      </tbody>
    );
  return (
    <div className="grid" ref={frame} role="region" aria-label={label} tabIndex={0}>
      <table aria-rowcount={-1}>
        <thead>
          <tr>
            {columns.map((column) => {
              const name = parameterOf(column);
              const order = sort === name ? 'ascending' : sort === `-${name}` ? 'descending' : undefined;
              const arrow = <span aria-hidden="true">{order && (order === 'ascending' ? ' ↑' : ' ↓')}</span>;
              return (
                <th
                  key={name}
                  scope="col"
                  aria-sort={order}
                  className={column.isNumeric ? 'number' : undefined}
                  style={{ width: column.width }}
                >
                  {onSort ? (
                    <button onClick={() => onSort(sort === name ? `-${name}` : name)}>
                      {column.title}
                      {arrow}
                    </button>
                  ) : (
                    column.title
                  )}
                </th>
              );
            })}
          </tr>
        </thead>
        {gap(items[0]?.start ?? 0)}
        {rows.slice(first, first + items.length).map((row, index) => (
          <tbody key={keyOf(row)} data-index={first + index} ref={virtualizer.measureElement}>
            <tr>
              {columns.map((column) => (
                <td key={column.title} className={column.isNumeric ? 'number' : undefined} data-title={column.title}>
                  {cellOf(column, row)}
                </td>
              ))}
            </tr>
            {below?.value(row) && (
              <tr>
                <td className="below muted" colSpan={columns.length}>
                  {cellOf(below, row)}
                </td>
              </tr>
            )}
          </tbody>
        ))}
        {gap(virtualizer.getTotalSize() - (items.at(-1)?.end ?? 0))}
      </table>
    </div>
  );
}

function sorted<Row>(rows: readonly Row[], column: Column<Row> | undefined, sign: number): readonly Row[] {
  if (!column) return rows;
  const { compare } = column;
  if (compare) return rows.toSorted((a, b) => sign * compare(a, b));
  const pairs = rows.map((row) => ({ row, value: column.value(row) ?? '' }));
  pairs.sort(
    ({ value: a }, { value: b }) =>
      sign * (typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(`${a}`, `${b}`)),
  );
  return pairs.map(({ row }) => row);
}

/** A grid with search, filters and sorting, all kept in the URL. */
export function List<Row extends Named>({
  label,
  columns,
  order,
  ...props
}: Props<Row> & { order: string }): ReactNode {
  const rows = useDeferredValue(props.rows);
  const [search, setSearch] = useParameter('search');
  const [sort, setSort] = useParameter('sort', order);
  const query = useDeferredValue(location.search);
  const shown = useMemo(() => {
    const parameters = new URLSearchParams(query);
    const words = (parameters.get('search') ?? '').toLowerCase().split(/\s+/).filter(Boolean);
    const filters = columns.filter((column) => column.isFilter && parameters.get(parameterOf(column)));
    const textOf = (row: Row): string =>
      [row.name, ...columns.map((column) => (column.isNumeric ? '' : column.value(row)))].join(' ').toLowerCase();
    const matching = rows.filter(
      (row) =>
        filters.every((column) => column.value(row) === parameters.get(parameterOf(column))) &&
        words.every((word) => textOf(row).includes(word)),
    );
    const sortColumn = columns.find((column) => parameterOf(column) === sort.replace(/^-/, ''));
    return sorted(matching, sortColumn, sort.startsWith('-') ? -1 : 1);
  }, [rows, columns, query, sort]);

  return (
    <>
      <div className="controls">
        <Search value={search} onChange={setSearch} />
        {columns.map((column) => column.isFilter && <Filter key={column.title} column={column} rows={rows} />)}
        <span className="muted">
          {formatCount(shown.length)} of {formatCount(rows.length)}
        </span>
      </div>
      {shown.length > 0 ? (
        <Grid label={label} columns={columns} rows={shown} sort={sort} onSort={setSort} />
      ) : (
        <Note>{rows.length > 0 ? 'Nothing matches.' : `There are no ${label}.`}</Note>
      )}
    </>
  );
}

function Filter<Row>({ column, rows }: { column: Column<Row>; rows: readonly Row[] }): ReactNode {
  const [value, setValue] = useParameter(parameterOf(column));
  const options = useMemo(
    () => [...new Set(rows.map((row) => `${column.value(row) ?? ''}`))].sort(collator.compare),
    [column, rows],
  );
  return <Choice label={column.title} value={value} options={options} all="All" onChange={setValue} />;
}
