import { Subscriptions } from '../scheduler/model/subscriptions.ts';
import type { DeviceSettings } from './claims.ts';
import { evaluateClaims, type ClaimResults, type DeviceSources } from './evaluation.ts';
import { ALL_DEVICES, Inventory, type DeviceObject } from './inventory.ts';
import { Tasks, type Steps, type Task } from './tasks.ts';

/** The claims that some Workloads have. Those of one namespace that name the same templates share one. */
interface Entry extends Task {
  readonly key: string;
  results: ClaimResults | undefined;
}

/** Enough for claims whose selectors have been evaluated before, and too few to compile one. */
const STEPS_AT_ONCE = 1000;
/** About a millisecond. */
const STEPS_IN_TURN = 5000;

const textOf = (results: ClaimResults | undefined): string =>
  JSON.stringify(
    results &&
      Array.from(results.values(), ({ charge, nodeNeeds }) => [
        typeof charge === 'string' ? charge : [...charge].join(),
        [...nodeNeeds].join(),
      ]),
  );

/** Keeps what the claims of each Workload are charged up to date, a few steps at a time. */
export class WorkloadClaims {
  readonly inventory = new Inventory();
  readonly #settings: DeviceSettings;
  readonly #tasks = new Tasks();
  readonly #entries = new Map<string, Entry>();
  readonly #pending = new Set<Entry>();
  readonly #subscriptions = new Subscriptions<Entry>();
  readonly #changed = new Set<string>();
  /** Slices change in bursts, and very many entries may read them, so even finding those is a task. */
  readonly #followDevices: Task = { namespace: '', run: () => this.#requestReadersOfDevices() };

  constructor(settings: DeviceSettings) {
    this.#settings = settings;
  }

  get isIdle(): boolean {
    return this.#tasks.isIdle;
  }

  get hasPending(): boolean {
    return this.#pending.size > 0;
  }

  /** The results are missing until they have been worked out. They are kept until `forget` gets their key. */
  of(namespace: string, sources: DeviceSources): Readonly<Pick<Entry, 'key' | 'results'>> {
    const key = `claims ${JSON.stringify([namespace, sources])}`;
    const known = this.#entries.get(key);
    if (known) return known;
    const run = (): Steps => this.#evaluate(entry, sources);
    const entry: Entry = { key, namespace, run, results: undefined };
    this.#entries.set(key, entry);
    this.#restart(entry);
    this.#tasks.run(entry, STEPS_AT_ONCE);
    this.#changed.delete(key);
    return entry;
  }

  forget(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#entries.delete(key);
    this.#pending.delete(entry);
    this.#tasks.cancel(entry);
    this.#subscribe(entry, new Set());
  }

  /** After a change of classes or devices, results stand until the next are ready. Those of another template cannot. */
  set(object: DeviceObject, exists: boolean): void {
    const keys = this.inventory.set(object, exists);
    if (keys.includes(ALL_DEVICES)) return this.#tasks.request(this.#followDevices);
    for (const key of keys) {
      this.#changed.add(key);
      for (const entry of this.#subscriptions.of(key)) {
        if (object.kind === 'ResourceClaimTemplate') this.#restart(entry);
        else this.#tasks.request(entry);
      }
    }
  }

  work(): void {
    const { supplies } = this.inventory;
    this.#tasks.runNext(STEPS_IN_TURN);
    // No charge depends on this key, but the scheduler has to wake up.
    if (this.inventory.supplies !== supplies) this.#changed.add(ALL_DEVICES);
  }

  /** The keys, of results and of the inventory, that have changed since the last call. */
  takeChanged(): string[] {
    const changed = [...this.#changed];
    this.#changed.clear();
    return changed;
  }

  #restart(entry: Entry): void {
    this.#publish(entry, undefined);
    this.#tasks.cancel(entry);
    this.#tasks.request(entry);
  }

  *#requestReadersOfDevices(): Steps {
    for (const entry of this.#subscriptions.of(ALL_DEVICES)) {
      this.#tasks.request(entry);
      yield 10;
    }
  }

  *#evaluate(entry: Entry, sources: DeviceSources): Steps {
    const reads = new Set<string>();
    const reader = this.inventory.read(entry.namespace, (key) => {
      reads.add(key);
      this.#subscriptions.add(entry, key);
    });
    this.#publish(entry, yield* evaluateClaims(sources, this.#settings, reader));
    this.#subscribe(entry, reads);
  }

  #publish(entry: Entry, results: ClaimResults | undefined): void {
    if (textOf(results) !== textOf(entry.results)) this.#changed.add(entry.key);
    entry.results = results;
    if (results) this.#pending.delete(entry);
    else this.#pending.add(entry);
  }

  #subscribe(entry: Entry, keys: Set<string>): void {
    for (const unread of this.#subscriptions.set(entry, keys)) this.inventory.forget(unread);
  }
}
