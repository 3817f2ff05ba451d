import { timestamp, type MultiKueueCluster } from '@sluice/api';
import { sameJson, type ActiveState, type Connectivity, type WorkerCluster } from '@sluice/core/internal';
import { connect, delayAfter, messageOf, type Log } from '@sluice/kube';
import { withFields } from '../logs/log.ts';
import type { Runtime } from '../runtime.ts';
import type { Source } from './kubeconfig.ts';
import { Session, type SessionHooks } from './session.ts';
import { followSource } from './sources.ts';

const BACKOFF = { firstMs: 5000, longestMs: 320_000 };
/** A connection that has lasted this long worked, and its end is no failed attempt. */
const STEADY_MS = 30_000;
/** After one that did not last, the next has to stay up this long before it counts. */
const PROBATION_MS = 5000;

export interface WorkerHooks extends SessionHooks {
  /** Its health has changed, and with `isNewState` its connection state too, so all that may use it is enqueued. */
  onState(isNewState: boolean): void;
}

/** Keeps one worker cluster connected, and knows for how long it has not been. */
export class Worker implements WorkerCluster {
  readonly name: string;
  connectivity: Connectivity = 'disconnected';
  since: number;
  /** Undefined until there is something to say. */
  health: ActiveState | undefined;
  readonly #runtime: Runtime;
  readonly #hooks: WorkerHooks;
  readonly #log: Log;
  #spec: MultiKueueCluster['spec'] | undefined;
  #following = new AbortController();
  #source: Source | undefined;
  /** Aborts when the current attempt, or the wait for the next, is given up. */
  #attempt = new AbortController();
  #session: Session | undefined;
  #lastOpen: Session | undefined;
  #failures = 0;
  #shortRuns = 0;

  constructor(name: string, runtime: Runtime, hooksFor: (worker: Worker) => WorkerHooks) {
    this.name = name;
    this.since = runtime.clock.now();
    this.#runtime = runtime;
    this.#hooks = hooksFor(this);
    this.#log = withFields(runtime.log, () => ({ cluster: name }));
    this.reconnect();
  }

  get cluster(): WorkerCluster['cluster'] {
    return this.#lastOpen?.cluster;
  }

  createErrorOf(key: string): string | undefined {
    return this.#lastOpen?.createErrors.get(key);
  }

  hasPendingStatusWrite(key: string): boolean {
    return this.#lastOpen?.pendingStatusWrites.has(key) ?? false;
  }

  ownerKeys(): Iterable<string> {
    return this.#lastOpen?.ownerKeys() ?? [];
  }

  enqueue(key: string): void {
    if (this.connectivity === 'connected') this.#session?.enqueue(key);
  }

  /** Follows the spec of its MultiKueueCluster, or the lack of one. */
  configure(spec: MultiKueueCluster['spec'] | undefined): void {
    if (sameJson(spec, this.#spec)) return;
    this.#spec = spec;
    this.#following.abort();
    this.#following = new AbortController();
    if (spec) followSource(this.#runtime, spec.clusterSource, (source) => this.#use(source), this.#following.signal);
    else this.#use(undefined);
  }

  /** Begins afresh, with no backoff. */
  reconnect(): void {
    this.#failures = this.#shortRuns = 0;
    this.#drop();
    const source = this.#source;
    if (source && 'kubeconfig' in source) return void this.#connect(source.kubeconfig);
    this.#report(source && { status: 'False', ...source });
    if (this.connectivity === 'disconnected') this.#after(this.#timeLeft(), () => this.#enter('lost'));
  }

  async stop(): Promise<void> {
    this.#following.abort();
    this.#attempt.abort();
    await this.#session?.close({ settle: true });
  }

  #use(source: Source | undefined): void {
    if (sameJson(source, this.#source)) return;
    this.#source = source;
    this.reconnect();
  }

  async #connect(kubeconfig: object): Promise<void> {
    const { signal } = this.#attempt;
    const { clock, configuration } = this.#runtime;
    const isLastChance = this.#timeLeft() <= 0;
    let openedAt: number | undefined;
    const fail = (error: unknown): void => {
      if (signal.aborted) return;
      const lasted = openedAt === undefined ? undefined : clock.monotonic() - openedAt;
      if (lasted !== undefined) this.#shortRuns = lasted < STEADY_MS ? this.#shortRuns + 1 : 0;
      // One drop of a connection that worked is retried at once, and says nothing about the cluster.
      const isSingleDrop = this.connectivity === 'connected' && this.#shortRuns <= 1;
      this.#failures = isSingleDrop ? 0 : this.#failures + 1;
      if (isLastChance && this.connectivity === 'disconnected') this.#enter('lost');
      this.#drop();
      if (isSingleDrop) void this.#connect(kubeconfig);
      else this.#retry(kubeconfig, error);
    };
    try {
      const connection = await connect({
        content: kubeconfig,
        ...configuration.clientConnection,
        userAgent: 'sluice-multikueue',
      });
      if (signal.aborted) return await connection.close();
      this.#session = new Session({
        runtime: this.#runtime,
        name: this.name,
        log: this.#log,
        connection,
        ...this.#hooks,
        onFailure: fail,
        onOpen: () => {
          if (signal.aborted) return;
          openedAt = clock.monotonic();
          this.#after(this.#shortRuns > 1 ? PROBATION_MS : 0, () => this.#open());
        },
      });
    } catch (error) {
      fail(error);
    }
  }

  #open(): void {
    this.#lastOpen = this.#session;
    this.#report({ status: 'True', reason: 'Active', message: 'Connected' });
    this.#enter('connected');
  }

  #retry(kubeconfig: object, error: unknown): void {
    const backoff = delayAfter(this.#failures, BACKOFF);
    // One attempt falls on the deadline, so that an outage which ends before it evicts nothing.
    const delay = this.connectivity === 'disconnected' ? Math.max(0, Math.min(backoff, this.#timeLeft())) : backoff;
    const next = timestamp(this.#runtime.clock.now() + delay);
    const message = `${messageOf(error)} (failed attempts: ${this.#failures}, next at ${next})`;
    this.#report({ status: 'False', reason: 'ClientConnectionFailed', message });
    this.#after(delay, () => void this.#connect(kubeconfig));
  }

  #drop(): void {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    void this.#session?.close();
    this.#session = undefined;
    if (this.connectivity === 'connected') this.#enter('disconnected');
  }

  /** How much longer it may stay away before it is lost. */
  #timeLeft(): number {
    const { clock, configuration } = this.#runtime;
    return this.since + configuration.multiKueue.workerLostTimeout - clock.now();
  }

  #after(ms: number, run: () => void): void {
    this.#attempt.signal.addEventListener('abort', this.#runtime.clock.after(ms, run));
  }

  #enter(connectivity: Connectivity): void {
    this.connectivity = connectivity;
    this.since = this.#runtime.clock.now();
    if (connectivity === 'lost') this.#log.warn('A worker cluster is lost. Its Workloads will be dispatched anew.');
    this.#hooks.onState(true);
  }

  #report(health: ActiveState | undefined): void {
    if (health && health.reason !== this.health?.reason) {
      if (health.status === 'True') this.#log.info('Connected to a worker cluster.');
      else this.#log.warn('Cannot use a worker cluster.', { reason: health.reason, error: health.message });
    }
    this.health = health;
    this.#hooks.onState(false);
  }
}
