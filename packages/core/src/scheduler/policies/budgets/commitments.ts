// A Workload with a time limit starts only if each budget above it covers all that it may spend in the period.
import { addTo, larger, mapAmounts, sum, type Amounts } from '../../../base/amounts.ts';
import { getOrCreate } from '../../../base/maps.ts';
import type { AdmissionAttempt, Victim } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { ExtensionLimit } from '../../model/policy.ts';
import { grantedTo, timeLeftOf } from '../../model/time-limit.ts';
import { amountsAt, amountsOf } from '../../model/totals.ts';
import { isReserved, type ReservedWorkload, type WorkloadInfo } from '../../model/workload-info.ts';
import { free, plannedUsage } from '../../quota/usage.ts';
import { wholeSecond } from './meter.ts';
import type { Spending } from './spending.ts';

/** A budget that does not cover what a Workload may spend. */
export interface OverBudget {
  readonly kind: 'overBudget';
  readonly policy: string;
  readonly resource: string;
  /** The end of the period. */
  readonly until: number;
  /** What it would hold. */
  readonly amounts: Amounts;
  /** What it may spend until then, and what other Workloads leave, in the resource's amount times seconds. */
  readonly needed: bigint;
  readonly left: bigint;
  /** For how long that would last it, in milliseconds. */
  readonly affordable: number;
}

/** The rest of a budget's period. */
interface Span {
  readonly from: number;
  readonly until: number;
}

/** Keeps count of what the Workloads under each budget may still spend, if they run to their time limits. */
export class Commitments {
  readonly #queues: ReadonlyMap<string, ClusterQueueState>;
  readonly #spending: Spending;
  /** By policy. A total is worked out anew each second that it is asked for, and kept up to date within that second. */
  readonly #totals = new Map<string, Span & { readonly amounts: Map<string, bigint> }>();

  constructor(queues: ReadonlyMap<string, ClusterQueueState>, spending: Spending) {
    this.#queues = queues;
    this.#spending = spending;
  }

  count(running: ReservedWorkload, sign: 1 | -1): void {
    for (const policy of running.quota.queue.settings.budgets ?? []) {
      const total = this.#totals.get(policy);
      if (total) addRunning(total.amounts, running, total, BigInt(sign));
    }
  }

  forget(policy: string): void {
    this.#totals.delete(policy);
  }

  /** Names the budget that lasts the Workload least long with these counts of Pods, if any is short without the victims. */
  verdictOn(attempt: AdmissionAttempt, counts: readonly number[], victims: readonly Victim[]): OverBudget | undefined {
    const { workload, queue, predecessor } = attempt;
    const from = wholeSecond(attempt.now);
    // A slice goes on with the run of the one that it replaces.
    const end = predecessor ? endFrom(predecessor, from) : from + timeLeftOf(workload);
    if (end === Infinity) return undefined;
    const amounts = amountsAt(workload.shape.podSetInfos, counts, queue);
    const leaving = [
      ...(workload.claim ? [workload] : []),
      ...victims.map(({ allocation }) => allocation.workload),
      ...(predecessor ? [predecessor] : []),
    ];
    let worst: OverBudget | undefined;
    for (const policy of queue.settings.budgets ?? []) {
      const meter = this.#spending.meterOf(policy, from);
      const span = { from, until: meter.period.end };
      const committed = this.#ofOthers(policy, span, queue, leaving);
      for (const [resource, unspent] of meter.left(from)) {
        const amount = amounts.get(resource) ?? 0n;
        const needed = amount * secondsWithin(span, end);
        const left = larger(0n, unspent - (committed.get(resource) ?? 0n));
        if (needed <= left) continue;
        const affordable = Number(left / amount) * 1000;
        if (worst && worst.affordable <= affordable) continue;
        worst = { kind: 'overBudget', policy, resource, until: span.until, amounts, needed, left, affordable };
      }
    }
    return worst;
  }

  /** One for each resource of a budget that would not last a running Workload until the end of the period. */
  limitsOfExtension(running: ReservedWorkload, now: number): ExtensionLimit[] {
    const [{ queue }, amounts, from] = [running.quota, amountsOf(running.quota), wholeSecond(now)];
    const plainEnd = endFrom(running, from) - grantedTo(running);
    return (queue.settings.budgets ?? []).flatMap((policy) => {
      const meter = this.#spending.meterOf(policy, from);
      const committed = this.#ofOthers(policy, { from, until: meter.period.end }, queue, [running]);
      return [...meter.left(from)].flatMap(([resource, unspent]) => {
        const amount = amounts.get(resource);
        const left = larger(0n, unspent - (committed.get(resource) ?? 0n));
        const lastsUntil = amount ? from + Number(left / amount) * 1000 : Infinity;
        const message = `the ${resource} budget of QueuePolicy ${policy} covers no more, beside what other running Workloads may spend`;
        return lastsUntil < meter.period.end ? { most: lastsUntil - plainEnd, reason: 'ExceedsBudget', message } : [];
      });
    });
  }

  /**
   * Tells when an inadmissible Workload fits at the earliest, if trying it now would only find it over the same budget again.
   * A spent-down budget can have thousands waiting. The answers are valid until usage changes.
   */
  stillOver(
    queue: ClusterQueueState,
    now: number,
  ): (workload: WorkloadInfo, verdict: OverBudget) => number | undefined {
    const from = wholeSecond(now);
    const lefts = new Map<string, Amounts>();
    const leftOf = (policy: string, until: number): Amounts => {
      const committed = this.#ofOthers(policy, { from, until }, queue, []);
      const unspent = this.#spending.meterOf(policy, from).left(from);
      return mapAmounts(unspent, (amount, resource) => larger(0n, amount - (committed.get(resource) ?? 0n)));
    };
    let needsNoVictim: ((amounts: Amounts) => boolean) | undefined;
    return (workload, { policy, resource, until, amounts }) => {
      if (until <= from || workload.facts.replaces || !(needsNoVictim ??= needsNoVictimIn(queue))(amounts))
        return undefined;
      const [left, amount] = [
        getOrCreate(lefts, policy, () => leftOf(policy, until)).get(resource),
        amounts.get(resource),
      ];
      // The budget may have been edited since the verdict.
      if (left === undefined || !amount) return undefined;
      const affordable = Number(left / amount) * 1000;
      return affordable < Math.min(timeLeftOf(workload), until - from) ? until - affordable : undefined;
    };
  }

  /** A preemptor's claim counts too: its victims would have stopped for nothing if another took the budget meanwhile. */
  #ofOthers(policy: string, span: Span, { tree }: ClusterQueueState, without: readonly WorkloadInfo[]): Amounts {
    const committed = sum(this.#totalOf(policy, span));
    for (const each of without)
      if (isReserved(each) && isUnder(each.queue, policy)) addRunning(committed, each, span, -1n);
    for (const { preemptor, queue, assignment } of tree.claims) {
      const end = span.from + timeLeftOf(preemptor);
      if (end < Infinity && isUnder(queue, policy) && !without.includes(preemptor))
        addTimes(committed, amountsOf(assignment), secondsWithin(span, end));
    }
    return committed;
  }

  #totalOf(policy: string, span: Span): Amounts {
    const known = this.#totals.get(policy);
    if (known?.from === span.from && known.until === span.until) return known.amounts;
    const amounts = new Map<string, bigint>();
    for (const queue of this.#queues.values())
      if (isUnder(queue, policy)) for (const running of queue.reserved) addRunning(amounts, running, span, 1n);
    this.#totals.set(policy, { ...span, amounts });
    return amounts;
  }
}

const isUnder = (queue: ClusterQueueState | undefined, policy: string): boolean =>
  queue?.settings.budgets?.includes(policy) ?? false;

/** A Workload that fits in every flavor preempts nobody, and so cannot count on what a victim would have spent. */
function needsNoVictimIn(queue: ClusterQueueState): (amounts: Amounts) => boolean {
  if (!queue.mayPreempt || queue.topologies.size > 0) return () => !queue.mayPreempt;
  const cells = queue.flavorResources.map((each) => ({ ...each, unused: free(plannedUsage, queue.node.cell(each)) }));
  return (amounts) => cells.every(({ resource, unused }) => (amounts.get(resource) ?? unused) <= unused);
}

const secondsWithin = ({ from, until }: Span, end: number): bigint =>
  BigInt(Math.max(0, Math.min(end, until) - from) / 1000);

/** When it stops spending. While it waits for admission checks all its time lies ahead, and once evicted none does. */
function endFrom(running: ReservedWorkload, now: number): number {
  const { facts, unstoredAdmission } = running;
  return facts.isEvicted && !unstoredAdmission ? now : (facts.admittedAt ?? now) + timeLeftOf(running);
}

function addTimes(totals: Map<string, bigint>, amounts: Amounts, factor: bigint): void {
  for (const [resource, amount] of amounts) addTo(totals, resource, amount * factor);
}

function addRunning(totals: Map<string, bigint>, running: ReservedWorkload, span: Span, sign: bigint): void {
  addTimes(totals, amountsOf(running.quota), sign * secondsWithin(span, endFrom(running, span.from)));
}
