// Decides from a table's header which column is read as what.
import { InputError } from '@sluice/api';
import { isFor, meaningOf, simplified, TIMES } from './headings.ts';
import type { Meaning, Rename, RequestMeaning, Role } from './headings.ts';
import type { ColumnUse } from './trace.ts';

interface Place {
  readonly index: number;
  readonly heading: string;
}

export type Column = Place & Meaning;
export type RequestColumn = Place & RequestMeaning;

export interface Columns {
  readonly headings: readonly string[];
  /** Every column that is read, from left to right. */
  readonly all: readonly Column[];
  readonly roles: Readonly<Partial<Record<Role, Column>>>;
  readonly requests: readonly RequestColumn[];
  /** Whether `sacct` wrote the table. It is `maybe` if that has its headings for only the run time or only the size. */
  readonly isSlurm: boolean | 'maybe';
}

export const SLURM_SIZES = ['allocTres', 'allocGres', 'allocCpus', 'reqTres', 'reqGres', 'reqCpus', 'reqMem'] as const;

/** Headings as messages list them. */
const listOf = (headings: readonly string[]): string => headings.filter(Boolean).join(', ').slice(0, 500);

function meaningsOf(heading: string, renames: readonly Rename[]): Meaning[] {
  const own = renames.filter((rename) => isFor(rename, heading));
  if (own.length === 0) return [meaningOf(heading) ?? []].flat();
  return own.flatMap(({ meaning }) => {
    if (!meaning) return [];
    const isOfPod = meaning.role === 'request' && meaning.of === 'usuallyPod';
    return { ...meaning, ...(isOfPod && { of: 'pod' as const }), rank: -1 };
  });
}

/** A header has the column of arrivals and another known one. A line with known headings but no arrivals is `partial`. */
export function likenessOf(cells: readonly string[], renames: readonly Rename[]): 'header' | 'partial' | 'none' {
  const meanings = cells.flatMap((cell) => meaningsOf(cell.replaceAll('"', '').trim(), renames));
  const hasArrival = meanings.some(({ role }) => role === 'submit' || role === 'eligible');
  if (meanings.length < 2) return meanings.length === 1 && cells.length > 2 ? 'partial' : 'none';
  return hasArrival ? 'header' : 'partial';
}

export function checkRenames(renames: readonly Rename[], headings: readonly string[], place: string): void {
  const stray = renames.find((rename) => !headings.some((heading) => isFor(rename, heading)));
  if (stray)
    throw new InputError(`${place}: --column: there is no column ${stray.heading}. There are: ${listOf(headings)}`);
}

export function columnsOf(headings: readonly string[], renames: readonly Rename[], place: string): Columns {
  checkRenames(renames, headings, place);
  const known = headings.flatMap((heading, index) =>
    meaningsOf(heading, renames).map((meaning): Column => ({ ...meaning, heading, index })),
  );
  const rivals = Map.groupBy(known, (column) => (column.role === 'request' ? column.resource : column.role));
  const hasPods = rivals.has('pods');
  const all = [...rivals.values()]
    .flatMap((columns) => {
      const [best, next] = columns.toSorted((a, b) => a.rank - b.rank);
      if (best && next && (next.rank < 0 || simplified(best.heading) === simplified(next.heading)))
        throw new InputError(
          `${place}: columns ${best.index + 1} (${best.heading}) and ${next.index + 1} (${next.heading}) hold the same thing. Remove one`,
        );
      return best ?? [];
    })
    .filter(({ role }) => !(role === 'nodes' && hasPods))
    .sort((a, b) => a.index - b.index);
  const roles: Columns['roles'] = Object.fromEntries(all.map((column) => [column.role, column]));
  const requests = all.filter((column) => column.role === 'request');

  const needs = (what: string, known: string): InputError =>
    new InputError(
      `${place}: the header needs ${what}. It has: ${listOf(headings)}. Name one with --column ${known}=HEADING`,
    );
  const hasSlurmSize = SLURM_SIZES.some((role) => roles[role]);
  if (!roles.submit && !roles.eligible) throw needs('a column submit', 'submit');
  if (!roles.runtime && !(roles.start && roles.end))
    throw needs('a column runtime, or the columns start and end', 'runtime');
  if (requests.length === 0 && !hasSlurmSize && !roles.totals)
    throw needs('a column with a size, such as cpu, gpu or AllocTRES', 'gpu');

  const hasElapsed = headings.some((heading) => /^elapsed(raw)?$/.test(simplified(heading)));
  const isSlurm = hasSlurmSize && (hasElapsed || !roles.runtime) ? true : (hasSlurmSize || hasElapsed) && 'maybe';
  return { headings, all, roles, requests, isSlurm };
}

const ROLE_NAMES: Record<Role, string> = {
  name: 'name',
  id: 'job ID',
  workload: 'the job that a run belongs to',
  submit: 'submit time',
  eligible: 'arrival',
  runtime: 'run time',
  start: 'start',
  end: 'end',
  limit: 'time limit',
  state: 'whether it had ended',
  namespace: 'namespace',
  queue: 'LocalQueue',
  user: 'user',
  partition: 'partition',
  account: 'account',
  priority: 'priority',
  pods: 'number of Pods',
  nodes: 'number of Pods',
  gpuType: 'GPU type',
  topology: 'required topology',
  preferredTopology: 'preferred topology',
  after: 'jobs that must succeed first',
  afterAny: 'jobs that must end first',
  totals: 'resources of the job',
  allocTres: 'resources of the job',
  allocGres: 'GPUs of the job',
  allocCpus: 'cpu of the job',
  reqTres: 'resources of the job, unless allocated',
  reqGres: 'GPUs of each node, unless allocated',
  reqCpus: 'cpu of the job, unless allocated',
  reqMem: 'memory, unless allocated',
};

function describe(column: Column, isSlurm: Columns['isSlurm']): string {
  const { time, suffix } = column.unit;
  if (column.role === 'request')
    return `${column.resource} of ${column.of === 'job' ? 'the job' : 'each Pod'}${suffix ? ` in ${suffix}` : ''}`;
  if (column.role === 'limit' && !time && isSlurm === true) return 'time limit, in minutes if a bare number';
  const hasUnit = time && time !== 'date' && !(time === 'seconds' && TIMES.includes(column.role));
  return ROLE_NAMES[column.role] + (hasUnit ? ` in ${time}` : '');
}

export function useOf({ headings, all: read, isSlurm }: Columns, source: string): ColumnUse {
  const indexes = new Set(read.map(({ index }) => index));
  return {
    source,
    read: read.map((column) => ({ heading: column.heading, as: describe(column, isSlurm) })),
    notRead: headings.filter((heading, index) => heading && !indexes.has(index)),
  };
}
