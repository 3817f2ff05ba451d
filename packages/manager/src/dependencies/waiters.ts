import { dependenciesOf, type KubeObject, type Sighting } from '@sluice/api';
import { updateSet } from '@sluice/core/internal';

/** A job, or a Workload that keeps its own record, whose record still lacks the end of some dependency. */
export interface Waiter {
  /** The key of its reconciler. */
  readonly id: string;
  readonly object: KubeObject;
  /** By name, what was seen of a dependency and may not be stored yet. */
  readonly unstored: Map<string, Sighting>;
  /** What it is listed under. */
  readonly awaited: readonly string[];
}

const NOBODY: ReadonlySet<Waiter> = new Set();

/** Finds those that wait for a job, so that an end costs only as much as it has dependents. */
export class Waiters {
  readonly #byId = new Map<string, Waiter>();
  /** By the UID of the job that they have seen, or else by `namespace/kind/name`. */
  readonly #awaiting = new Map<string, Set<Waiter>>();

  get isEmpty(): boolean {
    return this.#byId.size === 0;
  }

  get(id: string): Waiter | undefined {
    return this.#byId.get(id);
  }

  /** Those that have seen the job with this UID. */
  following(uid: string): ReadonlySet<Waiter> {
    return this.#awaiting.get(uid) ?? NOBODY;
  }

  /** Those that have yet to see a job of this name. */
  expecting(namespace: string | undefined, name: string): ReadonlySet<Waiter> {
    return this.#awaiting.get(`${namespace}/${name}`) ?? NOBODY;
  }

  set(id: string, object: KubeObject | undefined): void {
    const old = this.#byId.get(id);
    if (old) this.#index(old, -1);
    const open = object ? dependenciesOf(object).filter(({ seen }) => !seen?.end) : [];
    if (!object || open.length === 0) return;
    const kept = old?.object.metadata.uid === object.metadata.uid ? [...(old?.unstored ?? [])] : [];
    const unstored = new Map(kept.filter(([name]) => open.some((dependency) => dependency.name === name)));
    const awaited = open.map(
      ({ name, seen }) => (seen ?? unstored.get(name))?.uid ?? `${object.metadata.namespace}/${name}`,
    );
    this.#index({ id, object, unstored, awaited: [...new Set(awaited)] }, 1);
  }

  /** Keeps what it has seen of a job until its record has that. */
  remember({ id, object, unstored }: Waiter, name: string, sighting: Sighting): void {
    if (!unstored.get(name)?.end) unstored.set(name, sighting);
    this.set(id, object);
  }

  #index(waiter: Waiter, sign: 1 | -1): void {
    if (sign > 0) this.#byId.set(waiter.id, waiter);
    else this.#byId.delete(waiter.id);
    for (const value of waiter.awaited) updateSet(this.#awaiting, value, waiter, sign);
  }
}
