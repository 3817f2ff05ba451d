// QueuePolicy `perUser`: how much one user may hold at once, and whether the user who holds least goes first.
import type { QueuePolicy } from '@sluice/api';
import { larger, mapAmounts, type Amounts } from '../../../base/amounts.ts';
import { sameJson, unlessEmpty } from '../../../base/json.ts';
import type { Claim } from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { PendingGroup } from '../../model/pending-group.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';
import { nearestSetting } from '../../model/policy.ts';
import type { Policy, PolicyHooks, PolicyHost, PolicyReport, QueueSettings } from '../../model/policy.ts';
import { smallestCountOf } from '../../model/shapes.ts';
import { amountsAt, amountsOf } from '../../model/totals.ts';
import { untilCorrected, type Verdict, type VerdictOf } from '../../model/waiting-reasons.ts';
import { queueOf, type ReservedWorkload, type WorkloadInfo } from '../../model/workload-info.ts';
import { countedBy, describeUserLimit, limitsOf, type Holding, type UserLimit } from './limits.ts';
import { Users } from './users.ts';

declare module '../../model/policy.ts' {
  interface QueueSettings {
    /** The QueuePolicies under which users' holdings are counted. Absent if there is none. */
    readonly usersCountedBy?: readonly string[];
    /** Those of all policies above. None overrides another. */
    readonly userLimits?: readonly UserLimit[];
    /** The QueuePolicy that has switched `takeTurns` on. */
    readonly turnsBy?: string;
  }
}

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    /** `adds` is what the Workload needs of it, at its smallest. */
    userLimitReached: UserLimit & { adds: bigint };
    exceedsUserLimit: UserLimit & { adds: bigint };
  }
}

export interface UserLimitReached extends VerdictOf<'userLimitReached'> {}
export interface ExceedsUserLimit extends VerdictOf<'exceedsUserLimit'> {}

export const perUser: Policy<UserLimitReached | ExceedsUserLimit> = {
  reasons: {
    userLimitReached: {
      reason: 'UserLimitReached',
      message: (limit) => `With it, its user would have more than ${describeUserLimit(limit)}`,
      wakesOn: ['group'],
      blocksNobody: true,
    },
    exceedsUserLimit: {
      ...untilCorrected<ExceedsUserLimit>(
        'UserLimitReached',
        (limit) => `It can never start, since it alone needs more than ${describeUserLimit(limit)}`,
      ),
      isTooLarge: true,
    },
  },
  create: (host) => new PerUser(host),
};

const NOTHING: Amounts = new Map();

/** A slice of an elastic job adds no Workload, and only what its predecessor does not hold. */
function addedTo(predecessor: ReservedWorkload | undefined, { facts }: WorkloadInfo, amounts: Amounts): Holding {
  if (predecessor?.facts.user !== facts.user) return { running: 1, amounts };
  const held = amountsOf(predecessor.quota);
  return { running: 0, amounts: mapAmounts(amounts, (amount, name) => larger(0n, amount - (held.get(name) ?? 0n))) };
}

const smallestCountsOf = ({ shape }: WorkloadInfo): number[] => shape.podSetInfos.map(smallestCountOf);

const limitsResources = ({ resource }: UserLimit): boolean => resource !== undefined;

class PerUser implements PolicyHooks {
  readonly #host: PolicyHost;
  readonly #users = new Users();
  /** What each claim is counted for. Its predecessor may change while it lasts. */
  readonly #claimed = new WeakMap<Claim, Holding>();
  #hasNewQuotas = false;

  constructor(host: PolicyHost) {
    this.#host = host;
  }

  settingsFrom(policies: readonly QueuePolicy[]): QueueSettings {
    const limits = policies.flatMap(limitsOf);
    const turns = nearestSetting(policies, (spec) => spec.perUser?.takeTurns);
    const turnsBy = turns?.value ? turns.policy.metadata.name : undefined;
    const names = new Set([...limits.map(({ policy }) => policy), ...(turnsBy ? [turnsBy] : [])]);
    return { usersCountedBy: unlessEmpty([...names]), userLimits: unlessEmpty(limits), turnsBy };
  }

  filter(workload: WorkloadInfo, queue: ClusterQueueState): Verdict | undefined {
    const limits = queue.settings.userLimits;
    if (!limits?.some(limitsResources)) return undefined;
    const own = { running: 1, amounts: amountsAt(workload.shape.podSetInfos, smallestCountsOf(workload), queue) };
    const limit = limits.find((each) => countedBy(each, own) > larger(0n, each.limit));
    return limit && { kind: 'exceedsUserLimit', ...limit, adds: countedBy(limit, own) };
  }

  groupOf({ facts }: WorkloadInfo, { settings }: ClusterQueueState): PendingGroup | undefined {
    return settings.usersCountedBy && this.#users.named(facts.user);
  }

  bars({ workload, queue, predecessor }: AdmissionAttempt, podCounts: readonly number[]): Verdict | undefined {
    const limits = queue.settings.userLimits;
    if (!limits) return undefined;
    const holdings = this.#users.byName.get(workload.facts.user)?.holdings;
    const amounts = limits.some(limitsResources) ? amountsAt(workload.shape.podSetInfos, podCounts, queue) : NOTHING;
    const added = addedTo(predecessor, workload, amounts);
    const claimed = workload.claim && this.#claimed.get(workload.claim);
    for (const limit of limits) {
      const adds = countedBy(limit, added);
      const others = countedBy(limit, holdings?.get(limit.policy)) - countedBy(limit, claimed);
      if (adds > 0n && others + adds > limit.limit) return { kind: 'userLimitReached', ...limit, adds };
    }
    return undefined;
  }

  /** Under `LowerOrNewerEqualPriority`, an older Workload would otherwise take back at once what a turn has given. */
  readonly protects = (candidate: ReservedWorkload, { workload, queue }: AdmissionAttempt): boolean => {
    if (!queue.settings.turnsBy || candidate.quota.queue !== queue) return false;
    const [theirs, ours] = [candidate.facts, workload.facts];
    if (theirs.priority !== ours.priority || theirs.user === ours.user || candidate.isEvicted || theirs.hasEnded)
      return false;
    const { byName } = this.#users;
    const theirRank = byName.get(theirs.user)?.rankIn(queue, amountsOf(candidate.quota)) ?? 0;
    return theirRank < (byName.get(ours.user)?.rankIn(queue) ?? 0);
  };

  onUsage({ facts, quota }: ReservedWorkload, sign: 1 | -1): void {
    const policies = quota.queue.settings.usersCountedBy;
    if (policies) this.#users.count(facts.user, policies, { running: 1, amounts: amountsOf(quota) }, sign);
  }

  /** A claim counts too: its victims would have stopped for nothing if the user started another job meanwhile. */
  onClaim(claim: Claim, sign: 1 | -1): void {
    const { preemptor, queue, predecessor, assignment } = claim;
    const policies = queue.settings.usersCountedBy;
    if (!policies) return;
    const added = this.#claimed.get(claim) ?? addedTo(predecessor, preemptor, amountsOf(assignment));
    this.#claimed.set(claim, added);
    this.#users.count(preemptor.facts.user, policies, added, sign);
  }

  onTreeRebuilt(): void {
    this.#hasNewQuotas = true;
  }

  /** Claims may have ended since the cycle began. */
  startCycle(): undefined {
    this.settle();
  }

  settle(): void {
    if (this.#hasNewQuotas) this.#measureQueues();
    for (const user of this.#users.takeChanged()) for (const eqClass of user.eqClasses) this.#review(eqClass);
  }

  report(policy: QueuePolicy, report: PolicyReport): PolicyReport {
    if (!policy.spec.perUser) return report;
    const [{ name }, limits] = [policy.metadata, limitsOf(policy)];
    const holders = [...(this.#users.holders.get(name) ?? [])];
    const atLimit = holders.filter(({ holdings }) =>
      limits.some((limit) => countedBy(limit, holdings.get(name)) >= larger(1n, limit.limit)),
    );
    return { ...report, status: { ...report.status, perUser: { users: holders.length, atLimit: atLimit.length } } };
  }

  /** Moves a class to its user's turn, and has it tried again if it has come within the limits or passed one. */
  #review(eqClass: EquivalenceClass): void {
    if (eqClass.isInadmissible) {
      const { first, isAsleep, verdict } = eqClass;
      const queue = queueOf(first);
      const bar = this.bars(this.#host.attemptFor(first, queue, 0), smallestCountsOf(first));
      if (!sameJson(bar, isAsleep ? verdict : undefined)) queue.pending.wakeClass(eqClass);
    }
    if (this.#users.reaches.size > 0) queueOf(eqClass.first).pending.resort(eqClass);
  }

  #measureQueues(): void {
    const { reaches, byName } = this.#users;
    this.#hasNewQuotas = false;
    reaches.clear();
    for (const queue of this.#host.queues.values()) {
      if (!queue.settings.turnsBy) continue;
      const reach = new Map<string, number>();
      for (const each of queue.flavorResources) {
        const most = Number(queue.node.cell(each).maxAvailable);
        if (most > 0) reach.set(each.resource, (reach.get(each.resource) ?? 0) + most);
      }
      reaches.set(queue, reach);
    }
    for (const user of byName.values())
      for (const eqClass of user.eqClasses) queueOf(eqClass.first).pending.resort(eqClass);
  }
}
