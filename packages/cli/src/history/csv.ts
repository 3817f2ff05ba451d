import { preemptorText, type Grouping, type Run, type UsageRow } from '@sluice/history';
import { stringify } from 'csv-stringify/sync';
import { sanitize } from '../terminal/text.ts';

type Cell = string | number | undefined;

/** Text that a spreadsheet would take for a formula stays text, also where it splits cells at semicolons. */
export function csvOf(rows: readonly (readonly Cell[])[]): string {
  const safe = (text: string): string => sanitize(text).replaceAll(/(?<=^|;)[ "]*[=+\-@＝＋－＠]/g, "'$&");
  return stringify([...rows], { cast: { string: safe }, quoted_match: ';' });
}

const pairsOf = (pairs: readonly [string, string][]): string =>
  pairs.map(([name, value]) => `${name}=${value}`).join(' ');

/** The headings are those that `simulate` knows. */
export const RUN_COLUMNS: Readonly<Record<string, (run: Run) => Cell>> = {
  job: ({ job }) => job,
  namespace: ({ namespace }) => namespace,
  user: ({ user }) => user,
  queue: ({ localQueue }) => localQueue,
  cluster_queue: ({ clusterQueue }) => clusterQueue,
  priority: ({ priority }) => priority,
  state: ({ state }) => state,
  submit: ({ submitted }) => submitted,
  start: ({ admitted }) => admitted,
  end: ({ released }) => released,
  runtime: ({ seconds }) => seconds,
  timelimit: ({ timeLimitSeconds }) => timeLimitSeconds,
  pods: ({ pods }) => pods,
  // No Pod requests `pods`.
  total_resources: ({ resources }) => pairsOf(Object.entries(resources).filter(([name]) => name !== 'pods')),
  flavors: ({ flavors }) => flavors.join(' '),
  borrowed: ({ borrowed }) => borrowed?.toString(),
  estimated: ({ estimated }) => estimated.toString(),
  reason: ({ reason }) => reason,
  preempted_by: preemptorText,
  labels: ({ labels }) => pairsOf(Object.entries(labels)),
  workload_uid: ({ workloadUid }) => workloadUid,
};

const isInBytes = (resource: string): boolean => /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);

/** Bytes are shown in GiB. */
export const usageHeadings = (by: readonly Grouping[], resources: readonly string[]): string[] => [
  ...by,
  ...resources.map((resource) => `${resource} ${isInBytes(resource) ? 'GiB-hours' : 'hours'}`),
];

export const hoursIn = ({ hours }: UsageRow, resource: string): number =>
  (Object.hasOwn(hours, resource) ? (hours[resource] ?? 0) : 0) / (isInBytes(resource) ? 2 ** 30 : 1);
