// Advances a model's clock, with every Workload running to its time limit, until one starts.
import { isTrue, keyOf, timestamp, type Workload } from '@sluice/api';
import { hasTopologyAssignment, Heap } from '@sluice/core/internal';
import type { Model } from '../model/model.ts';
import type { Explanation } from './explanation.ts';
import { awaitedBy, endOfRun, longestRunOf } from './from-status.ts';
import type { Names } from './names.ts';
import { causeOfStart, type LastStep } from './start-cause.ts';
import { awaitsChecks, awaitingChecks, raceForNodes, unreadyPods, whyUnknown } from './unknown-start.ts';

/** Counts clock steps and decisions. A longer forecast would be slow, and unlikely to come true. */
const MAX_EVENTS = 4000;
/** For the scheduler's searches, of which a single one may take 40,000. */
const MAX_STEPS = 200_000;
/** Budgets and the sampling of usage keep the clock going for ever. Once no job will end, such a step counts this much. */
const IDLE_EVENTS = 20;

export type Forecast = Pick<Explanation, 'expectedStart' | 'unknownStart'>;

/** The model must have settled, and is of no use afterwards. */
export function forecast(model: Model, key: string, names: Names): Forecast {
  const unready = unreadyPods(model, names);
  if (unready) return { unknownStart: unready };
  const { scheduler } = model;
  const runs = new Runs(model, key);
  const lastStep = scheduler.steps + MAX_STEPS;
  for (let events = 0; events < MAX_EVENTS && scheduler.steps < lastStep;) {
    const next = Math.min(Math.max(model.wakeAt, model.now + 1000), runs.nextEnd);
    if (next === Infinity) break;
    const verdict = scheduler.standingOf(key)?.verdict;
    const wasInBackoff = model.workload(key).status?.requeueState?.requeueAt !== undefined;
    model.advance(Math.max(next, model.now));
    const due = runs.takeEnded().map((each) => model.workload(each));
    const ended = new Map(due.map(keyOf).map((each) => [each, model.end(each)]));
    // A job that others wait for is taken to succeed just in time.
    const awaited = due.filter((each) => model.announce(each, 'Succeeded').includes(key)).map(keyOf);
    const rivals = ended.size > 0 ? scheduler.rivalsForNodes(model.now) : [];
    const decisions = model.settle();
    const isDecided = [key, ...rivals].every((each) => isTrue(model.workloads.get(each), 'QuotaReserved'));
    if (rivals.length > 1 && !isDecided) return { unknownStart: raceForNodes(rivals, model, names) };
    for (const each of new Set(decisions.map(({ workload }) => workload))) runs.note(each);
    if (isTrue(model.workloads.get(key), 'QuotaReserved'))
      return started(model, key, names, runs, { verdict, wasInBackoff, ended, awaited, decisions });
    events += decisions.length + (runs.nextEnd < Infinity ? 1 : IDLE_EVENTS);
  }
  return { unknownStart: whyUnknown(model, key, names, runs.nextEnd < Infinity) };
}

function started(model: Model, key: string, names: Names, runs: Runs, step: LastStep): Forecast {
  const workload = model.workload(key);
  const time = timestamp(model.now);
  const open = runs.dependingOnChecks();
  if (open.length > 0) return { unknownStart: awaitingChecks(open, model, names) };
  const start = { time, ...causeOfStart(model, key, names, step) };
  if (!awaitsChecks(workload)) return { expectedStart: start };
  const message = `it gets quota by ${time}, when ${start.message}, and then waits for ${awaitedBy([workload])}`;
  return { unknownStart: { reason: 'AdmissionCheck', message, quotaBy: time } };
}

/** Whether the Workload holds nodes, or a flavor of the other's ClusterQueue. */
function couldCompete({ scheduler }: Model, { status }: Workload, other: string): boolean {
  const groups = scheduler.standingOf(other)?.queue.clusterQueue?.spec.resourceGroups ?? [];
  const offered = groups.flatMap(({ flavors }) => flavors.map(({ name }) => name));
  const held = status?.admission?.podSetAssignments.flatMap(({ flavors = {} }) => Object.values(flavors)) ?? [];
  return hasTopologyAssignment(status?.admission) || held.some((flavor) => offered.includes(flavor));
}

interface Run {
  readonly key: string;
  readonly end: number;
  heapIndex: number;
}

/** When the Workloads that hold quota in a model reach their time limits. */
class Runs {
  readonly #model: Model;
  readonly #byEnd = new Heap<Run>((a, b) => a.end - b.end);
  readonly #runs = new Map<string, Run>();
  readonly #asked: string;
  /** For each competitor that has waited for admission checks, from when on it matters how soon they pass. */
  readonly #mattersFrom = new Map<string, number>();

  constructor(model: Model, asked: string) {
    this.#model = model;
    this.#asked = asked;
    for (const [key, workload] of model.workloads) if (workload.status?.admission) this.note(key);
  }

  get nextEnd(): number {
    return this.#byEnd.top?.end ?? Infinity;
  }

  /** Call this when a Workload has got or lost quota. */
  note(key: string): void {
    this.#forget(key);
    const { workloads, scheduler, now } = this.#model;
    const workload = workloads.get(key);
    if (!workload) return;
    const limit = scheduler.standingOf(key)?.timeLimitSeconds;
    // Whether it could be preempted may depend on when its run began.
    if (this.#mattersFrom.has(key)) this.#mattersFrom.set(key, now);
    else if (key !== this.#asked && awaitsChecks(workload) && couldCompete(this.#model, workload, this.#asked))
      this.#mattersFrom.set(key, now + longestRunOf(workload, limit));
    const run = { key, end: endOfRun(workload, limit), heapIndex: 0 };
    if (run.end === Infinity) return;
    this.#runs.set(key, run);
    this.#byEnd.add(run);
  }

  takeEnded(): string[] {
    const ended: string[] = [];
    for (let run; (run = this.#byEnd.top) && run.end <= this.#model.now; this.#forget(run.key)) ended.push(run.key);
    return ended.sort();
  }

  /** Had the checks of one of these passed at once, other jobs could have started by now. */
  dependingOnChecks(): string[] {
    return [...this.#mattersFrom].filter(([, time]) => time <= this.#model.now).map(([key]) => key);
  }

  #forget(key: string): void {
    const run = this.#runs.get(key);
    if (run) this.#byEnd.delete(run);
    this.#runs.delete(key);
  }
}
