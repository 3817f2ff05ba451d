import { updateSet } from '../../../base/maps.ts';
import type { Claim } from '../../model/allocation.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { Subclass } from '../../model/equivalence-class.ts';
import type { PendingGroup } from '../../model/pending-group.ts';
import type { PolicyHost } from '../../model/policy.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import type { ReservedWorkload, WorkloadInfo } from '../../model/workload-info.ts';
import type { Tally } from './limits.ts';
import { neededOf, takenOver, totalIn, type Part } from './parts.ts';

interface Holding {
  readonly policy: string;
  readonly resource: string | undefined;
  amount: bigint;
}

/** What one user holds and has waiting. */
export class User implements PendingGroup {
  readonly key: string;
  readonly subclasses = new Set<Subclass>();
  /** Over the subtree of each policy's target. They are few, and a list is much cheaper than a Map for each user. */
  readonly held: Holding[] = [];
  isChanged = false;
  isForgotten = false;
  readonly #users: Users;

  constructor(name: string, users: Users) {
    this.key = name;
    this.#users = users;
  }

  holds(policy: string, resource: string | undefined): bigint {
    return this.holdingOf(policy, resource)?.amount ?? 0n;
  }

  holdingOf(policy: string, resource: string | undefined): Holding | undefined {
    for (const each of this.held) if (each.resource === resource && each.policy === policy) return each;
    return undefined;
  }

  /** The largest share that the user holds of any resource that the queue can get. */
  rankIn(queue: ClusterQueueState, without: readonly Part[] = []): number {
    const { turnsBy } = queue.settings;
    if (turnsBy === undefined || this.held.length === 0) return 0;
    let rank = 0;
    for (const [resource, reach] of this.#users.reaches.get(queue) ?? [])
      rank = Math.max(rank, Number(this.holds(turnsBy, resource) - totalIn(without, resource)) / reach);
    return rank;
  }

  barOf(workload: WorkloadInfo, queue: ClusterQueueState): Verdict | undefined {
    return this.barAt(workload, queue, this.#users.host.predecessorOf(workload, queue));
  }

  /** The first limit that the user would pass with the Workload, at these counts of Pods or else at its smallest. */
  barAt(
    workload: WorkloadInfo,
    queue: ClusterQueueState,
    predecessor: ReservedWorkload | undefined,
    podCounts?: readonly number[],
  ): Verdict | undefined {
    const old = takenOver(predecessor, workload);
    const claimed = workload.claim && this.#users.claimed.get(workload.claim);
    for (const { policy, resource, limit } of queue.settings.userLimits ?? []) {
      const adds = neededOf(resource, workload, queue, podCounts) - (old ? totalIn(old, resource) : 0n);
      const others = this.holds(policy, resource) - (claimed ? totalIn(claimed, resource) : 0n);
      if (adds > 0n && others + adds > limit) return { kind: 'userLimitReached', policy, resource, limit, adds };
    }
    return undefined;
  }

  onEmpty(): void {
    this.#users.noteChange(this);
  }
}

/** The users that hold or wait for quota under a policy with `perUser`. */
export class Users {
  readonly byName = new Map<string, User>();
  /** By policy, those who hold something under it, or once did and are not forgotten yet. */
  readonly holders = new Map<string, Set<User>>();
  /** For each queue whose users take turns, the most that it could get of each resource. None is 0. */
  readonly reaches = new Map<ClusterQueueState, ReadonlyMap<string, number>>();
  /** What each claim is counted for. Its predecessor may change while it lasts. */
  readonly claimed = new WeakMap<Claim, Part[]>();
  readonly host: PolicyHost;
  #changed: User[] = [];

  constructor(host: PolicyHost) {
    this.host = host;
  }

  /** A Workload keeps its group while it runs, and that spares a search among thousands of names. */
  find({ group, facts }: WorkloadInfo): User | undefined {
    const isCurrent = group instanceof User && !group.isForgotten && group.key === facts.user;
    return isCurrent ? group : this.byName.get(facts.user);
  }

  findOrAdd(workload: WorkloadInfo): User {
    let user = this.find(workload);
    if (!user) {
      user = new User(workload.facts.user, this);
      this.byName.set(user.key, user);
      this.noteChange(user);
    }
    return user;
  }

  count(workload: WorkloadInfo, tallies: readonly Tally[], parts: readonly Part[], sign: 1 | -1): void {
    const user = this.findOrAdd(workload);
    for (const { policy, resources } of tallies) {
      for (const { resource, amount } of parts) {
        if (resource !== undefined && resources && !resources.includes(resource)) continue;
        const known = user.holdingOf(policy, resource);
        if (known) known.amount = sign > 0 ? known.amount + amount : known.amount - amount;
        else user.held.push({ policy, resource, amount: sign > 0 ? amount : -amount });
        if (!known && resource === undefined) updateSet(this.holders, policy, user, 1);
      }
    }
    this.noteChange(user);
  }

  noteChange(user: User): void {
    if (!user.isChanged) this.#changed.push(user);
    user.isChanged = true;
  }

  /** Those who have changed since the last call. Each edit of a Workload counts it out and in, so only this forgets any. */
  takeChanged(): readonly User[] {
    const changed = this.#changed;
    if (changed.length > 0) this.#changed = [];
    for (const user of changed) {
      user.isChanged = false;
      if (user.subclasses.size === 0 && user.held.every(({ amount }) => amount === 0n)) this.#forget(user);
    }
    return changed;
  }

  #forget(user: User): void {
    user.isForgotten = true;
    this.byName.delete(user.key);
    for (const { policy, resource } of user.held) if (resource === undefined) updateSet(this.holders, policy, user, -1);
  }
}
