import { keyOf, kinds, type Workload } from '@sluice/api';
import { chunksOf, keyOfRun, type HistoryThread, type RunRecord } from '@sluice/history';
import { delayAfter, faultFields, guarded, messageOf, sleep, yieldTurn } from '@sluice/kube';
import type { LeaderTask, Runtime } from '../runtime.ts';
import { lostRunOf, mayHaveLostRun, type LostRunContext } from './lost-runs.ts';
import { ended, finishedRunOf, type FindWorkload } from './runs.ts';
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
const AT_ONCE = 500;
const WRITE_EVERY_MS = 250;
const BACKOFF = { firstMs: 1000, longestMs: 5000 };
const PRUNE_FOR_MS = 250;
const STOP_WITHIN_MS = 3000;
/** In seconds, as all below: how often an idle recorder notes that its runs still go on. */
const MARK_EVERY = 5;
const TIDY_EVERY = 600;
/** The clocks of two leaders may differ, and a write may be stored well after the time that it states. */
const OVERLAP = 300;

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
    await this.#eachChunk((workloads) => {
      for (const workload of workloads) {
        const key = keyOf(workload);
        guarded(log, CANNOT_FOLLOW, { workload: key }, () => this.#tracker.resume(key, workload, this.#now()));
      }
    });
    for (let failures = 0; !signal.aborted;) {
      failures = (await this.#tryToWrite()) ? 0 : failures + 1;
      await sleep(clock, failures > 0 ? delayAfter(failures, BACKOFF, random) : WRITE_EVERY_MS, signal);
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

  /** The event loop turns between the chunks, and each is read only when its turn comes. */
  async #eachChunk(work: (workloads: Workload[]) => Promise<void> | void): Promise<void> {
    for (const keys of chunksOf(this.#runtime.cache.watch(kinds.Workload).objects.keys(), AT_ONCE)) {
      await work(keys.flatMap((key) => this.#find(key) ?? []));
      await yieldTurn(this.#runtime.clock);
    }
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

  /** Adds the runs that ended unrecorded, and ends those that the database takes to be running and are not. */
  async #square(): Promise<void> {
    const { recordedUntil, closedTerm = NaN } = await this.#store.call('progress');
    const isHandedOver = closedTerm + 1 === this.#options.election?.term;
    if (this.#markedAt === 0 && !isHandedOver) this.#gapUntil ??= this.#startedAt;

    const since = Math.max(recordedUntil - OVERLAP, this.#keptSince());
    await this.#eachChunk(async (workloads) => {
      const runs = workloads.flatMap((each) => finishedRunOf(each, since, this.#find) ?? []);
      await this.#save(runs.filter((run) => !this.#unwritten.has(keyOfRun(run))));
    });
    const over = await this.#store.call('unreleased', [
      ...this.#tracker.runs().map(keyOfRun),
      ...this.#unwritten.keys(),
    ]);
    const seen = { at: recordedUntil, isExact: false };
    for (const runs of chunksOf(over, AT_ONCE))
      await this.#save(runs.map((run) => ended(run, this.#find(`${run.namespace}/${run.workload}`), seen, this.#find)));
    if (recordedUntil > 0) await this.#addLostRuns(Math.max(recordedUntil, this.#keptSince()));
  }

  async #addLostRuns(since: number): Promise<void> {
    const { cache } = this.#runtime;
    const queueOf: LostRunContext['queueOf'] = ({ metadata, spec }) => {
      const localQueue = cache.watch(kinds.LocalQueue).get(`${metadata.namespace}/${spec.queueName}`);
      return cache.watch(kinds.ClusterQueue).get(localQueue?.spec.clusterQueue ?? '');
    };
    const context = { since, find: this.#find, queueOf };
    await this.#eachChunk(async (workloads) => {
      const evicted = workloads.filter((each) => mayHaveLostRun(each, context));
      if (evicted.length === 0) return;
      const stored = await this.#store.call(
        'runsNamed',
        evicted.map(({ metadata }) => metadata.name),
      );
      const newest = new Map([...stored.map((run) => [keyOfRun(run), run] as const), ...this.#unwritten]);
      const known = Map.groupBy(newest.values(), ({ workloadUid }) => workloadUid);
      await this.#save(
        evicted.flatMap((each) => lostRunOf(each, known.get(each.metadata.uid ?? '') ?? [], context) ?? []),
      );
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
