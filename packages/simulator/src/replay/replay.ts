import { defined, kinds, timestamp, type PodSet, type QueuePolicy, type Workload } from '@sluice/api';
import { describeVerdict, type Verdict } from '@sluice/core';
import { Model } from '../model/model.ts';
import { is, type ClusterState } from '../model/state.ts';
import { cached, countIn, type Trace, type TraceJob } from '../trace/trace.ts';
import { router, type Destination } from './routes.ts';
import { capacityOf, withoutHistory, totalUnits, type Units } from './cluster.ts';

/** One interval in which a job held quota. Times are in seconds. */
export interface Run {
  readonly job: TraceJob;
  readonly clusterQueue: string;
  /** When the job arrived, or was last preempted. */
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
  readonly capacity: Units;
  readonly capacityByQueue: ReadonlyMap<string, Units>;
}

export interface ReplayOptions {
  /** The LocalQueue of jobs that name none, as `name` or `namespace/name`. */
  readonly queue?: string;
  /** Called now and then with the number of jobs that have ended or been left out. */
  onProgress?(done: number): void;
}

/** Longer than the longest period of a budget. If nothing starts in this time on an idle cluster, nothing ever will. */
const MAX_IDLE_SECONDS = 32 * 86_400;
const CHECKPOINT_EVERY = 1000;
const DIGITS = 10;

/** Replays a trace in virtual time. At one instant jobs end, then jobs arrive in the trace's order, then the scheduler runs. */
export function replay(cluster: Omit<ClusterState, 'now'>, trace: Trace, options: ReplayOptions = {}): Replay {
  const objects = withoutHistory(cluster.objects);
  const replayer = new Replayer({ ...cluster, objects }, trace, options);
  replayer.play();
  const queues = objects.filter(is(kinds.ClusterQueue));
  return {
    runs: replayer.runs,
    leftOut: replayer.leftOut,
    capacity: capacityOf(objects),
    capacityByQueue: new Map(queues.map((queue) => [queue.metadata.name, capacityOf([queue])])),
  };
}

class Replayer {
  readonly runs: Run[] = [];
  readonly leftOut: Map<string, number>;
  readonly #jobs: readonly TraceJob[];
  readonly #model: Model;
  readonly #route: ReturnType<typeof router>;
  readonly #options: ReplayOptions;
  readonly #policies: readonly QueuePolicy[];
  /** Sorted so that the run that ends next is last. */
  readonly #running: { readonly key: string; readonly run: Run }[] = [];
  readonly #preemptedAt = new Map<string, number>();
  /** By Pod sets, then by namespace and ClusterQueue: why such jobs can never run, or '' if they can. */
  readonly #obstacles = new Map<PodSet[], Map<string, string>>();
  readonly #usages = new Map<string, Units>();
  #arrived = 0;
  #done = 0;

  constructor(cluster: Omit<ClusterState, 'now'>, trace: Trace, options: ReplayOptions) {
    this.leftOut = new Map(trace.leftOut);
    this.#jobs = trace.jobs.toSorted((a, b) => a.arrival - b.arrival);
    this.#model = new Model({ ...cluster, now: (this.#jobs[0]?.arrival ?? 0) * 1000 });
    this.#route = router(cluster.objects, options.queue);
    this.#options = options;
    this.#policies = cluster.objects.filter(is(kinds.QueuePolicy)).filter(({ spec }) => spec.budget);
  }

  play(): void {
    const model = this.#model;
    for (let busyAt = 0; this.#arrived < this.#jobs.length || model.workloads.size > 0;) {
      const due = Math.min(this.#jobs[this.#arrived]?.arrival ?? Infinity, this.#running.at(-1)?.run.end ?? Infinity);
      const wakeAt =
        model.workloads.size > 0 ? Math.max(Math.ceil(model.wakeAt / 1000), model.now / 1000 + 1) : Infinity;
      if (due === Infinity && wakeAt > busyAt + MAX_IDLE_SECONDS) break;
      const now = Math.min(due, wakeAt);
      if (now === due) busyAt = now;
      model.advance(now * 1000);
      const firstToEnd = this.#running.findLastIndex(({ run }) => run.end !== now) + 1;
      for (const { key } of this.#running.splice(firstToEnd).reverse()) this.#end(key);
      while (this.#jobs[this.#arrived]?.arrival === now) this.#arrive(this.#arrived++);
      for (const decision of model.settle()) {
        if (decision.kind === 'reserve') this.#start(decision.workload, decision.admission.clusterQueue, now);
        else this.#preempt(decision.workload, now);
      }
    }
    for (const key of model.workloads.keys())
      countIn(this.leftOut, `never started: ${causeOf(model.scheduler.standingOf(key)?.verdict)}`);
  }

  #jobAt(index: number): TraceJob {
    return defined(this.#jobs[index], 'A Workload is not from the trace');
  }

  #arrive(index: number): void {
    const { arrival, podSets, timeLimit, route } = this.#jobAt(index);
    const destination = this.#route(route);
    if (typeof destination === 'string') return this.#leaveOut(destination);
    const { namespace, queueName, priority } = destination;
    // The name holds the job's index. Used as the UID too, it keeps jobs that arrive in one second in order.
    const name = String(index).padStart(DIGITS, '0');
    this.#model.apply({
      apiVersion: kinds.Workload.apiVersion,
      kind: 'Workload',
      metadata: { name, namespace, uid: name, creationTimestamp: timestamp(arrival * 1000) },
      spec: { active: true, queueName, priority, podSets, maximumExecutionTimeSeconds: timeLimit },
    } as Workload);
    const key = `${namespace}/${name}`;
    const obstacle = this.#obstacleOf(key, podSets, destination);
    if (!obstacle) return;
    this.#model.end(key);
    this.#leaveOut(obstacle);
  }

  #obstacleOf(key: string, podSets: PodSet[], { clusterQueue, namespace }: Destination): string {
    const { scheduler } = this.#model;
    const blocker = scheduler.standingOf(key)?.verdict;
    if (blocker && blocker.kind !== 'budgetSpent') return causeOf(blocker);
    const known = cached(this.#obstacles, podSets, () => new Map<string, string>());
    return cached(known, `${namespace}/${clusterQueue}`, () => {
      const verdict = scheduler.lastingObstacleOf(key);
      return verdict ? `can never fit in ClusterQueue ${clusterQueue}: ${causeOf(verdict)}` : '';
    });
  }

  #start(key: string, clusterQueue: string, now: number): void {
    const job = this.#jobAt(Number(key.slice(-DIGITS)));
    const used = this.#model.workload(key).status?.accumulatedPastExecutionTimeSeconds ?? 0;
    const timeLeft = Math.max(1, (this.#model.scheduler.standingOf(key)?.timeLimitSeconds ?? Infinity) - used);
    const run: Run = {
      job,
      clusterQueue,
      queuedAt: this.#preemptedAt.get(key) ?? job.arrival,
      start: now,
      end: now + Math.min(job.runtime, timeLeft),
      outcome: timeLeft < job.runtime ? 'timedOut' : 'finished',
      usage: this.#usageOf(key),
    };
    this.#preemptedAt.delete(key);
    this.runs.push(run);
    this.#running.splice(this.#running.findLastIndex((other) => other.run.end > run.end) + 1, 0, { key, run });
  }

  #usageOf(key: string): Units {
    const charges = this.#model.scheduler.chargeOf(key)?.charges ?? [];
    const id = charges.map(({ flavorResource, amount }) => `${flavorResource.resource} ${amount}`).join();
    return cached(this.#usages, id, () =>
      totalUnits(charges.map((each) => [each.flavorResource.resource, each.amount])),
    );
  }

  /** A preempted job starts again from its beginning. */
  #preempt(key: string, now: number): void {
    const index = this.#running.findIndex((each) => each.key === key);
    const { run } = defined(this.#running[index], 'A preempted job is not running');
    this.#running.splice(index, 1);
    run.end = now;
    run.outcome = 'preempted';
    this.#preemptedAt.set(key, now);
  }

  #end(key: string): void {
    this.#model.end(key);
    this.#count();
  }

  #leaveOut(cause: string): void {
    countIn(this.leftOut, cause);
    this.#count();
  }

  #count(): void {
    if (++this.#done % CHECKPOINT_EVERY > 0) return;
    this.#options.onProgress?.(this.#done);
    // Store each budget's status, since the scheduler keeps ended runs in memory until a status counts them.
    const { scheduler, now } = this.#model;
    for (const policy of this.#policies) {
      const { status } = defined(scheduler.policyReport(policy.metadata.name, now), 'A QueuePolicy has no report');
      this.#model.apply({ ...policy, status } as QueuePolicy);
    }
  }
}

/** Jobs are counted by this text, so it leaves out the amounts of any one job. */
function causeOf(verdict: Verdict | undefined): string {
  if (!verdict) return 'it was never tried';
  if (verdict.kind === 'budgetSpent' || verdict.kind === 'overBudget')
    return `QueuePolicy ${verdict.policy} has no budget for it`;
  if (verdict.kind !== 'doesNotFit') return describeVerdict(verdict).message;
  const causes = verdict.fitFailure.obstacles.map((obstacle) => {
    if (obstacle.kind === 'shortfall') return `too little ${obstacle.resource}`;
    return obstacle.kind === 'uncovered'
      ? `no quota for ${obstacle.resource}`
      : `no place in flavor ${obstacle.flavor}`;
  });
  return [...new Set(causes)].join(', ');
}
