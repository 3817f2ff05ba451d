import { updateSet } from '../../../base/maps.ts';

/** A Workload that waits for others. Each name begins with its namespace. */
export interface Waiter {
  readonly key: string;
  /** What others may call it. */
  readonly names: readonly string[];
  readonly awaited: readonly string[];
}

/** How many dependencies one search follows in each direction. A larger cycle goes unreported. */
const MOST_STEPS = 2000;

type Neighbours = (waiter: Waiter) => Iterable<Waiter>;

/** Adds all that can be reached from `start` to `found`, and pauses after each dependency. */
function* search(start: Waiter, next: Neighbours, found: Set<Waiter>): Generator<void> {
  const open = [start];
  for (let waiter = open.pop(); waiter; waiter = open.pop()) {
    for (const other of next(waiter)) {
      if (!found.has(other)) open.push(other);
      found.add(other);
      yield;
    }
  }
}

/** Knows which waiting Workloads wait for themselves, through others. */
export class Cycles {
  readonly #waiters = new Map<string, Waiter>();
  readonly #named = new Map<string, Set<Waiter>>();
  readonly #awaiting = new Map<string, Set<Waiter>>();
  /** For each that is on a cycle, all that both wait for it and are awaited by it. */
  readonly #members = new Map<Waiter, ReadonlySet<Waiter>>();

  /** The names that it awaits, and that wait for it in turn. */
  through(key: string): string[] {
    const waiter = this.#waiters.get(key);
    const members = waiter && this.#members.get(waiter);
    return members ? waiter.awaited.filter((name) => this.#named.get(name)?.isDisjointFrom(members) === false) : [];
  }

  /** Adds, replaces or removes a waiter. Returns the keys for which `through` may now answer differently. */
  set(key: string, waiter: Waiter | undefined): string[] {
    const old = this.#waiters.get(key);
    if (old === waiter || JSON.stringify(old) === JSON.stringify(waiter)) return [];
    const former = [...((old && this.#members.get(old)) ?? [])];
    for (const member of former) this.#members.delete(member);
    if (old) this.#index(old, -1);
    if (waiter) this.#index(waiter, 1);

    const changed = new Set(former);
    for (const start of [...(waiter ? [waiter] : []), ...former.filter((member) => member !== old)]) {
      const members = this.#members.has(start) ? new Set<Waiter>() : this.#cycleOf(start);
      for (const member of members) {
        this.#members.set(member, members);
        changed.add(member);
      }
    }
    return Array.from(changed, (member) => member.key);
  }

  #index(waiter: Waiter, sign: 1 | -1): void {
    if (sign > 0) this.#waiters.set(waiter.key, waiter);
    else this.#waiters.delete(waiter.key);
    for (const name of waiter.names) updateSet(this.#named, name, waiter, sign);
    for (const name of waiter.awaited) updateSet(this.#awaiting, name, waiter, sign);
  }

  /** It searches both ways in step, so that adding to the end of a long chain costs next to nothing. */
  #cycleOf(start: Waiter): Set<Waiter> {
    const up: Neighbours = ({ awaited }) => awaited.values().flatMap((name) => this.#named.get(name) ?? []);
    const down: Neighbours = ({ names }) => names.values().flatMap((name) => this.#awaiting.get(name) ?? []);
    const sides = [
      { next: up, back: down },
      { next: down, back: up },
    ].map(({ next, back }) => {
      const found = new Set<Waiter>();
      return { back, found, steps: search(start, next, found) };
    });
    const members = new Set<Waiter>();
    for (let step = 0; step <= MOST_STEPS; step++) {
      const done = sides.find(({ steps }) => steps.next().done);
      if (!done) continue;
      const within: Neighbours = (waiter) => Iterator.from(done.back(waiter)).filter((each) => done.found.has(each));
      if (done.found.has(start)) Array.from(search(start, within, members));
      break;
    }
    return members;
  }
}
