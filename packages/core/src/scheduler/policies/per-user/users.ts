import { updateSet } from '../../../base/maps.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { PendingGroup } from '../../model/pending-group.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';

/** An amount of a resource or, without one, a number of Workloads. */
export interface Part {
  readonly resource: string | undefined;
  readonly amount: bigint;
}

/** A resource may be in several parts, one for each flavor. */
export function totalIn(parts: readonly Part[], resource: string | undefined): bigint {
  let total = 0n;
  for (const part of parts) if (part.resource === resource) total += part.amount;
  return total;
}

/** What one user holds and has waiting. */
export class User implements PendingGroup {
  readonly key: string;
  readonly eqClasses = new Set<EquivalenceClass>();
  /** Over the subtree of each policy's target. They are few, and a list is much cheaper than a Map for each user. */
  held: { readonly policy: string; readonly resource: string | undefined; amount: bigint }[] = [];
  isChanged = false;
  readonly #users: Users;

  constructor(name: string, users: Users) {
    this.key = name;
    this.#users = users;
  }

  holds(policy: string, resource: string | undefined): bigint {
    for (const each of this.held) if (each.resource === resource && each.policy === policy) return each.amount;
    return 0n;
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

  onEmpty(): void {
    this.#users.noteChange(this);
  }
}

/** The users that hold or wait for quota under a policy with `perUser`. */
export class Users {
  readonly byName = new Map<string, User>();
  /** By policy, those who hold something under it. */
  readonly holders = new Map<string, Set<User>>();
  /** For each queue whose users take turns, the most that it could get of each resource. None is 0. */
  readonly reaches = new Map<ClusterQueueState, ReadonlyMap<string, number>>();
  #changed: User[] = [];

  named(name: string): User {
    let user = this.byName.get(name);
    if (!user) {
      this.byName.set(name, (user = new User(name, this)));
      this.noteChange(user);
    }
    return user;
  }

  count(name: string, policies: readonly string[], parts: readonly Part[], sign: 1 | -1): void {
    const user = this.named(name);
    for (const policy of policies) {
      for (const { resource, amount } of parts) {
        const known = user.held.find((each) => each.resource === resource && each.policy === policy);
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
      if (user.held.some(({ amount }) => amount === 0n)) this.#dropEmpty(user);
      if (user.held.length + user.eqClasses.size === 0) this.byName.delete(user.key);
    }
    return changed;
  }

  #dropEmpty(user: User): void {
    for (const { policy, resource, amount } of user.held)
      if (resource === undefined && amount === 0n) updateSet(this.holders, policy, user, -1);
    user.held = user.held.filter(({ amount }) => amount !== 0n);
  }
}
