import { Keys, holdsQuota, isTrue, toAmount, variantOf, type ClusterQueue, type Workload } from '@sluice/api';
import { updateSet, type Decision } from '@sluice/core/internal';
import { lastChangeOf, sameCharges, type Charge, type Preemptor, type RunRecord } from '@sluice/history';
import { chargesOf, ended, endingOf, isRunOf, limitOf, preemptorFor, runOf } from './runs.ts';
import type { FindWorkload, LastSeen } from './runs.ts';

export interface TrackerOptions {
  readonly findWorkload: FindWorkload;
  findQueue(name: string): ClusterQueue | undefined;
  /** Takes each new version of a run. */
  onRun(run: RunRecord): void;
}

interface Tracked {
  run: RunRecord;
  /** What its Workload is charged, unless another has taken its quota over. */
  charges: readonly Charge[];
  /** Kept from when it was first seen, since a preemptor may be gone by the release. */
  ending?: ReturnType<typeof endingOf>;
  /** The key of the slice or the variant whose quota it has taken over. */
  readonly replaces: string | undefined;
  /** The key of a variant's parent. */
  readonly parent: string | undefined;
}

/** Turns the changes of stored Workloads into runs. It does no I/O, and its times are in seconds. */
export class RunTracker {
  readonly #options: TrackerOptions;
  /** By the key of the Workload. */
  readonly #running = new Map<string, Tracked>();
  readonly #replaced = new Set<string>();
  /** The keys of the variants that hold quota, by that of their parent. */
  readonly #variants = new Map<string, Set<string>>();
  /** By the key of the victim, from the decision up to its release. */
  readonly #preemptors = new Map<string, Preemptor>();
  /** By ClusterQueue, flavor and resource. */
  readonly #held = new Map<string, number>();

  constructor(options: TrackerOptions) {
    this.#options = options;
  }

  /** Those that go on. */
  runs(): RunRecord[] {
    return Array.from(this.#running.values(), ({ run }) => run);
  }

  noteDecision(decision: Decision): void {
    if (decision.kind !== 'preempt') return;
    const { key, clusterQueue } = decision.preemptor;
    this.#preemptors.set(decision.workload, preemptorFor(key, clusterQueue, this.#options.findWorkload));
  }

  /** Takes up a run that began before this tracker did. */
  resume(key: string, workload: Workload | undefined, now: number): void {
    if (workload && holdsQuota(workload) && !this.#running.has(key)) this.#begin(key, workload, now, true);
  }

  update(key: string, workload: Workload | undefined, old: Workload | undefined, now: number, seen: LastSeen): void {
    this.resume(key, old, now);
    const tracked = this.#running.get(key);
    const holder = workload && holdsQuota(workload) ? workload : undefined;
    if (tracked && holder && isRunOf(tracked.run, holder)) {
      tracked.ending ??= endingOf(holder, this.#options.findWorkload, this.#preemptors.get(key));
      tracked.charges = chargesOf(holder).now;
      const timeLimitSeconds = limitOf(holder);
      if (timeLimitSeconds !== tracked.run.timeLimitSeconds)
        this.#options.onRun((tracked.run = { ...tracked.run, timeLimitSeconds }));
      return this.#recharge(key, now);
    }
    // A release that was seen as it happened is never followed by a run in the same change.
    if (tracked) this.#end(key, tracked, workload, now, { ...seen, isExact: seen.isExact && !holder });
    if (tracked || !workload) this.#preemptors.delete(key);
    if (holder)
      this.#begin(key, holder, now, isTrue(holder, 'Finished') && old !== undefined && isTrue(old, 'Finished'));
  }

  #begin(key: string, workload: Workload, now: number, isResumed: boolean): void {
    const { admitted, now: charges } = chargesOf(workload);
    const replaces =
      workload.metadata.annotations?.[Keys.workloadSliceReplacementFor] ?? this.#variantWith(key, admitted);
    const parent = variantOf(workload)?.parent;
    if (parent) updateSet(this.#variants, parent, key, 1);
    const run = runOf(workload, admitted, this.#options.findWorkload);
    if (replaces) {
      this.#replaced.add(replaces);
      this.#recharge(replaces, isResumed ? now : run.admitted);
    }
    if (isResumed) Object.assign(run, { changes: [{ at: Math.max(now, run.admitted), charges }], isResumed });
    this.#count(run, 1);
    if (!isResumed) Object.assign(run, { borrowed: this.#borrows(run) });
    const ending = endingOf(workload, this.#options.findWorkload, this.#preemptors.get(key));
    this.#running.set(key, { run, charges, replaces, parent, ending });
    this.#options.onRun(run);
    this.#recharge(key, now);
  }

  #end(
    key: string,
    { run, ending, replaces, parent }: Tracked,
    workload: Workload | undefined,
    now: number,
    seen: LastSeen,
  ): void {
    this.#running.delete(key);
    this.#replaced.delete(key);
    if (parent) updateSet(this.#variants, parent, key, -1);
    this.#count(run, -1);
    const last = ended(run, workload, seen, this.#options.findWorkload, this.#preemptors.get(key));
    const isOwnEnd = last.state === 'Succeeded' || last.state === 'Failed';
    this.#options.onRun(ending && !isOwnEnd ? { ...last, message: undefined, ...ending } : last);
    if (replaces && this.#replaced.delete(replaces)) this.#recharge(replaces, now);
  }

  #variantWith(parent: string, charges: readonly Charge[]): string | undefined {
    return this.#variants
      .get(parent)
      ?.values()
      .find((key) => sameCharges(this.#running.get(key)?.run.charges ?? [], charges));
  }

  /** A slice or a variant hands its quota over some time before its own status says so. */
  #recharge(key: string, at: number): void {
    const tracked = this.#running.get(key);
    if (!tracked) return;
    const [last, charges] = [lastChangeOf(tracked.run), this.#replaced.has(key) ? [] : tracked.charges];
    if (sameCharges(last.charges, charges)) return;
    this.#count(tracked.run, -1);
    const change = { at: Math.max(at, last.at), charges };
    // The first may be what was found. Of the later ones, the last of each second is enough.
    const earlier = tracked.run.changes.filter((each, index) => index === 0 || each.at < change.at);
    tracked.run = { ...tracked.run, changes: [...earlier, change] };
    this.#count(tracked.run, 1);
    this.#options.onRun(tracked.run);
  }

  #count(run: RunRecord, sign: 1 | -1): void {
    for (const [flavor, resource, amount] of lastChangeOf(run).charges) {
      const key = `${run.clusterQueue} ${flavor} ${resource}`;
      const held = (this.#held.get(key) ?? 0) + sign * amount;
      if (held > 0) this.#held.set(key, held);
      else this.#held.delete(key);
    }
  }

  #borrows({ clusterQueue, charges }: RunRecord): boolean {
    const queue = this.#options.findQueue(clusterQueue);
    const flavors = (queue?.status?.effectiveQuotas ?? queue?.spec)?.resourceGroups.flatMap((group) => group.flavors);
    return charges.some(([flavor, resource]) => {
      const quota = flavors?.find(({ name }) => name === flavor)?.resources.find(({ name }) => name === resource);
      return (
        (this.#held.get(`${clusterQueue} ${flavor} ${resource}`) ?? 0) > toAmount(resource, quota?.nominalQuota ?? 0)
      );
    });
  }
}
