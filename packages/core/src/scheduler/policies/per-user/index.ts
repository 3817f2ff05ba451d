// QueuePolicy `perUser`: how much one user may hold at once, and whether the user who holds least goes first.
import type { QueuePolicy } from '@sluice/api';
import { larger } from '../../../base/amounts.ts';
import { sameJson, unlessEmpty } from '../../../base/json.ts';
import type { Claim } from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { PendingGroup } from '../../model/pending-group.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';
import { nearestSetting } from '../../model/policy.ts';
import type { Policy, PolicyHooks, PolicyHost, PolicyReport, QueueSettings } from '../../model/policy.ts';
import { smallestCountOf } from '../../model/shapes.ts';
import { podsOf } from '../../model/totals.ts';
import { untilCorrected, type Verdict, type VerdictOf } from '../../model/waiting-reasons.ts';
import { queueOf, type HeldQuota, type ReservedWorkload, type WorkloadInfo } from '../../model/workload-info.ts';
import { describeUserLimit, limitsOf, type UserLimit } from './limits.ts';
import { totalIn, Users, type Part } from './users.ts';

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

/** What a Workload with this quota counts for. Pods count whether or not the queue covers them. */
function partsOf(quota: Pick<HeldQuota, 'podSets'>): Part[] {
  const parts: Part[] = [
    { resource: undefined, amount: 1n },
    { resource: 'pods', amount: BigInt(podsOf(quota)) },
  ];
  for (const { charges } of quota.podSets) {
    for (const {
      flavorResource: { resource },
      amount,
    } of charges)
      if (resource !== 'pods') parts.push({ resource, amount });
  }
  return parts;
}

/** What a Workload would count for against one limit, with these counts of Pods. */
function neededOf(
  { resource }: UserLimit,
  { shape }: WorkloadInfo,
  counts: readonly number[],
  queue: ClusterQueueState,
): bigint {
  if (resource === undefined) return 1n;
  if (resource !== 'pods' && !queue.covered.has(resource)) return 0n;
  return shape.podSetInfos.reduce(
    (total, { perPod }, index) =>
      total + (resource === 'pods' ? 1n : (perPod.get(resource) ?? 0n)) * BigInt(counts[index] ?? 0),
    0n,
  );
}

/** What a slice of an elastic job takes over from its predecessor, and so does not add. */
const takenOver = (predecessor: ReservedWorkload | undefined, { facts }: WorkloadInfo): Part[] | undefined =>
  predecessor?.facts.user === facts.user ? partsOf(predecessor.quota) : undefined;

function addedBy({ preemptor, predecessor, assignment }: Claim): Part[] {
  const [parts, old] = [partsOf(assignment), takenOver(predecessor, preemptor)];
  if (!old) return parts;
  return Array.from(new Set(parts.map(({ resource }) => resource)), (resource) => ({
    resource,
    amount: larger(0n, totalIn(parts, resource) - totalIn(old, resource)),
  }));
}

const smallestCountsOf = ({ shape }: WorkloadInfo): number[] => shape.podSetInfos.map(smallestCountOf);

class PerUser implements PolicyHooks {
  readonly #host: PolicyHost;
  readonly #users = new Users();
  /** What each claim is counted for. Its predecessor may change while it lasts. */
  readonly #claimed = new WeakMap<Claim, Part[]>();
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
    for (const limit of queue.settings.userLimits ?? []) {
      const adds = limit.resource ? neededOf(limit, workload, smallestCountsOf(workload), queue) : 0n;
      if (adds > 0n && adds > limit.limit) return { kind: 'exceedsUserLimit', ...limit, adds };
    }
    return undefined;
  }

  groupOf({ facts }: WorkloadInfo, { settings }: ClusterQueueState): PendingGroup | undefined {
    return settings.usersCountedBy && this.#users.named(facts.user);
  }

  bars({ workload, queue, predecessor }: AdmissionAttempt, podCounts: readonly number[]): Verdict | undefined {
    const limits = queue.settings.userLimits;
    if (!limits) return undefined;
    const user = this.#users.byName.get(workload.facts.user);
    const [old, claimed] = [takenOver(predecessor, workload), workload.claim && this.#claimed.get(workload.claim)];
    for (const limit of limits) {
      const { policy, resource } = limit;
      const adds = neededOf(limit, workload, podCounts, queue) - (old ? totalIn(old, resource) : 0n);
      const others = (user?.holds(policy, resource) ?? 0n) - (claimed ? totalIn(claimed, resource) : 0n);
      if (adds > 0n && others + adds > limit.limit)
        return { kind: 'userLimitReached', policy, resource, limit: limit.limit, adds };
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
    const theirRank = byName.get(theirs.user)?.rankIn(queue, partsOf(candidate.quota)) ?? 0;
    return theirRank < (byName.get(ours.user)?.rankIn(queue) ?? 0);
  };

  onUsage({ facts, quota }: ReservedWorkload, sign: 1 | -1): void {
    const policies = quota.queue.settings.usersCountedBy;
    if (policies) this.#users.count(facts.user, policies, partsOf(quota), sign);
  }

  /** A claim counts too: its victims would have stopped for nothing if the user started another job meanwhile. */
  onClaim(claim: Claim, sign: 1 | -1): void {
    const { preemptor, queue } = claim;
    const policies = queue.settings.usersCountedBy;
    if (!policies) return;
    const added = this.#claimed.get(claim) ?? addedBy(claim);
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
    const atLimit = holders.filter((user) =>
      limits.some(({ resource, limit }) => user.holds(name, resource) >= larger(1n, limit)),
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
    if (this.#users.reaches.size > 0 && !eqClass.isAsleep) queueOf(eqClass.first).pending.resort(eqClass);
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
