import { findCondition, toAmount, type QueuePolicy, type Workload } from '@sluice/api';
import { sameCharges } from '../quota/pairs.ts';
import { pathOf } from '../quota/tree.ts';
import { addTo, type Amounts } from '../requests/amounts.ts';
import type { Entry, Holding } from '../scheduler/entry.ts';
import type { Queue } from '../scheduler/queue.ts';
import { countedUntil, Meter } from './budget.ts';

/** Quota that was held for a while. A negative run takes back what a later one counts again. */
interface Run {
  readonly clusterQueue: string;
  readonly amounts: Amounts;
  readonly from: number;
  readonly until: number;
  readonly sign: 1n | -1n;
}

/** Only what is stored is spent, since that is all that a restart can find. */
export const storedHolding = (entry: Entry | undefined): Holding | undefined =>
  entry?.reservation ? undefined : entry?.holding;

/** Keeps a Meter for each budget, and the ended runs that some budget's status does not count yet. */
export class Spending {
  readonly #queues: ReadonlyMap<string, Queue>;
  readonly #budgets = new Map<string, QueuePolicy>();
  readonly #meters = new Map<string, Meter>();
  /** The last run of a finished Workload is under its UID, since every later version of it tells of that run again. */
  readonly #ended = new Map<string | Run, Run>();

  constructor(queues: ReadonlyMap<string, Queue>) {
    this.#queues = queues;
  }

  get budgets(): MapIterator<string> {
    return this.#budgets.keys();
  }

  setPolicy(name: string, policy: QueuePolicy | undefined): void {
    this.#meters.delete(name);
    if (policy?.spec.budget) this.#budgets.set(name, policy);
    else this.#budgets.delete(name);
  }

  /** Call this when queues have moved. */
  reset(): void {
    this.#meters.clear();
  }

  /** Takes a change of a Workload's stored quota. `exists` is false once the Workload is deleted. */
  note(
    workload: Workload,
    exists: boolean,
    before: Holding | undefined,
    after: Holding | undefined,
    now: number,
  ): void {
    const uid = workload.metadata.uid ?? '';
    const finished = findCondition(workload, 'Finished');
    const finishedAt = finished?.status === 'True' ? Date.parse(finished.lastTransitionTime) : undefined;
    if (!before && !after) {
      if (!exists && this.#budgets.size === 0) this.#ended.delete(uid);
      // It may have finished after the last status was written, and before this scheduler began.
      const run = exists && finishedAt && !this.#ended.has(uid) ? lastRunOf(workload, finishedAt) : undefined;
      if (!run) return;
      this.#ended.set(uid, run);
      return this.reset();
    }
    const goesOn = before && before.queue === after?.queue && before.since === after.since;
    if (this.#budgets.size === 0 || (goesOn && sameCharges(before.charges, after.charges))) return;
    if (before) {
      const run = runOf(before, finishedAt ?? now, 1n);
      this.#ended.set(finishedAt ? uid : run, run);
      this.#shift(before, -1n, run.until);
    }
    const overlap = goesOn && runOf(after, now, -1n);
    if (overlap) this.#ended.set(overlap, overlap);
    if (after) this.#shift(after, 1n, goesOn ? now : after.since);
  }

  meterOf(name: string, now: number): Meter | undefined {
    const [policy, known] = [this.#budgets.get(name), this.#meters.get(name)];
    if (!policy || (known && now < known.period.end)) return known;
    const meter = new Meter(policy, now);
    for (const queue of this.#queues.values().filter((each) => isUnder(each, policy))) {
      const holdings = queue.holders.values().flatMap((equals) => equals.values().map(storedHolding));
      for (const holding of holdings) if (holding) meter.shift(amountsOf(holding), 1n, holding.since);
    }
    for (const { amounts, from, until, sign } of this.#uncounted(policy)) {
      meter.shift(amounts, sign, from);
      meter.shift(amounts, sign > 0n ? -1n : 1n, until);
    }
    this.#meters.set(name, meter);
    return meter;
  }

  /** Whether a restart might lose spending that the policy's status does not show. */
  hasUncounted(name: string): boolean {
    const policy = this.#budgets.get(name);
    return policy !== undefined && !this.#uncounted(policy).next().done;
  }

  /** Forgets what every status counts. Call it only once all policies are known. */
  prune(): void {
    if (this.#ended.size === 0) return;
    const counted = Math.min(...this.#budgets.values().map(countedUntil));
    for (const [key, { until }] of this.#ended) if (until < counted) this.#ended.delete(key);
  }

  #uncounted(policy: QueuePolicy): IteratorObject<Run> {
    const counted = countedUntil(policy);
    return this.#ended
      .values()
      .filter(({ clusterQueue, until }) => until >= counted + 1000 && isUnder(this.#queues.get(clusterQueue), policy));
  }

  #shift(holding: Holding, sign: 1n | -1n, time: number): void {
    for (const [name, meter] of this.#meters) {
      if (isUnder(holding.queue, this.#budgets.get(name)!)) meter.shift(amountsOf(holding), sign, time);
    }
  }
}

const isUnder = (queue: Queue | undefined, { spec: { targetRef } }: QueuePolicy): boolean =>
  queue !== undefined &&
  pathOf(queue.node).some(({ kind, name }) => kind === targetRef.kind && name === targetRef.name);

function amountsOf({ charges }: Holding): Amounts {
  const amounts = new Map<string, bigint>();
  for (const { pair, amount } of charges) addTo(amounts, pair.resource, amount);
  return amounts;
}

function runOf(holding: Holding, until: number, sign: 1n | -1n): Run {
  return { clusterQueue: holding.queue.name, amounts: amountsOf(holding), from: holding.since, until, sign };
}

function lastRunOf(workload: Workload, until: number): Run | undefined {
  const [admission, reserved] = [workload.status?.admission, findCondition(workload, 'QuotaReserved')];
  if (!admission || reserved?.status !== 'True' || !workload.spec.active) return undefined;
  const amounts = new Map<string, bigint>();
  for (const { resourceUsage = {} } of admission.podSetAssignments) {
    for (const [resource, amount] of Object.entries(resourceUsage))
      addTo(amounts, resource, toAmount(resource, amount));
  }
  const from = Date.parse(reserved.lastTransitionTime);
  return { clusterQueue: admission.clusterQueue, amounts, from, until, sign: 1n };
}
