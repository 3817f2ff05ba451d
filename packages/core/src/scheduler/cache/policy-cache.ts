import type { QueuePolicy } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { ascending } from '../model/order.ts';
import { pathOf, type QuotaNode, type Tree } from '../quota/tree.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { ChangeLog } from './change-log.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import { Commitments } from '../policies/budgets/commitments.ts';
import { History } from '../policies/share-history/index.ts';
import { createdAt, reservedIn, nearestSpan, rulesOf, type Rules, type SpentBudget } from '../model/time-limit.ts';
import { Spending } from '../policies/budgets/spending.ts';

/** The QueuePolicies, and all that they count or wait for as time passes. */
export class PolicyCache {
  readonly objects = new Map<string, QueuePolicy>();
  readonly history = new History();
  readonly spending: Spending;
  readonly commitments: Commitments;
  readonly #queues: ReadonlyMap<string, ClusterQueueState>;
  readonly #changeLog: ChangeLog;
  readonly #spent = new Map<string, readonly SpentBudget[]>();
  readonly #alarms = new Map<ClusterQueueState, number>();
  #byTarget: Map<string, QueuePolicy[]> | undefined;
  /** When the oldest policy was created, if there is one. */
  #oldest: number | undefined;
  #budgetsTurnAt = Infinity;
  #hasNewStatus = true;

  constructor(
    queues: ReadonlyMap<string, ClusterQueueState>,
    workloads: ReadonlyMap<string, WorkloadInfo>,
    changeLog: ChangeLog,
  ) {
    this.spending = new Spending(queues, workloads);
    this.commitments = new Commitments(queues, this.spending);
    this.#queues = queues;
    this.#changeLog = changeLog;
  }

  get wakeAt(): number {
    return Math.min(this.#budgetsTurnAt, this.history.wakeAt, ...this.#alarms.values());
  }

  /** Returns whether the rules of any queue may have changed. */
  set(name: string, policy: QueuePolicy | undefined, now: number): boolean {
    const old = this.objects.get(name);
    if (policy) this.objects.set(name, policy);
    else this.objects.delete(name);
    if (!policy?.spec.budget) {
      this.#spent.delete(name);
      this.commitments.forget(name);
    }
    this.spending.setPolicy(name, policy, now);
    this.#byTarget = undefined;
    this.#hasNewStatus = true;
    if (old && policy && old.metadata.uid === policy.metadata.uid) return !sameJson(old.spec, policy.spec);
    this.#findOldest();
    return true;
  }

  /** A run that is older than every policy is spared by all, so a cluster without policies records nothing. */
  lacksLimitRecord({ facts: { timeLimit, recordedLimit, admittedAt = Infinity } }: WorkloadInfo): boolean {
    return (timeLimit ?? recordedLimit) === undefined && this.#oldest !== undefined && admittedAt >= this.#oldest;
  }

  /** Call this when a tree has been rebuilt. */
  cover({ nodes }: Tree): void {
    this.spending.reset();
    for (const node of nodes) {
      this.history.track(
        node,
        nearestSpan(this.above(node), ({ history }) => history?.halfLife),
      );
    }
  }

  /** The nearest first, and of those with one target the oldest. */
  above(node: QuotaNode): QueuePolicy[] {
    if (this.objects.size === 0) return [];
    const byTarget = (this.#byTarget ??= Map.groupBy(
      [...this.objects.values()].sort(
        (a, b) => createdAt(a) - createdAt(b) || ascending(a.metadata.name, b.metadata.name),
      ),
      ({ spec }) => idOf(spec.targetRef),
    ));
    return pathOf(node).flatMap((each) => byTarget.get(idOf(each)) ?? []);
  }

  rulesFor(node: QuotaNode): Rules {
    const policies = this.above(node);
    return rulesOf(
      policies,
      policies.flatMap(({ metadata }) => this.#spent.get(metadata.name) ?? []),
    );
  }

  /** Has the queue looked at again at that time. */
  remind(queue: ClusterQueueState, time: number): void {
    this.#alarms.set(queue, Math.min(time, this.#alarms.get(queue) ?? Infinity));
  }

  /** Call this before usage changes. */
  remember(now: number): void {
    const revised = this.history.advance(now);
    if (revised.length === 0) return;
    for (const queue of this.#queues.values()) {
      if (pathOf(queue.node).some((node) => revised.includes(node))) this.#changeLog.noteQueue(queue);
    }
  }

  /** Does what is due. Returns whether a budget has run out or been renewed, which changes the rules of its queues. */
  advance(now: number): boolean {
    this.remember(now);
    for (const [queue, time] of this.#alarms) {
      if (time <= now && this.#alarms.delete(queue)) this.#changeLog.dirty.add(queue);
    }
    if (this.#hasNewStatus || this.spending.budgets.next().done) this.spending.prune();
    this.#hasNewStatus = false;
    this.#budgetsTurnAt = Infinity;
    let hasTurned = false;
    for (const policy of this.spending.budgets) {
      const meter = this.spending.meterOf(policy, now)!;
      const spent = meter.exhausted(now).map((resource) => ({ policy, resource, until: meter.period.end }));
      hasTurned ||= !sameJson(spent, this.#spent.get(policy) ?? []);
      this.#spent.set(policy, spent);
      this.#budgetsTurnAt = Math.min(this.#budgetsTurnAt, meter.nextTurn(now));
    }
    return hasTurned;
  }

  #findOldest(): void {
    const before = this.#oldest ?? Infinity;
    this.#oldest = this.objects.size > 0 ? Math.min(...this.objects.values().map(createdAt)) : undefined;
    if ((this.#oldest ?? Infinity) >= before) return;
    for (const holder of this.#queues.values().flatMap(reservedIn)) {
      if (this.lacksLimitRecord(holder)) this.#changeLog.noteWorkload(holder);
    }
  }
}

const idOf = ({ kind, name }: { kind: string; name: string }): string => `${kind}/${name}`;
