import { startPostgres } from '@sluice/sandbox';
import type { Benchmark } from '../measure.ts';
import { backlog } from './backlog.ts';
import { churn } from './churn.ts';
import { contended, FAIR_SHARING } from './contended.ts';
import { kueueIn, recordingSluice, sluice, type ManagerUnderTest } from './managers.ts';
import { Harness, type Figures } from './harness.ts';
import { questions } from './questions.ts';
import { drain, floor, jobs, latency, restart, topology, type Shape } from './shapes.ts';

export interface LoadOptions {
  /** A checkout of Kueue, to run beside Sluice. */
  readonly kueue: string | undefined;
  /** A database to record in. Sluice then runs beside itself without one. */
  readonly history: 'sqlite' | 'postgres' | undefined;
  readonly scale: number;
  readonly runs: number;
}

const LOADS: [name: string, about: string, Shape, settings?: object][] = [
  ['load-floor', 'the API server alone stores 5,000 admissions', floor],
  ['load-deep', '5,000 Workloads are released in one queue', drain(1)],
  ['load-wide', '5,000 Workloads are released in 1,000 queues', drain(1000)],
  ['load-jobs', '2,000 Jobs, from creation to start', jobs],
  ['load-churn', '3,000 Workloads borrow, preempt and finish in 30 queues', churn],
  ['load-topology', '1,000 gangs are placed on 5,000 nodes', topology],
  ['load-contended', '20 owners take quota back in a full Cohort of 100 queues', contended, FAIR_SHARING],
  ['load-latency', '20 small Jobs start behind 5,000 Workloads that cannot fit', latency],
  ['load-restart', 'from a SIGKILL to the next admission, over 10,000 waiting Workloads', restart],
  ['backlog-waiting', 'a restart over 100,000 waiting Workloads with Pod templates of 4 KB', backlog('waiting')],
  ['backlog-finished', 'a restart over 100,000 finished ones', backlog('finished')],
  ['questions', 'explain and status over 50,000 Workloads, in 100 queues of 10 cohorts', questions(10)],
  ['one-cohort-questions', 'the same, with all 100 queues in one cohort', questions(1)],
];

const shown = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 }).padStart(8);

function medianOf(runs: readonly Figures[], label: string): number {
  return runs.map((figures) => figures[label]!).toSorted((a, b) => a - b)[runs.length >> 1]!;
}

async function runOnce(shape: Shape, underTest: ManagerUnderTest, scale: number): Promise<Figures> {
  await using harness = await Harness.start(underTest);
  return await shape(harness, (count) => Math.max(1, Math.round(count * scale)));
}

async function compare(
  shape: Shape,
  { kueue, history, scale, runs }: LoadOptions,
  settings?: object,
): Promise<Record<string, string>> {
  const [ours, theirs]: [Figures[], Figures[]] = [[], []];
  const rival = kueue ? 'Kueue' : history && 'not recording';
  // The managers take turns to go first, so that a slow period of the machine affects both.
  while (ours.length < runs) {
    await using postgres = history === 'postgres' ? await startPostgres() : undefined;
    const [one, other] = [history ? recordingSluice(postgres?.url) : sluice, kueue ? kueueIn(kueue) : sluice];
    const turns = [[ours, one] as const, ...(rival ? [[theirs, other] as const] : [])];
    for (const [figures, manager] of ours.length % 2 === 0 ? turns : turns.reverse())
      figures.push(await runOnce(shape, (sandbox) => manager(sandbox, settings), scale));
  }
  const lineOf = (label: string): string => {
    const [one, other] = [medianOf(ours, label), medianOf(theirs, label)];
    return rival ? `${shown(one)}   ${rival} ${shown(other)}   ratio ${shown(one / other)}` : shown(one);
  };
  return Object.fromEntries(Object.keys(ours[0]!).map((label) => [label, lineOf(label)]));
}

/** Whole managers on a real control plane. */
export const loadBenchmarks = (options: LoadOptions): Benchmark[] =>
  LOADS.map(([name, about, shape, settings]) => ({
    name,
    about,
    onRequest: true,
    run: () => compare(shape, options, settings),
  }));
