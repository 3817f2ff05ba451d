// QueuePolicy `perUser`: how much one user may hold at once, and whether the user who holds least goes first.
import type { QueuePolicy } from '@sluice/api';
import { larger } from '../../../base/amounts.ts';
import { unlessEmpty } from '../../../base/json.ts';
import type { Claim } from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { Subclass } from '../../model/equivalence-class.ts';
import type { PendingGroup } from '../../model/pending-group.ts';
import { nearestSetting } from '../../model/policy.ts';
import type { Policy, PolicyHooks, PolicyHost, PolicyReport, QueueSettings } from '../../model/policy.ts';
import { untilCorrected, type Verdict, type VerdictOf } from '../../model/waiting-reasons.ts';
import { queueOf, type ReservedWorkload, type WorkloadInfo } from '../../model/workload-info.ts';
import { describeUserLimit, limitsOf, tallyOf, type Tally, type UserLimit } from './limits.ts';
import { addedBy, neededOf, partsOf } from './parts.ts';
import { User, Users } from './users.ts';

declare module '../../model/policy.ts' {
  interface QueueSettings {
    /** What the QueuePolicies above count for each user. Absent if none counts. */
    readonly userTallies?: readonly Tally[];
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

/** One user may have thousands of different jobs waiting, and no call may take long. */
const REVIEWED_AT_ONCE = 1000;

class PerUser implements PolicyHooks {
  readonly #host: PolicyHost;
  readonly #users: Users;
  #hasNewQuotas = false;
  /** The subclasses of changed users that are still to be reviewed. */
  #unreviewed: Iterator<Subclass, void> | undefined;

  constructor(host: PolicyHost) {
    this.#host = host;
    this.#users = new Users(host);
  }

  settingsFrom(policies: readonly QueuePolicy[]): QueueSettings {
    const turns = nearestSetting(policies, (spec) => spec.perUser?.takeTurns);
    return {
      userTallies: unlessEmpty(policies.flatMap((policy) => tallyOf(policy) ?? [])),
      userLimits: unlessEmpty(policies.flatMap(limitsOf)),
      turnsBy: turns?.value ? turns.policy.metadata.name : undefined,
    };
  }

  filter(workload: WorkloadInfo, queue: ClusterQueueState): Verdict | undefined {
    for (const limit of queue.settings.userLimits ?? []) {
      const adds = limit.resource ? neededOf(limit.resource, workload, queue) : 0n;
      if (adds > 0n && adds > limit.limit) return { kind: 'exceedsUserLimit', ...limit, adds };
    }
    return undefined;
  }

  /** Where Workloads of one priority may preempt each other, it depends on the user which of them `protects` spares. */
  classKey({ facts }: WorkloadInfo, { settings, spec, preemptionConfig }: ClusterQueueState): string | undefined {
    if (!settings.turnsBy) return undefined;
    return spec.preemption.withinClusterQueue === 'LowerOrNewerEqualPriority' || preemptionConfig
      ? facts.user
      : undefined;
  }

  groupOf(workload: WorkloadInfo, { settings }: ClusterQueueState): PendingGroup | undefined {
    return settings.userTallies && this.#users.findOrAdd(workload);
  }

  bars({ workload, queue, predecessor }: AdmissionAttempt, podCounts: readonly number[]): Verdict | undefined {
    if (!queue.settings.userLimits) return undefined;
    const user = this.#users.find(workload) ?? new User(workload.facts.user, this.#users);
    return user.barAt(workload, queue, predecessor, podCounts);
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

  onUsage(workload: ReservedWorkload, sign: 1 | -1): void {
    const { quota } = workload;
    const tallies = quota.queue.settings.userTallies;
    if (tallies) this.#users.count(workload, tallies, partsOf(quota), sign);
  }

  /** A claim counts too: its victims would have stopped for nothing if the user started another job meanwhile. */
  onClaim(claim: Claim, sign: 1 | -1): void {
    const { preemptor, queue } = claim;
    const [tallies, { claimed }] = [queue.settings.userTallies, this.#users];
    if (!tallies) return;
    const added = claimed.get(claim) ?? addedBy(claim);
    claimed.set(claim, added);
    this.#users.count(preemptor, tallies, added, sign);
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
    const changed = this.#unreviewed ? [] : this.#users.takeChanged();
    if (changed.length === 0) return;
    this.#unreviewed = subclassesOf(changed);
    this.#reviewSome(false);
  }

  catchUp(): boolean {
    return this.#reviewSome(true);
  }

  report(policy: QueuePolicy, report: PolicyReport): PolicyReport {
    if (!policy.spec.perUser) return report;
    const [{ name }, limits] = [policy.metadata, limitsOf(policy)];
    const holders = [...(this.#users.holders.get(name) ?? [])].filter((user) => user.holds(name, undefined) > 0n);
    const atLimit = holders.filter((user) =>
      limits.some(({ resource, limit }) => user.holds(name, resource) >= larger(1n, limit)),
    );
    return { ...report, status: { ...report.status, perUser: { users: holders.length, atLimit: atLimit.length } } };
  }

  /** Returns whether more are left. If it `isLate`, the cycle that the change has caused may be over. */
  #reviewSome(isLate: boolean): boolean {
    for (let left = REVIEWED_AT_ONCE; left > 0; left--) {
      const subclass = this.#unreviewed?.next().value;
      if (!subclass) {
        this.#unreviewed = undefined;
        return false;
      }
      const queue = queueOf(subclass.first);
      queue.pending.review(subclass);
      if (isLate) this.#host.retry(queue);
    }
    return true;
  }

  /** Limits may have changed too, so every user is reviewed. */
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
    for (const user of byName.values()) this.#users.noteChange(user);
  }
}

function* subclassesOf(users: readonly User[]): Generator<Subclass, void, void> {
  for (const { subclasses } of users) yield* subclasses;
}
