import { stringify } from 'csv-stringify/sync';
import type { TraceJob } from '../trace/trace.ts';
import type { Replay, Run } from './replay.ts';
import type { Units } from './cluster.ts';

export interface WaitStats {
  readonly mean: number;
  readonly median: number;
  readonly p95: number;
  readonly worst: number;
}

export interface RunStats {
  /** How many jobs ran. */
  readonly jobs: number;
  /** All the time that a job spent waiting, also after a preemption. */
  readonly waitSeconds: WaitStats;
  /** The share of the nominal quota that was used, from the first arrival to the last end. A queue that borrows can pass 1. */
  readonly utilisation: Units;
  readonly preemptions: number;
  /** The resource-hours of runs that were preempted. */
  readonly lostWorkHours: Units;
  /** How many jobs reached their time limit. */
  readonly timedOut: number;
}

export interface Summary extends RunStats {
  readonly spanSeconds: number;
  readonly leftOut: Readonly<Record<string, number>>;
  /** For how many jobs something had to be assumed, by assumption. */
  readonly assumed: Readonly<Record<string, number>>;
  /** By ClusterQueue. */
  readonly queues: Readonly<Record<string, RunStats>>;
}

export function spanOf(runs: readonly Run[]): { from: number; to: number } {
  const from = runs.reduce((first, { queuedAt }) => Math.min(first, queuedAt), runs[0]?.queuedAt ?? 0);
  return { from, to: runs.reduce((last, { end }) => Math.max(last, end), from) };
}

export function summarize({ runs, leftOut, assumed, capacity, capacityByQueue }: Replay): Summary {
  const { from, to } = spanOf(runs);
  const byQueue = Map.groupBy(runs, ({ clusterQueue }) => clusterQueue);
  const queues = [...capacityByQueue]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, own]) => [name, statsOf(byQueue.get(name) ?? [], own, to - from)] as const);
  return {
    ...statsOf(runs, capacity, to - from),
    spanSeconds: to - from,
    leftOut: Object.fromEntries(leftOut),
    assumed: Object.fromEntries(assumed),
    queues: Object.fromEntries(queues),
  };
}

/** The wait of each job that ran, in rising order. */
export function sortedWaits(runs: readonly Run[]): Float64Array {
  const unfinished = new Map<TraceJob, number>();
  const waits: number[] = [];
  for (const { job, queuedAt, start, outcome } of runs) {
    const wait = (unfinished.get(job) ?? 0) + start - queuedAt;
    if (outcome === 'preempted') unfinished.set(job, wait);
    else waits.push(wait);
  }
  return Float64Array.from(waits).sort();
}

export function waitsOf(runs: readonly Run[]): WaitStats & { readonly jobs: number } {
  const waits = sortedWaits(runs);
  const { length } = waits;
  const at = (index: number): number => waits[index] ?? 0;
  return {
    jobs: length,
    mean: length && waits.reduce((a, b) => a + b) / length,
    median: (at((length - 1) >> 1) + at(length >> 1)) / 2,
    p95: at(Math.ceil(length * 0.95) - 1),
    worst: at(length - 1),
  };
}

function statsOf(runs: readonly Run[], capacity: Units, span: number): RunStats {
  const preempted = runs.filter(({ outcome }) => outcome === 'preempted');
  const secondsOf = (some: readonly Run[], resource: string): number =>
    some.reduce((total, { start, end, usage }) => total + (end - start) * (usage[resource] ?? 0), 0);
  const resources = Object.entries(capacity);
  const { jobs, ...waitSeconds } = waitsOf(runs);
  return {
    jobs,
    waitSeconds,
    utilisation: Object.fromEntries(
      resources.flatMap(([name, quota]) => (quota > 0 ? [[name, span && secondsOf(runs, name) / (quota * span)]] : [])),
    ),
    preemptions: preempted.length,
    lostWorkHours: Object.fromEntries(resources.map(([name]) => [name, secondsOf(preempted, name) / 3600])),
    timedOut: runs.filter(({ outcome }) => outcome === 'timedOut').length,
  };
}

const ROWS_PER_CHUNK = 10_000;

/** Every run as a row of CSV, in chunks. A name that a spreadsheet would take for a formula stays text. */
export function* runsAsCsv(replays: ReadonlyMap<string, Replay>): Generator<string> {
  yield stringify([['configuration', 'job', 'clusterQueue', 'queuedAt', 'start', 'end', 'waitSeconds', 'outcome']]);
  for (const [label, { runs }] of replays) {
    for (let index = 0; index < runs.length; index += ROWS_PER_CHUNK) {
      const rows = runs.slice(index, index + ROWS_PER_CHUNK).map((run) => {
        const { job, clusterQueue, queuedAt, start, end, outcome } = run;
        return [label, job.name, clusterQueue, queuedAt, start, end, start - queuedAt, outcome];
      });
      yield stringify(rows, { escape_formulas: true });
    }
  }
}
