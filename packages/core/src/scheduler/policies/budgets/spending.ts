import { defined, isTrue, type QueuePolicy } from '@sluice/api';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { createdAt, type WorkloadChange } from '../../model/policy.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import { pathOf } from '../../quota/tree.ts';
import { Meter, wholeSecond } from './meter.ts';
import { holdsTheSame, lastRunOf, linksOf, releasedAt, runOf, type Run } from './runs.ts';

interface Budget {
  readonly policy: QueuePolicy;
  readonly countedUntil: number;
}

/** Keeps a Meter for each budget, and the ended runs that some budget's status does not count yet. */
export class Spending {
  readonly #queues: ReadonlyMap<string, ClusterQueueState>;
  readonly #workloads: ReadonlyMap<string, WorkloadInfo>;
  readonly #budgets = new Map<string, Budget>();
  readonly #meters = new Map<string, Meter>();
  /** The last run of a finished Workload is under its UID, since every later version of it records that run again. */
  readonly #ended = new Map<string | Run, Run>();
  /** The slices whose runs the meters count only until a later slice took over. */
  readonly #replaced = new Set<string>();

  constructor(queues: ReadonlyMap<string, ClusterQueueState>, workloads: ReadonlyMap<string, WorkloadInfo>) {
    this.#queues = queues;
    this.#workloads = workloads;
  }

  get budgets(): MapIterator<string> {
    return this.#budgets.keys();
  }

  get isEmpty(): boolean {
    return this.#budgets.size === 0;
  }

  setPolicy(name: string, policy: QueuePolicy | undefined, now: number): void {
    this.#meters.delete(name);
    if (!policy?.spec.budget) return void this.#budgets.delete(name);
    const { metadata, status } = policy;
    const known = this.#budgets.get(name);
    // What ran before a budget was added to a policy is no longer known.
    const start = status?.conditions ? wholeSecond(now) : createdAt(policy);
    const unstored = known && known.policy.metadata.uid === metadata.uid ? known.countedUntil : start;
    this.#budgets.set(name, { policy, countedUntil: Date.parse(status?.budget?.countedUntil ?? '') || unstored });
  }

  /** Call this when queues have moved. */
  reset(): void {
    this.#meters.clear();
    this.#replaced.clear();
  }

  /** Takes a change of a Workload's stored quota. Only what is stored is spent, since that is all that a restart can find. */
  note({ object: workload, exists, before, after }: WorkloadChange, now: number): void {
    const uid = workload.metadata.uid ?? '';
    const isFinished = isTrue(workload, 'Finished');
    if (!before && !after) {
      if (!exists && this.#budgets.size === 0) this.#ended.delete(uid);
      // It may have finished after the last status was written, and before this scheduler began.
      const run = exists && !this.#ended.has(uid) ? lastRunOf(workload) : undefined;
      if (!run) return;
      this.#ended.set(uid, run);
      return this.#count(run);
    }
    const goesOn = before && before.queue === after?.queue && before.since === after.since;
    if (this.#budgets.size === 0 || (goesOn && holdsTheSame(before, after))) return;
    const [links, time] = [linksOf(workload), goesOn ? now : (after?.since ?? releasedAt(workload) ?? now)];
    if (before) {
      const run = { ...runOf(before, links), until: time };
      this.#ended.set(isFinished && !after ? uid : run, run);
      this.#count({ ...run, from: time, until: Infinity, sign: -1n });
    }
    if (!after) return;
    // Pods have turned up after it finished, so its last run goes on.
    if (isFinished && this.#ended.delete(uid)) this.reset();
    const run = runOf(after, links);
    const overlap: Run = { ...run, until: time, sign: -1n };
    if (goesOn) this.#ended.set(overlap, overlap);
    this.#count({ ...run, from: time });
  }

  meterOf(name: string, now: number): Meter {
    const known = this.#meters.get(name);
    if (known && now < known.validUntil) return known;
    const budget = this.#budgetOf(name);
    const meter = new Meter(budget.policy, budget.countedUntil, now);
    const runs = [...this.#running(budget), ...this.#uncounted(budget)];
    // The Workloads of two slices both have quota until the older is finished, but the job holds it once.
    const handovers = new Map(runs.flatMap(({ replaces, from }) => (replaces ? [[replaces, from]] : [])));
    for (const key of handovers.keys()) this.#replaced.add(key);
    for (const run of runs) {
      const handover = handovers.get(run.key ?? '') ?? Infinity;
      addRun(meter, handover < run.until && handover >= run.from ? { ...run, until: handover } : run);
    }
    this.#meters.set(name, meter);
    return meter;
  }

  /** Whether a restart might lose spending that the policy's status does not show. */
  hasUncounted(name: string): boolean {
    const budget = this.#budgets.get(name);
    return budget !== undefined && !this.#uncounted(budget).next().done;
  }

  /** Forgets what every status counts. Call it only once all policies are known. */
  prune(): void {
    if (this.#ended.size === 0) return;
    const counted = Math.min(...this.#budgets.values().map(({ countedUntil }) => countedUntil));
    for (const [key, { until }] of this.#ended) if (until < counted) this.#ended.delete(key);
  }

  #budgetOf(name: string): Budget {
    return defined(this.#budgets.get(name), 'A QueuePolicy without a budget is being metered');
  }

  #running({ policy }: Budget): Run[] {
    const queues = this.#queues.values().filter((queue) => isUnder(queue, policy));
    const workloads = new Set<WorkloadInfo>(queues.flatMap((queue) => queue.reserved));
    for (const { facts } of workloads) {
      // A queue no longer lists a slice whose successor has a reservation, even one that is not stored.
      const predecessor = facts.replaces ? this.#workloads.get(facts.replaces) : undefined;
      if (predecessor?.role === 'replaced' && isUnder(predecessor.queue, policy)) workloads.add(predecessor);
    }
    return [...workloads].flatMap((workload) => {
      const [quota, { key, isEvicted, replaces }] = [workload.storedQuota, workload.facts];
      return quota ? runOf(quota, { key: isEvicted ? undefined : key, replaces }) : [];
    });
  }

  #uncounted({ policy, countedUntil }: Budget): IteratorObject<Run> {
    return this.#ended
      .values()
      .filter(
        ({ clusterQueue, until }) => until >= countedUntil + 1000 && isUnder(this.#queues.get(clusterQueue), policy),
      );
  }

  #count(run: Run): void {
    if (run.replaces || this.#replaced.has(run.key ?? '')) return this.reset();
    for (const [name, meter] of this.#meters) {
      if (isUnder(this.#queues.get(run.clusterQueue), this.#budgetOf(name).policy)) addRun(meter, run);
    }
  }
}

function addRun(meter: Meter, { amounts, from, until, sign }: Run): void {
  meter.shift(amounts, sign, from);
  if (until < Infinity) meter.shift(amounts, sign > 0n ? -1n : 1n, until);
}

const isUnder = (queue: ClusterQueueState | undefined, { spec: { targetRef } }: QueuePolicy): boolean =>
  queue !== undefined &&
  pathOf(queue.node).some(({ kind, name }) => kind === targetRef.kind && name === targetRef.name);
