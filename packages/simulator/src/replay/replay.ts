import { defined, kinds, timestamp, USER_ANNOTATION, type PodSet, type QueuePolicy, type Workload } from '@sluice/api';
import { describeVerdict, type Verdict } from '@sluice/core';
import { getOrCreate } from '@sluice/core/internal';
import { Model } from '../model/model.ts';
import { is, type ClusterState } from '../model/state.ts';
import { countIn, type ColumnUse, type Trace, type TraceJob } from '../trace/trace.ts';
import { UNTIL_LIMIT } from '../trace/workloads.ts';
import { capacityOf, withoutHistory, totalUnits, type Units } from './cluster.ts';
import { DEPENDENCY_CAUSES, TraceDependencies } from './dependencies.ts';
import { placer, withFlavorTaints } from './placement.ts';
import { checkedMap, router, type Destination } from './routes.ts';

/** One interval in which a job held quota. Times are in seconds. */
export interface Run {
  readonly job: TraceJob;
  readonly clusterQueue: string;
  /** When the job arrived, its last dependency ended, or it was last preempted. */
  readonly queuedAt: number;
  readonly start: number;
  end: number;
  outcome: 'finished' | 'timedOut' | 'preempted';
  readonly usage: Units;
}

export interface Replay {
  /** In the order in which they began. */
  readonly runs: readonly Run[];
  readonly leftOut: ReadonlyMap<string, number>;
  /** For how many jobs something had to be assumed, by assumption. */
  readonly assumed: ReadonlyMap<string, number>;
  readonly columns: readonly ColumnUse[];
  readonly capacity: Units;
  readonly capacityByQueue: ReadonlyMap<string, Units>;
}

export interface ReplayOptions {
  /** The LocalQueue of jobs that name none, as `name` or `namespace/name`. */
  readonly queue?: string;
  /** The LocalQueue for a queue, partition or account of the trace, and the ResourceFlavor for a GPU type. */
  readonly map?: Readonly<Record<string, string>>;
  /** Called now and then with the number of jobs that have ended or been left out. */
  onProgress?(done: number): void;
}

/** Longer than the longest period of a budget. If nothing starts in this time on an idle cluster, nothing ever will. */
const MAX_IDLE_SECONDS = 32 * 86_400;
const CHECKPOINT_EVERY = 1000;
const DIGITS = 10;

/** A Workload's name holds the job's index. Used as the UID too, it keeps jobs that arrive in one second in order. */
const nameAt = (index: number): string => String(index).padStart(DIGITS, '0');

/** Replays a trace in virtual time. At one instant jobs end, then jobs arrive in the trace's order, then the scheduler runs. */
export function replay(cluster: Omit<ClusterState, 'now'>, trace: Trace, options: ReplayOptions = {}): Replay {
  const hasTaints = trace.jobs.some(({ route }) => route.gpuTypes?.length);
  const objects = withoutHistory(hasTaints ? withFlavorTaints(cluster.objects) : cluster.objects);
  const jobs = trace.jobs.toSorted((a, b) => a.arrival - b.arrival);
  const model = new Model({ ...cluster, objects, now: (jobs[0]?.arrival ?? 0) * 1000 });
  const { scheduler } = model;
  const map = checkedMap(options.map ?? {}, objects, jobs);
  const destinationOf = router(objects, options.queue, map);
  const place = placer(objects, { hasTaints, map });
  const policies = objects.filter(is(kinds.QueuePolicy)).filter(({ spec }) => spec.budget);
  const runs: Run[] = [];
  const leftOut = new Map(trace.leftOut);
  const assumed = new Map(trace.assumed);
  /** By ClusterQueue. */
  const hasDefaultLimit = new Map<string, boolean>();
  /** Sorted so that the run that ends next is last. */
  const running: { readonly key: string; readonly run: Run }[] = [];
  const queuedAt = new Map<string, number>();
  const dependencies = new TraceDependencies(jobs, nameAt);
  /** By Pod sets, then by namespace and ClusterQueue: why such jobs can never run, or '' if they can. */
  const obstacles = new Map<PodSet[], Map<string, string>>();
  const usages = new Map<string, Units>();
  let arrived = 0;
  let done = 0;

  for (let busyAt = 0; arrived < jobs.length || model.workloads.size > 0;) {
    const due = Math.min(jobs[arrived]?.arrival ?? Infinity, running.at(-1)?.run.end ?? Infinity);
    const wakeAt = model.workloads.size > 0 ? Math.max(Math.ceil(model.wakeAt / 1000), model.now / 1000 + 1) : Infinity;
    if (due === Infinity && wakeAt > busyAt + MAX_IDLE_SECONDS) break;
    const now = Math.min(due, wakeAt);
    if (now === due) busyAt = now;
    model.advance(now * 1000);
    const firstToEnd = running.findLastIndex(({ run }) => run.end !== now) + 1;
    for (const { key, run } of running.splice(firstToEnd).reverse()) {
      const [workload, end] = [model.workload(key), run.outcome === 'timedOut' ? 'TimedOut' : 'Succeeded'] as const;
      model.end(key);
      dependencies.noteEnd(workload, end);
      for (const dependent of model.announce(workload, end)) queuedAt.set(dependent, now);
      countDone();
    }
    while (jobs[arrived]?.arrival === now) arrive(arrived++);
    for (const decision of model.settle()) {
      if (decision.kind === 'reserve') startRun(decision.workload, decision.admission.clusterQueue, now);
      else preempt(decision.workload, now);
    }
  }
  for (const key of model.workloads.keys())
    countIn(leftOut, `never started: ${causeOf(scheduler.standingOf(key)?.verdict)}`);
  const queues = objects.filter(is(kinds.ClusterQueue));
  const capacityByQueue = new Map(queues.map((queue) => [queue.metadata.name, capacityOf([queue])]));
  return { runs, leftOut, assumed, columns: trace.columns ?? [], capacity: capacityOf(objects), capacityByQueue };

  function jobAt(index: number): TraceJob {
    return defined(jobs[index], 'A Workload is not from the trace');
  }

  function arrive(index: number): void {
    const job = jobAt(index);
    const { arrival, runtime, timeLimit, user, route } = job;
    const destination = destinationOf(route);
    if (typeof destination === 'string') return leaveOut(destination);
    const { namespace, queueName, clusterQueue, priority } = destination;
    const placed = place(job.podSets, route, clusterQueue);
    if (typeof placed === 'string') return leaveOut(placed);
    const { podSets } = placed;
    const name = nameAt(index);
    const { annotations: after, assumption: unknown } = dependencies.of(job, name);
    const annotations = user === undefined ? after : { ...after, [USER_ANNOTATION]: user };
    model.apply({
      apiVersion: kinds.Workload.apiVersion,
      kind: 'Workload',
      metadata: { name, namespace, uid: name, annotations, creationTimestamp: timestamp(arrival * 1000) },
      spec: { active: true, queueName, priority, podSets, maximumExecutionTimeSeconds: timeLimit },
    } as Workload);
    const key = `${namespace}/${name}`;
    const isOpenEnded = runtime === Infinity;
    const obstacle =
      obstacleOf(key, podSets, destination) || (isOpenEnded && !getsLimit(key, clusterQueue) && 'no run time');
    if (obstacle) {
      model.end(key);
      return leaveOut(obstacle);
    }
    for (const assumption of [destination.assumption, placed.assumption, unknown, isOpenEnded && UNTIL_LIMIT])
      if (assumption) countIn(assumed, assumption);
  }

  /** For a job that has no time limit of its own. */
  function getsLimit(key: string, clusterQueue: string): boolean {
    return getOrCreate(hasDefaultLimit, clusterQueue, () => scheduler.inquire(key, model.now)?.timeLimit !== undefined);
  }

  function obstacleOf(key: string, podSets: PodSet[], { clusterQueue, namespace }: Destination): string {
    const blocker = scheduler.standingOf(key)?.verdict;
    if (blocker && blocker.kind !== 'budgetSpent' && !(blocker.kind in DEPENDENCY_CAUSES)) return causeOf(blocker);
    const known = getOrCreate(obstacles, podSets, () => new Map<string, string>());
    return getOrCreate(known, `${namespace}/${clusterQueue}`, () => {
      const verdict = scheduler.lastingObstacleOf(key);
      return verdict ? `can never fit in ClusterQueue ${clusterQueue}: ${causeOf(verdict)}` : '';
    });
  }

  function startRun(key: string, clusterQueue: string, now: number): void {
    const job = jobAt(Number(key.slice(-DIGITS)));
    const used = model.workload(key).status?.accumulatedPastExecutionTimeSeconds ?? 0;
    const timeLeft = Math.max(1, (scheduler.standingOf(key)?.timeLimitSeconds ?? Infinity) - used);
    const run: Run = {
      job,
      clusterQueue,
      queuedAt: queuedAt.get(key) ?? job.arrival,
      start: now,
      end: now + Math.min(job.runtime, timeLeft),
      outcome: timeLeft < job.runtime && job.runtime < Infinity ? 'timedOut' : 'finished',
      usage: usageOf(key),
    };
    queuedAt.delete(key);
    runs.push(run);
    running.splice(running.findLastIndex((other) => other.run.end > run.end) + 1, 0, { key, run });
  }

  function usageOf(key: string): Units {
    const charges = scheduler.chargeOf(key)?.charges ?? [];
    const id = charges.map(({ flavorResource, amount }) => `${flavorResource.resource} ${amount}`).join();
    return getOrCreate(usages, id, () =>
      totalUnits(charges.map((each) => [each.flavorResource.resource, each.amount])),
    );
  }

  /** A preempted job starts again from its beginning. */
  function preempt(key: string, now: number): void {
    const index = running.findIndex((each) => each.key === key);
    const { run } = defined(running[index], 'A preempted job is not running');
    running.splice(index, 1);
    run.end = now;
    run.outcome = 'preempted';
    queuedAt.set(key, now);
  }

  function leaveOut(cause: string): void {
    countIn(leftOut, cause);
    countDone();
  }

  function countDone(): void {
    if (++done % CHECKPOINT_EVERY > 0) return;
    options.onProgress?.(done);
    // Store each budget's status, since the scheduler keeps ended runs in memory until a status counts them.
    for (const policy of policies) {
      const { status } = defined(
        scheduler.policyReport(policy.metadata.name, model.now),
        'A QueuePolicy has no report',
      );
      model.apply({ ...policy, status } as QueuePolicy);
    }
  }
}

/** Jobs are counted by this text, so it leaves out the amounts of any one job. */
function causeOf(verdict: Verdict | undefined): string {
  if (!verdict) return 'it was never tried';
  if (verdict.kind === 'budgetSpent' || verdict.kind === 'overBudget')
    return `QueuePolicy ${verdict.policy} has no budget for it`;
  if (verdict.kind !== 'doesNotFit') return DEPENDENCY_CAUSES[verdict.kind] ?? describeVerdict(verdict).message;
  const causes = verdict.fitFailure.obstacles.map((obstacle) => {
    if (obstacle.kind === 'shortfall') return `too little ${obstacle.resource}`;
    return obstacle.kind === 'uncovered'
      ? `no quota for ${obstacle.resource}`
      : `no place in flavor ${obstacle.flavor}`;
  });
  return [...new Set(causes)].join(', ');
}
