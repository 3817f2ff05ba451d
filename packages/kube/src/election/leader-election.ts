import type { CallOptions, ClientContext } from '../client/client.ts';
import { isLater, versionIn, type ObjectRef } from '../client/objects.ts';
import { noteAnswer, noteOutage } from '../client/outage.ts';
import { ApiError } from '../client/transport.ts';
import { Informer } from '../informer/informer.ts';
import { Alarm } from '../runtime/alarm.ts';
import { sleep } from '../runtime/clock.ts';
import { messageOf } from '../runtime/log.ts';
import { claimed, leaseType, type Lease } from './lease.ts';

export interface ElectionOptions extends ClientContext {
  namespace: string;
  name: string;
  /** It must differ for every process, even for a restart in the same Pod. */
  identity: string;
  /** How long others wait after the last renewal that they saw. The default is 15 s. */
  leaseDurationMs?: number;
  /** How long a renewal lets the leader send writes. The default is 10 s. */
  renewDeadlineMs?: number;
  /** The time between renewals, and between a follower's looks at the Lease. The default is 2 s. */
  retryPeriodMs?: number;
}

/** One term of leadership, on a Lease that client-go's candidates can share. */
export class LeaderElection {
  readonly #winning = Promise.withResolvers<void>();
  readonly #losing = Promise.withResolvers<void>();
  /** Resolves when this process has become the leader. */
  readonly won: Promise<void> = this.#winning.promise;
  /** Resolves if it then fails to renew in time, or is replaced. It never leads again, and should exit. */
  readonly lost: Promise<void> = this.#losing.promise;
  readonly #options: Required<ElectionOptions>;
  readonly #ref: ObjectRef;
  readonly #deadline: Alarm;
  readonly #watch: Informer;
  #state: 'following' | 'leading' | 'ended' = 'following';
  #running: Promise<void> | undefined;
  #pause = new AbortController();
  /** The Lease as last seen, and since when. Only our own clock is trusted, never the times written in it. */
  #seen: { lease: Lease; since: number } | undefined;
  /** When the last successful renewal was sent. */
  #renewedAt = -Infinity;
  /** When the leader gives up, unless a renewal succeeds first. */
  #givesUpAt = Infinity;
  #refusal: string | undefined;

  constructor(options: ElectionOptions) {
    const { leaseDurationMs = 15_000, renewDeadlineMs = 10_000, retryPeriodMs = 2000 } = options;
    if (!(retryPeriodMs < renewDeadlineMs && renewDeadlineMs < leaseDurationMs)) {
      throw new RangeError('Leader election needs retryPeriod < renewDeadline < leaseDuration.');
    }
    const { clock, namespace, name } = options;
    this.#options = { ...options, leaseDurationMs, renewDeadlineMs, retryPeriodMs };
    this.#ref = { namespace, name };
    this.#deadline = new Alarm(clock, () => this.#lose('it was not renewed in time'));
    this.#watch = new Informer({
      ...options,
      type: leaseType,
      fieldSelector: `metadata.name=${name}`,
      onChange: (lease: Lease) => {
        if (!lease.spec?.holderIdentity) this.#pause.abort();
        // The watch may lag behind our reads, and an old renewal must not start the wait again.
        if (!this.#seen || isLater(versionIn(lease), versionIn(this.#seen.lease))) this.#see(lease);
      },
      onDelete: () => {},
    });
  }

  start(): void {
    this.#watch.start();
    this.#running ??= this.#run();
  }

  /**
   * Whether a write may be sent now. It reads the clock, so it is right even just after the process was frozen.
   * While a renewal is overdue it is false, though the term may still go on.
   */
  isLeading(): boolean {
    return this.#state === 'leading' && this.#sinceRenewal() < this.#options.renewDeadlineMs;
  }

  /** For a leader, it is one more than that of the leader before. */
  get term(): number {
    return this.#seen?.lease.spec?.leaseTransitions ?? 0;
  }

  /** The timeout for a write that is sent now, which ends before anyone else can hold the Lease. */
  writeTimeoutMs(): number {
    const { leaseDurationMs, renewDeadlineMs } = this.#options;
    // The margin is for the request's way to the server, where the timeout starts.
    const marginMs = (leaseDurationMs - renewDeadlineMs) / 5;
    return Math.max(1, leaseDurationMs - marginMs - this.#sinceRenewal());
  }

  /** Leaves the election, and releases the Lease so that a follower takes over at once. Settle all writes first. */
  async stop(): Promise<void> {
    const { client, identity, log } = this.#options;
    const wasEnded = this.#state === 'ended';
    this.#end();
    await this.#running;
    // After a loss, writes may still be under way, so the Lease has to run out.
    if (wasEnded || this.#seen?.lease.spec?.holderIdentity !== identity) return;
    try {
      const lease = await client.get<Lease>(leaseType, this.#ref, this.#call());
      if (lease?.spec?.holderIdentity !== identity) return;
      const spec = { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1 };
      await client.replace(leaseType, { ...lease, spec }, this.#call());
    } catch (error) {
      log.warn('Cannot release the Lease; it will run out.', { error: messageOf(error) });
    }
  }

  async #run(): Promise<void> {
    const { client, clock, log, retryPeriodMs } = this.#options;
    while (this.#state !== 'ended') {
      this.#pause = new AbortController();
      const startedAt = clock.monotonic();
      try {
        if (!(await this.#renewUnread())) await this.#claim();
        noteAnswer(client, this, log);
        this.#refusal = undefined;
      } catch (error) {
        this.#report(error);
      }
      const untilFree = this.#state === 'following' ? this.#heldFor() : 0;
      // A slow answer must not also put off the next renewal.
      const untilNext = Math.max(0, startedAt + retryPeriodMs - clock.monotonic());
      await sleep(clock, Math.min(untilNext, untilFree || Infinity), this.#pause.signal);
    }
  }

  /** Renews with one write, which the server refuses if the Lease has changed. False means that it has to be read. */
  async #renewUnread(): Promise<boolean> {
    if (this.#state !== 'leading') return false;
    try {
      await this.#write(this.#seen?.lease);
      return true;
    } catch {
      return false;
    }
  }

  async #claim(): Promise<void> {
    const { client, identity, leaseDurationMs } = this.#options;
    if (this.#state === 'ended') return;
    const lease = await client.get<Lease>(leaseType, this.#ref, this.#call());
    // A deleted Lease is no release: its holder goes on until its deadline, so what we saw last still counts.
    if (lease) this.#see(lease);
    const holder = this.#seen?.lease.spec?.holderIdentity;
    if (this.#state === 'leading' && holder !== identity) this.#lose(`"${holder}" holds it now`);
    // It had run out, so another may have led before it was deleted.
    if (!lease && this.#sinceRenewal() >= leaseDurationMs) this.#lose('it has been deleted');
    await this.#write(lease);
  }

  async #write(lease: Lease | undefined): Promise<void> {
    const { client, clock, identity, leaseDurationMs } = this.#options;
    // A late renewal would only make the followers wait longer.
    this.#loseIfLate();
    if (this.#state === 'ended' || this.#heldFor() > 0) return;

    const sentAt = clock.monotonic();
    const spec = claimed(lease?.spec, identity, leaseDurationMs, clock.now());
    const next = { metadata: this.#ref, ...lease, spec };
    this.#see(await client[lease ? 'replace' : 'create']<Lease>(leaseType, next, this.#call()));
    this.#renewed(sentAt);
  }

  #renewed(sentAt: number): void {
    const { clock, log, identity, renewDeadlineMs, retryPeriodMs } = this.#options;
    this.#loseIfLate();
    if (this.#state === 'ended') return;
    this.#renewedAt = sentAt;
    // As long as client-go holds on: it pauses after the answer, and then tries for the whole deadline.
    this.#givesUpAt = clock.monotonic() + retryPeriodMs + renewDeadlineMs;
    this.#deadline.set(this.#givesUpAt);
    if (this.#state === 'leading') return;
    this.#state = 'leading';
    this.#watch.stop();
    log.info('Now the leader.', { identity });
    this.#winning.resolve();
  }

  #see(lease: Lease): void {
    const { clock, log, identity } = this.#options;
    const last = this.#seen?.lease;
    // Any other version counts as a renewal, since versions go back when etcd is restored from a backup.
    if (last && versionIn(lease) === versionIn(last)) return;
    this.#seen = { lease, since: clock.monotonic() };
    const holder = lease.spec?.holderIdentity;
    if (holder && holder !== identity && holder !== last?.spec?.holderIdentity)
      log.info('Following.', { leader: holder });
  }

  /** How much longer someone else holds the Lease. */
  #heldFor(): number {
    const { holderIdentity, leaseDurationSeconds = 0 } = this.#seen?.lease.spec ?? {};
    if (!this.#seen || !holderIdentity || holderIdentity === this.#options.identity) return 0;
    return Math.max(0, this.#seen.since + leaseDurationSeconds * 1000 - this.#options.clock.monotonic());
  }

  #sinceRenewal(): number {
    return this.#options.clock.monotonic() - this.#renewedAt;
  }

  /** A request that hangs must leave time for another before the deadline. client-go also allows half of it. */
  #call(): CallOptions {
    const timeoutMs = Math.ceil(this.#options.renewDeadlineMs / 2);
    return { urgent: true, timeoutMs, signal: AbortSignal.timeout(timeoutMs) };
  }

  #report(error: unknown): void {
    const { client, log } = this.#options;
    if (!(error instanceof ApiError)) return noteOutage(client, this, log, error);
    // A conflict only means that another candidate was quicker.
    if (error.status === 409 || error.message === this.#refusal) return;
    this.#refusal = error.message;
    log.warn('Cannot take or renew the Lease; retrying.', { error: error.message });
  }

  /** After a freeze, an answer may be handled before the deadline's timer. */
  #loseIfLate(): void {
    if (this.#options.clock.monotonic() >= this.#givesUpAt) this.#lose('it was not renewed in time');
  }

  #lose(cause: string): void {
    if (this.#state !== 'leading') return;
    this.#end();
    this.#options.log.error(`Lost the Lease: ${cause}.`);
    this.#losing.resolve();
  }

  #end(): void {
    this.#state = 'ended';
    this.#deadline.set(Infinity);
    this.#watch.stop();
    this.#pause.abort();
  }
}
