import { kinds } from '@sluice/api';
import { keyOfRun, type HistoryThread, type RunRecord } from '@sluice/history';
import { delayAfter, faultFields, guarded, messageOf, sleep, yieldTurn } from '@sluice/kube';
import type { LeaderTask, Runtime } from '../runtime.ts';
import { ended, finishedRunOf, type FindWorkload } from './runs.ts';
import { RunTracker } from './tracker.ts';

export interface RecorderOptions {
  /** For how long a run is kept after its release. */
  readonly retentionMs?: number;
  /** While this many runs wait, one that ends is not added to them. */
  readonly mostWaiting?: number;
}

export interface RecorderStatus {
  /** Runs that are new or have changed, and are not stored yet. */
  readonly waiting: number;
  readonly dropped: number;
  /** Why the last write failed. */
  readonly problem?: string;
}

const MOST_WAITING = 50_000;
const AT_ONCE = 500;
const WRITE_EVERY_MS = 1000;
const STOP_WITHIN_MS = 3000;
/** In seconds, as all below: how often an idle recorder notes that its runs still go on. */
const MARK_EVERY = 5;
const TIDY_EVERY = 600;
/** The clocks of two leaders may differ, and a write may be stored well after the time that it states. */
const OVERLAP = 300;

/** Follows the Workloads while this replica leads, and hands their runs to the database. Nothing ever waits for it. */
export class Recorder implements LeaderTask {
  readonly #runtime: Pick<Runtime, 'cache' | 'clock' | 'log' | 'random' | 'signal'>;
  readonly #store: Pick<HistoryThread, 'call'>;
  readonly #options: RecorderOptions;
  readonly #tracker: RunTracker;
  readonly #find: FindWorkload;
  /** The last version of each, by its key. */
  readonly #unwritten = new Map<string, RunRecord>();
  #running: Promise<void> | undefined;
  /** Whether the database lacks nothing that the stored Workloads show, but for what waits. */
  #isSquared = false;
  /** When the watch of Workloads last worked. */
  #seenAt = 0;
  #markedAt = 0;
  #tidyAt = 0;
  #dropped = 0;
  #problem: string | undefined;

  constructor(
    runtime: Pick<Runtime, 'cache' | 'clock' | 'log' | 'random' | 'signal'>,
    store: Pick<HistoryThread, 'call'>,
    options: RecorderOptions,
  ) {
    const { cache } = runtime;
    this.#runtime = runtime;
    this.#store = store;
    this.#options = options;
    this.#find = (key) => cache.watch(kinds.Workload).get(key);
    this.#tracker = new RunTracker({
      findWorkload: this.#find,
      findQueue: (name) => cache.watch(kinds.ClusterQueue).get(name),
      onRun: (run) => this.#add(run),
    });
  }

  /** Undefined on a follower. */
  get status(): RecorderStatus | undefined {
    return this.#running && { waiting: this.#unwritten.size, dropped: this.#dropped, problem: this.#problem };
  }

  start(): void {
    const { cache, log } = this.#runtime;
    this.#followWatch();
    cache.watch(kinds.Workload).listen((workload, old, key) => {
      if (!workload?.status?.admission && !old?.status?.admission) return;
      const now = this.#now();
      const seen = now - this.#seenAt <= MARK_EVERY ? { at: now, isExact: true } : { at: this.#seenAt, isExact: false };
      guarded(log, CANNOT_FOLLOW, { workload: key }, () => this.#tracker.update(key, workload, old, now, seen));
    });
    this.#running = this.#run().catch((error: unknown) => log.error('The history has stopped.', faultFields(error)));
  }

  /** What cannot be written soon is left for the next leader to square. */
  async stop(): Promise<void> {
    const giveUp = new AbortController();
    await Promise.race([this.#running, sleep(this.#runtime.clock, STOP_WITHIN_MS, giveUp.signal)]);
    giveUp.abort();
  }

  #now(): number {
    return Math.floor(this.#runtime.clock.now() / 1000);
  }

  #followWatch(): void {
    const { cache, clock, signal } = this.#runtime;
    if (!cache.isFailing(kinds.Workload)) this.#seenAt = this.#now();
    void sleep(clock, 1000, signal).then(() => signal.aborted || this.#followWatch());
  }

  #add(run: RunRecord): void {
    const key = keyOfRun(run);
    this.#unwritten.set(key, run);
    // A run that goes on is in memory anyway.
    if (run.released === undefined || this.#unwritten.size <= (this.#options.mostWaiting ?? MOST_WAITING)) return;
    this.#unwritten.delete(key);
    this.#dropped++;
    this.#isSquared = false;
  }

  async #run(): Promise<void> {
    const { clock, log, random, signal } = this.#runtime;
    for await (const keys of this.#workloadKeys())
      for (const key of keys)
        guarded(log, CANNOT_FOLLOW, { workload: key }, () => this.#tracker.resume(key, this.#find(key), this.#now()));
    for (let failures = 0, isLast = false; !isLast;) {
      isLast = signal.aborted;
      try {
        await this.#write();
        if (this.#problem) log.info('The history is written again.', { dropped: this.#dropped });
        [failures, this.#problem] = [0, undefined];
      } catch (error) {
        if (this.#problem !== messageOf(error))
          log.error('Cannot write the history. Decisions go on, and runs wait in memory.', { error: messageOf(error) });
        [failures, this.#problem] = [failures + 1, messageOf(error)];
      }
      const backoff = { firstMs: WRITE_EVERY_MS, longestMs: 5 * WRITE_EVERY_MS };
      await sleep(clock, failures > 0 ? delayAfter(failures, backoff, random) : WRITE_EVERY_MS, signal);
    }
  }

  /** In slices, between which the event loop turns. */
  async *#workloadKeys(): AsyncIterable<string[]> {
    for (const keys of slicesOf([...this.#runtime.cache.watch(kinds.Workload).objects.keys()])) {
      yield keys;
      await yieldTurn(this.#runtime.clock);
    }
  }

  async #write(): Promise<void> {
    const [seenAt, all] = [this.#seenAt, [...this.#unwritten.values()]];
    for (const runs of slicesOf(all)) {
      await this.#store.call('save', runs);
      for (const run of runs) if (this.#unwritten.get(keyOfRun(run)) === run) this.#unwritten.delete(keyOfRun(run));
    }
    if (!this.#isSquared) {
      const dropped = this.#dropped;
      await this.#square();
      this.#isSquared = dropped === this.#dropped;
    }
    if (this.#isSquared && (all.length > 0 || seenAt - this.#markedAt >= MARK_EVERY)) {
      await this.#store.call('save', [], seenAt);
      this.#markedAt = seenAt;
    }
    if (this.#now() >= this.#tidyAt && !this.#runtime.signal.aborted) await this.#tidy();
  }

  /** Adds the runs that finished unrecorded, and ends those that the database takes to be running and are not. */
  async #square(): Promise<void> {
    const recordedUntil = await this.#store.call('recordedUntil');
    const since = Math.max(recordedUntil - OVERLAP, this.#keptSince());
    for await (const keys of this.#workloadKeys()) {
      const runs = keys
        .flatMap((key) => this.#find(key) ?? [])
        .flatMap((each) => finishedRunOf(each, since, this.#find) ?? []);
      const missing = runs.filter((run) => !this.#unwritten.has(keyOfRun(run)));
      if (missing.length > 0) await this.#store.call('save', missing);
    }
    const over = await this.#store.call('unreleased', [...this.#tracker.runKeys(), ...this.#unwritten.keys()]);
    const seen = { at: recordedUntil, isExact: false };
    for (const runs of slicesOf(over))
      await this.#store.call(
        'save',
        runs.map((run) => ended(run, this.#find(`${run.namespace}/${run.workload}`), seen, this.#find)),
      );
  }

  #keptSince(): number {
    return Math.max(0, this.#now() - Math.ceil((this.#options.retentionMs ?? Infinity) / 1000));
  }

  /** A long backlog of old runs is deleted in turns with the writes. */
  async #tidy(): Promise<void> {
    const { clock } = this.#runtime;
    const { retentionMs = Infinity } = this.#options;
    const end = clock.monotonic() + WRITE_EVERY_MS;
    while (retentionMs < Infinity && (await this.#store.call('prune', this.#keptSince())))
      if (clock.monotonic() > end) return;
    await this.#store.call('analyze');
    this.#tidyAt = this.#now() + Math.min(TIDY_EVERY, retentionMs / 1000);
  }
}

const CANNOT_FOLLOW = 'Cannot record the run of a Workload.';

function* slicesOf<T>(all: readonly T[]): Iterable<T[]> {
  for (let start = 0; start < all.length; start += AT_ONCE) yield all.slice(start, start + AT_ONCE);
}
