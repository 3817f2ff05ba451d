import { defined } from '@sluice/api';
import type { RunStats, Summary } from '../replay/summary.ts';
import type { ColumnUse } from '../trace/trace.ts';
import { formatNumber, formatPercent, formatWait, mainResource } from './format.ts';

export interface Table {
  /** The resource for which utilisation and lost work are given. */
  readonly resource: string;
  readonly header: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

const WAIT_COLUMNS = ['Mean wait', 'Median', 'p95', 'Worst'];
const COLUMNS = ['Jobs', ...WAIT_COLUMNS, 'Utilisation', 'Preemptions', 'Lost hours', 'Timed out'];

/** A row for the whole cluster and, if there are several, for each ClusterQueue. Configurations stand side by side. */
export function tableOf(summaries: ReadonlyMap<string, Summary>): Table {
  const all = [...summaries.values()];
  const resource = mainResource(defined(all[0], 'A table needs a replay').utilisation);
  const names = [...new Set(all.flatMap(({ queues }) => Object.keys(queues)))];
  const labelled = (cell: string): string[] => (summaries.size > 1 ? [cell] : []);
  const rowsOf = (name: string, pick: (summary: Summary) => RunStats | undefined): string[][] =>
    [...summaries].flatMap(([label, summary]) => {
      const figures = pick(summary);
      return figures ? [[name, ...labelled(label), ...cellsOf(figures, resource)]] : [];
    });
  const ofQueues = names.flatMap((name) =>
    rowsOf(name, ({ queues }) => (Object.hasOwn(queues, name) ? queues[name] : undefined)),
  );
  const header = ['ClusterQueue', ...labelled('Configuration'), ...COLUMNS];
  const total = (name = '(all)'): string[][] => rowsOf(name, (summary) => summary);
  return { resource, header, rows: names.length > 1 ? [...ofQueues, ...total()] : total(names[0]) };
}

function cellsOf(
  { jobs, waitSeconds, utilisation, preemptions, lostWorkHours, timedOut }: RunStats,
  resource: string,
): string[] {
  const { mean, median, p95, worst } = waitSeconds;
  const used = utilisation[resource];
  return [
    formatNumber(jobs),
    ...[mean, median, p95, worst].map((seconds) => (jobs > 0 ? formatWait(seconds) : '-')),
    used === undefined ? '-' : formatPercent(used),
    ...[preemptions, lostWorkHours[resource] ?? 0, timedOut].map(formatNumber),
  ];
}

/** A line for each cause for which jobs were left out. */
function leftOutLines(summaries: ReadonlyMap<string, Summary>): string[] {
  return [...summaries].flatMap(([label, { leftOut }]) =>
    Object.entries(leftOut).map(
      ([cause, jobs]) => `${formatNumber(jobs)} left out${summaries.size > 1 ? ` of ${label}` : ''}: ${cause}`,
    ),
  );
}

/** All that a reader must know beside the figures: the jobs left out, what was assumed, and how each file was read. */
export function notesOf(summaries: ReadonlyMap<string, Summary>, columns: readonly ColumnUse[]): string[] {
  const labelled = [...summaries].flatMap(([label, { assumed }]) =>
    Object.entries(assumed).map(([assumption, jobs]) => {
      const isCommon = summaries.values().every((other) => other.assumed[assumption] === jobs);
      return `Assumed for ${formatNumber(jobs)}${isCommon ? '' : ` of ${label}`}: ${assumption}`;
    }),
  );
  return [...leftOutLines(summaries), ...new Set(labelled), ...columnLines(columns)];
}

export function columnLines(columns: readonly ColumnUse[]): string[] {
  return columns.flatMap(({ source, read, notRead }) => [
    `Read from ${source}: ${read.map(({ heading, as }) => (heading === as ? as : `${heading} as ${as}`)).join('; ')}`,
    ...(notRead.length > 0 ? [`Not read from ${source}: ${notRead.join('; ')}`] : []),
  ]);
}
