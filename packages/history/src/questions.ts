// What the history is asked, and what it answers. Answers are plain JSON, with times as Kubernetes writes them.
import type { Preemptor, RunRecord, RunState } from './record.ts';

/** Times are in seconds since the epoch. A run counts if it held quota at some time from `since` and before `until`. */
export interface Filter {
  /** Without this, all. */
  readonly namespaces?: readonly string[];
  readonly user?: string;
  /** A ClusterQueue or, if none of that name has runs, a LocalQueue. */
  readonly queue?: string;
  readonly since?: number;
  readonly until?: number;
}

interface Paging {
  readonly limit: number;
  /** From the page before. */
  readonly continue?: string;
}

export interface RunsQuestion extends Filter, Paging {
  readonly state?: RunState;
  readonly job?: string;
  readonly workload?: string;
  /** Preemptors are named only in these namespaces. Without this, in all. */
  readonly readable?: readonly string[];
}

export const GROUPINGS = ['user', 'queue', 'namespace', 'flavor', 'day'] as const;
export type Grouping = (typeof GROUPINGS)[number] | `label:${string}`;

export const isGrouping = (text: string): text is Grouping =>
  /^label:[\w./-]{1,317}$/.test(text) || GROUPINGS.some((name) => name === text);

export interface UsageQuestion extends Filter, Paging {
  readonly by: readonly Grouping[];
}

/** By resource, in cores, bytes or units, times hours. */
export type Hours = Record<string, number>;

type Converted = 'charges' | 'changes' | 'submitted' | 'admitted' | 'released' | 'preemptedBy' | 'isResumed';

export interface Run extends Omit<RunRecord, Converted> {
  /** The quantities that it was given, for all its Pods together. */
  readonly resources: Readonly<Record<string, string>>;
  readonly flavors: readonly string[];
  readonly submitted: string;
  readonly admitted: string;
  readonly released?: string;
  /** For how long it has held quota. */
  readonly seconds: number;
  readonly hours: Hours;
  /** Absent if the reader may not list the preemptor's namespace. */
  readonly preemptedBy?: Preemptor;
}

/**
 * A span for which the history may be wrong: a run that began and ended in it may be missing, and an end in it may be estimated.
 * Without `since` it is the time before the history begins. Without `until`, nothing has been recorded since.
 */
export interface Gap {
  readonly since?: string;
  readonly until?: string;
}

export interface Page {
  /** Those of the whole period, if it has any. Only the first page has them. */
  readonly gaps?: readonly Gap[];
  readonly continue?: string;
}

/** The last admitted come first. */
export interface RunsPage extends Page {
  readonly runs: readonly Run[];
}

export type UsageRow = { readonly [Name in Grouping]?: string } & { readonly hours: Hours };

/** In the order of the groupings' values. */
export interface UsagePage extends Page {
  readonly rows: readonly UsageRow[];
  /** Those of all pages. */
  readonly resources: readonly string[];
}

/** Who preempted a run, in words. */
export function preemptorText({ namespace, state, preemptedBy }: Run): string | undefined {
  if (!preemptedBy) return state === 'Preempted' ? 'a job of another namespace' : undefined;
  const { job = `workload/${preemptedBy.workload}` } = preemptedBy;
  return preemptedBy.namespace === namespace ? job : `${job} in ${preemptedBy.namespace}`;
}

const GAPS_NAMED = 3;

/** What a reader must know of an answer's gaps, in sentences. */
export function gapsText(gaps: readonly Gap[] = []): string | undefined {
  const spans = gaps.flatMap(({ since, until }) => (since && until ? `from ${since} to ${until}` : []));
  const named = spans.slice(-GAPS_NAMED).join(', and ') + (spans.length > GAPS_NAMED ? ', and at earlier times' : '');
  const [before, after] = [gaps.find(({ since }) => !since), gaps.find(({ until }) => !until)];
  const sentences = [
    before && `The history begins at ${before.until}, so earlier runs and their hours may be missing.`,
    named && `The history has a gap ${named}. Runs and hours of that time may be missing or estimated.`,
    after &&
      `Nothing has been recorded since ${after.since}. Later runs are missing, and some that count as running may have ended.`,
  ];
  return sentences.filter(Boolean).join(' ') || undefined;
}
