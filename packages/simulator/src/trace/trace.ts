import type { Dependency, PodSet, ResourceList } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';

/** One job of a history. Times are in whole seconds, and `arrival` counts from the epoch. */
export interface TraceJob {
  readonly name: string;
  readonly arrival: number;
  /** Infinity for a job that runs until whatever time limit it gets. */
  readonly runtime: number;
  readonly timeLimit: number | undefined;
  readonly user?: string;
  /** Jobs that are alike should share this list: it saves memory and time. */
  readonly podSets: PodSet[];
  readonly route: Route;
  /** The jobs of the same trace and namespace that it waits for, by their names. */
  readonly dependencies?: readonly Pick<Dependency, 'name' | 'mustSucceed'>[];
}

/** Where a job is sent. Many jobs share one. */
export interface Route {
  readonly namespace?: string;
  readonly queue?: string;
  /** A Slurm partition. Selects the LocalQueue of the same name, if there is one. */
  readonly partition?: string;
  /** A Slurm account. Selects the LocalQueue or the namespace of the same name, if there is one. */
  readonly account?: string;
  /** A number, or the name of a WorkloadPriorityClass. */
  readonly priority?: number | string;
  /** The job may have GPUs of any of these types, such as `a100`. */
  readonly gpuTypes?: readonly string[];
  /** The level of a Topology of which one domain must hold all its Pods. */
  readonly topology?: string;
  readonly preferredTopology?: string;
}

/** What became of the columns of one file. */
export interface ColumnUse {
  readonly source: string;
  readonly read: readonly { readonly heading: string; readonly as: string }[];
  readonly notRead: readonly string[];
}

export interface TraceOptions {
  /** Each is `KNOWN=HEADING`, and reads the column HEADING as if it had the heading KNOWN. `ignore` leaves it unread. */
  readonly columns?: readonly string[];
}

export interface Trace {
  /** In the order of the file. */
  readonly jobs: readonly TraceJob[];
  /** How many rows were skipped, by cause. */
  readonly leftOut: ReadonlyMap<string, number>;
  /** For how many jobs something had to be assumed, by assumption. */
  readonly assumed?: ReadonlyMap<string, number>;
  readonly columns?: readonly ColumnUse[];
}

export function countIn(counts: Map<string, number>, cause: string, amount = 1): void {
  counts.set(cause, (counts.get(cause) ?? 0) + amount);
}

/** Collects the jobs of a trace, and shares equal Pod sets and routes among them. */
export class TraceBuilder implements Trace {
  readonly jobs: TraceJob[] = [];
  readonly leftOut = new Map<string, number>();
  readonly assumed = new Map<string, number>();
  readonly columns: ColumnUse[] = [];
  readonly #podSets = new Map<string, PodSet[]>();
  readonly #users = new Map<string, string>();
  readonly #shared = new Map<string, unknown>();

  add(job: TraceJob, assumptions: readonly string[] = []): void {
    const { name, arrival, runtime, timeLimit, user, podSets, route, dependencies } = job;
    if (!(runtime > 0)) return countIn(this.leftOut, 'no run time');
    if (!podSets.some(({ count }) => count > 0)) return countIn(this.leftOut, 'no size');
    for (const assumption of assumptions) countIn(this.assumed, assumption);
    this.jobs.push({
      name,
      arrival: Math.floor(arrival),
      runtime: Math.ceil(runtime),
      timeLimit: timeLimit ? Math.ceil(timeLimit) : undefined,
      user: user && getOrCreate(this.#users, user, () => user),
      podSets,
      route,
      ...(dependencies?.length && { dependencies }),
    });
  }

  /** One Pod set of `count` Pods. */
  pods(count: number, requests: ResourceList): PodSet[] {
    return getOrCreate(this.#podSets, `${count} ${JSON.stringify(requests)}`, () => [
      { name: 'main', count, template: { spec: { containers: [{ name: 'main', resources: { requests } }] } } },
    ]);
  }

  shared<T>(value: T): T {
    return getOrCreate(this.#shared, JSON.stringify(value), () => value) as T;
  }
}

/** Several traces as one. */
export function joinTraces(traces: readonly Trace[]): Trace {
  const sumOf = (field: 'leftOut' | 'assumed'): Map<string, number> => {
    const counts = new Map<string, number>();
    for (const trace of traces) for (const [cause, amount] of trace[field] ?? []) countIn(counts, cause, amount);
    return counts;
  };
  return {
    jobs: traces.flatMap(({ jobs }) => jobs),
    leftOut: sumOf('leftOut'),
    assumed: sumOf('assumed'),
    columns: traces.flatMap(({ columns = [] }) => columns),
  };
}

/** Kubernetes stores counts and time limits in 32 bits. */
export const LARGEST_NUMBER = 2 ** 31 - 1;

/** Each line without its ending, with its number from 1 and its place in the text. */
export function* linesOf(whole: string): Generator<{ text: string; line: number; offset: number }> {
  const ending = /\r\n?|\n/g;
  for (let line = 1, offset = 0; offset < whole.length; line++) {
    const end = ending.exec(whole);
    yield { text: whole.slice(offset, end?.index), line, offset };
    offset = end ? ending.lastIndex : whole.length;
  }
}
