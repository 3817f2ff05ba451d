import { keyOf, kinds } from '@sluice/api';
import { chunksOf, keyOfRun, type HistoryThread, type RunRecord } from '@sluice/history';
import { delayAfter, faultFields, guarded, messageOf, sleep } from '@sluice/kube';
import type { LeaderTask, Runtime } from '../runtime.ts';
import type { FindWorkload } from './runs.ts';
import { AT_ONCE, eachChunkOfWorkloads, square } from './square.ts';
import { RunTracker } from './tracker.ts';

export interface RecorderOptions {
  /** For how long a run is kept after its release. */
  readonly retentionMs?: number;
  /** While this many runs wait, one that ends is not added to them. */
  readonly mostWaiting?: number;
  /** Without one, nothing shows whether another manager has decided between two recorders. */
  readonly election?: { readonly term: number };
}

export interface RecorderStatus {
  /** Runs that are new or have changed, and are not stored yet. */
  readonly waiting: number;
  readonly dropped: number;
  /** Why the last write failed. */
  readonly problem?: string;
}

const MOST_WAITING = 50_000;
/** Writes are prompt. Under load they are rarer, since a large one costs less for each run. */
const PAUSE = { leastMs: 250, mostMs: 1000, msPerRun: 10 };
const BACKOFF = { firstMs: 1000, longestMs: 5000 };
const PRUNE_FOR_MS = 250;
const STOP_WITHIN_MS = 3000;
/** In seconds, as all below: how often an idle recorder notes that its runs still go on. */
const MARK_EVERY = 5;
const TIDY_EVERY = 600;

/** Follows the Workloads while this replica leads, and hands their runs to the database. Nothing ever waits for it. */
export class Recorder implements LeaderTask {
  readonly #runtime: Runtime;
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
  #startedAt = 0;
  /** The progress that was last noted in the database, and whether a run has been saved since. */
  #markedAt = 0;
  #hasSaved = false;
  /** The end of a gap that the database does not have yet. */
  #gapUntil: number | undefined;
  #tidyAt = 0;
  #dropped = 0;
  #problem: string | undefined;

  constructor(runtime: Runtime, store: Pick<HistoryThread, 'call'>, options: RecorderOptions) {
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
    const { cache, log, scheduling } = this.#runtime;
    this.#startedAt = this.#now();
    this.#followWatch();
    scheduling.observe({ onCycle: (decisions) => decisions.forEach((each) => this.#tracker.noteDecision(each)) });
    cache.watch(kinds.Workload).listen((workload, old, key) => {
      if (workload && !workload.status?.admission && !old?.status?.admission) return;
      const now = this.#now();
      const seen = now - this.#seenAt <= MARK_EVERY ? { at: now, isExact: true } : { at: this.#seenAt, isExact: false };
      guarded(log, CANNOT_FOLLOW, { workload: key }, () => this.#tracker.update(key, workload, old, now, seen));
    });
    this.#running = this.#run().catch((error: unknown) => log.error('The history has stopped.', faultFields(error)));
  }

  /** What cannot be written soon is left for the next leader to square. */
  async stop(): Promise<void> {
    // An admission that is on its way must be among the last runs.
    await this.#runtime.reconcilers.queue.stop();
    const giveUp = new AbortController();
    const written = this.#running?.then(() => this.#tryToWrite(true));
    await Promise.race([written, sleep(this.#runtime.clock, STOP_WITHIN_MS, giveUp.signal)]);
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
    this.#gapUntil = this.#now();
    this.#isSquared = false;
  }

  async #run(): Promise<void> {
    const { clock, log, random, signal } = this.#runtime;
    await eachChunkOfWorkloads(this.#runtime, (workloads) => {
      for (const workload of workloads) {
        const key = keyOf(workload);
        guarded(log, CANNOT_FOLLOW, { workload: key }, () => this.#tracker.resume(key, workload, this.#now()));
      }
    });
    for (let failures = 0; !signal.aborted;) {
      const pauseMs = Math.min(PAUSE.mostMs, Math.max(PAUSE.leastMs, this.#unwritten.size * PAUSE.msPerRun));
      failures = (await this.#tryToWrite()) ? 0 : failures + 1;
      await sleep(clock, failures > 0 ? delayAfter(failures, BACKOFF, random) : pauseMs, signal);
    }
  }

  async #tryToWrite(isLast = false): Promise<boolean> {
    const { log } = this.#runtime;
    try {
      await this.#write(isLast);
      if (this.#problem) log.info('The history is written again.', { dropped: this.#dropped });
      this.#problem = undefined;
    } catch (error) {
      if (this.#problem !== messageOf(error))
        log.error('Cannot write the history. Decisions go on, and runs wait in memory.', { error: messageOf(error) });
      this.#problem = messageOf(error);
    }
    return this.#problem === undefined;
  }

  async #write(isLast: boolean): Promise<void> {
    if (this.#problem && this.#markedAt > 0) await this.#checkNothingLost();
    const seenAt = this.#seenAt;
    for (const runs of chunksOf(this.#unwritten.values(), AT_ONCE)) {
      await this.#save(runs);
      for (const run of runs) if (this.#unwritten.get(keyOfRun(run)) === run) this.#unwritten.delete(keyOfRun(run));
    }
    if (!this.#isSquared) {
      const dropped = this.#dropped;
      await this.#square();
      this.#isSquared = dropped === this.#dropped;
    }
    const isDue = this.#gapUntil !== undefined || seenAt - this.#markedAt >= (this.#hasSaved ? 1 : MARK_EVERY);
    if (this.#isSquared && (isDue || isLast)) await this.#mark(seenAt, isLast);
    if (this.#now() >= this.#tidyAt && !this.#runtime.signal.aborted) await this.#tidy();
  }

  /** A leader that was frozen must not add to what the next has squared. */
  #checkLeading(): void {
    if (this.#runtime.writeRules.mayWrite?.() === false) throw new Error('the Lease has not been renewed');
  }

  async #save(runs: readonly RunRecord[]): Promise<void> {
    if (runs.length === 0) return;
    this.#checkLeading();
    if (await this.#store.call('save', runs)) this.#gapUntil = this.#now();
    this.#hasSaved = true;
  }

  async #mark(recordedUntil: number, isLast: boolean): Promise<void> {
    this.#checkLeading();
    const gapUntil = this.#gapUntil;
    const closedTerm = isLast ? this.#options.election?.term : undefined;
    await this.#store.call('noteProgress', { recordedUntil, closedTerm }, gapUntil);
    [this.#markedAt, this.#hasSaved] = [recordedUntil, false];
    if (this.#gapUntil === gapUntil) this.#gapUntil = undefined;
  }

  /** A database may come back from a backup, or from a standby that was behind. */
  async #checkNothingLost(): Promise<void> {
    if ((await this.#store.call('progress')).recordedUntil >= this.#markedAt) return;
    [this.#isSquared, this.#gapUntil] = [false, this.#now()];
    for (const run of this.#tracker.runs()) this.#add(run);
  }

  async #square(): Promise<void> {
    const { recordedUntil, closedTerm = NaN } = await this.#store.call('progress');
    const isHandedOver = closedTerm + 1 === this.#options.election?.term;
    if (this.#markedAt === 0 && !isHandedOver) this.#gapUntil ??= this.#startedAt;
    await square({
      runtime: this.#runtime,
      store: this.#store,
      find: this.#find,
      recordedUntil,
      keptSince: this.#keptSince(),
      unwritten: this.#unwritten,
      running: () => this.#tracker.runs(),
      save: (runs) => this.#save(runs),
    });
  }

  #keptSince(): number {
    return Math.max(0, this.#now() - Math.ceil((this.#options.retentionMs ?? Infinity) / 1000));
  }

  /** A long backlog of old runs is deleted in turns with the writes. */
  async #tidy(): Promise<void> {
    const { clock } = this.#runtime;
    const { retentionMs = Infinity } = this.#options;
    const end = clock.monotonic() + PRUNE_FOR_MS;
    while (retentionMs < Infinity && (await this.#store.call('prune', this.#keptSince())))
      if (clock.monotonic() > end) return;
    await this.#store.call('analyze');
    this.#tidyAt = this.#now() + Math.min(TIDY_EVERY, retentionMs / 1000);
  }
}

const CANNOT_FOLLOW = 'Cannot record the run of a Workload.';
