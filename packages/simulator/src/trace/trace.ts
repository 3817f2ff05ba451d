import type { PodSet, ResourceList } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';

/** One job of a history. Times are in whole seconds, and `arrival` counts from the epoch. */
export interface TraceJob {
  readonly name: string;
  readonly arrival: number;
  readonly runtime: number;
  readonly timeLimit: number | undefined;
  /** Jobs that are alike should share this list: it saves memory and time. */
  readonly podSets: PodSet[];
  readonly route: Route;
}

/** Where a job is sent. Many jobs share one. */
export interface Route {
  readonly namespace?: string;
  readonly queue?: string;
  /** A Slurm partition. Selects the LocalQueue of the same name, if there is one. */
  readonly partition?: string;
  /** A number, or the name of a WorkloadPriorityClass. */
  readonly priority?: number | string;
}

export interface Trace {
  /** In the order of the file. */
  readonly jobs: readonly TraceJob[];
  /** How many rows were skipped, by cause. */
  readonly leftOut: ReadonlyMap<string, number>;
}

export function countIn(counts: Map<string, number>, cause: string, amount = 1): void {
  counts.set(cause, (counts.get(cause) ?? 0) + amount);
}

/** Collects the jobs of a trace, and shares equal Pod sets and routes among them. */
export class TraceBuilder implements Trace {
  readonly jobs: TraceJob[] = [];
  readonly leftOut = new Map<string, number>();
  readonly #podSets = new Map<string, PodSet[]>();
  readonly #shared = new Map<string, unknown>();

  add(job: TraceJob): void {
    const { name, arrival, runtime, timeLimit, podSets, route } = job;
    if (!(runtime > 0)) return countIn(this.leftOut, 'no run time');
    if (!podSets.some(({ count }) => count > 0)) return countIn(this.leftOut, 'no size');
    this.jobs.push({
      name,
      arrival: Math.floor(arrival),
      runtime: Math.ceil(runtime),
      timeLimit: timeLimit ? Math.ceil(timeLimit) : undefined,
      podSets,
      route,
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
  const leftOut = new Map<string, number>();
  for (const trace of traces) for (const [cause, amount] of trace.leftOut) countIn(leftOut, cause, amount);
  return { jobs: traces.flatMap(({ jobs }) => jobs), leftOut };
}

/** Kubernetes stores counts and time limits in 32 bits. */
export const LARGEST_NUMBER = 2 ** 31 - 1;
