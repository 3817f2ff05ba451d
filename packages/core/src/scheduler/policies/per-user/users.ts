import { addTo, type Amounts } from '../../../base/amounts.ts';
import { getOrCreate, updateSet } from '../../../base/maps.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { PendingGroup } from '../../model/pending-group.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';
import type { Holding } from './limits.ts';

/** What one user holds and has waiting. */
export class User implements PendingGroup {
  readonly key: string;
  readonly eqClasses = new Set<EquivalenceClass>();
  /** By policy, over the subtree of its target. */
  readonly holdings = new Map<string, { running: number; amounts: Map<string, bigint> }>();
  isChanged = false;
  readonly #users: Users;

  constructor(name: string, users: Users) {
    this.key = name;
    this.#users = users;
  }

  /** The largest part that the user holds of any resource that the queue can get. */
  rankIn(queue: ClusterQueueState, without?: Amounts): number {
    const { turnsBy } = queue.settings;
    const held = turnsBy === undefined ? undefined : this.holdings.get(turnsBy);
    if (!held) return 0;
    let rank = 0;
    for (const [resource, reach] of this.#users.reaches.get(queue) ?? [])
      rank = Math.max(rank, Number((held.amounts.get(resource) ?? 0n) - (without?.get(resource) ?? 0n)) / reach);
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

  count(name: string, policies: readonly string[], { running, amounts }: Holding, sign: 1 | -1): void {
    const user = this.named(name);
    for (const policy of policies) {
      const held = getOrCreate(user.holdings, policy, () => {
        updateSet(this.holders, policy, user, 1);
        return { running: 0, amounts: new Map() };
      });
      held.running += sign * running;
      for (const [resource, amount] of amounts) addTo(held.amounts, resource, sign > 0 ? amount : -amount);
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
      for (const [policy, { running, amounts }] of user.holdings) {
        if (running > 0 || amounts.values().some((amount) => amount !== 0n)) continue;
        user.holdings.delete(policy);
        updateSet(this.holders, policy, user, -1);
      }
      if (user.holdings.size + user.eqClasses.size === 0) this.byName.delete(user.key);
    }
    return changed;
  }
}
