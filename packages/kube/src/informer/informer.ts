import { pageSize, type ClientContext, type Selection } from '../client/client.ts';
import { isServed, isUninstalled } from '../client/discovery.ts';
import { isLater, keyOf, type KubeObject, type ObjectRef, type ResourceType } from '../client/objects.ts';
import { noteAnswer, noteOutage } from '../client/outage.ts';
import { ApiError, hasStatus } from '../client/transport.ts';
import { delayAfter, type Backoff } from '../runtime/backoff.ts';
import { sleep, yieldTurn } from '../runtime/clock.ts';
import { guarded, messageOf } from '../runtime/log.ts';
import { VersionTracker, type Consumer } from './version-tracker.ts';

export interface InformerOptions extends ClientContext, Selection, Consumer {
  type: ResourceType;
  /** Called once, when the first complete list has been delivered. */
  onSynced?(): void;
  /** Called with true after the objects of each list, and with false when the resource is known not to be installed. */
  onServed?(isServed: boolean): void;
  /** Called each time that a list or a watch fails. The consumer keeps what it has, which may now be out of date. */
  onFailure?(error: unknown): void;
  /** Called when the consumer has a complete list, or a watch that goes on from one. That ends any failure. */
  onCurrent?(): void;
  /** Makes it a failure if the resource is not installed. Otherwise it is then empty. */
  isRequired?: boolean;
  /** How long a watch may be silent before it counts as dead. Bookmarks come every minute, so the default is 90 s. */
  silenceMs?: number;
  /**
   * Changes one of the objects and returns its new version, if it can. That lets `catchUp` do without a list even where
   * nothing else changes. A long first list is then read from the server's cache, which is cheaper and may lag.
   */
  touch?(this: void): Promise<string | undefined>;
}

const backoff: Backoff = { firstMs: 200, longestMs: 10_000 };
/** Between these, webhooks and the request for the next page get their turn. */
const listedAtOnce = 100;
const missingPollMs = 10_000;
/** A watch that has lasted this long was healthy, even if it had nothing to say. */
const healthyMs = 5000;
/** The server sends a bookmark 2 s before a watch times out, so one this short soon says how far it has come. */
const catchUpMs = 3000;

/** Lists and then watches one resource, for as long as it runs. The consumer stores the objects. */
export class Informer {
  /** Resolves when the first complete list has been delivered. A list that failed is not an empty one. */
  readonly synced: Promise<void>;
  readonly #options: InformerOptions;
  readonly #selection: Selection;
  readonly #resource: string;
  readonly #versions: VersionTracker;
  readonly #stopping = new AbortController();
  /** Ends the current watch or wait, so that the next list begins at once. */
  #interrupt = new AbortController();
  readonly #relists = new Set<() => void>();
  /** Called whenever the watch has moved on, for each `catchUp` that waits for it. */
  readonly #catchUps = new Set<() => void>();
  #mayReadCache: boolean;
  #mayLag = false;
  #markSynced: (() => void) | undefined;
  #started = false;
  #mustList = true;
  #failures = 0;
  #isUninstalled = false;
  #progress = 0;
  /** The status of the refusal that was last logged, while it lasts. */
  #refusal: number | undefined;

  constructor(options: InformerOptions) {
    const { type, namespace, labelSelector, fieldSelector } = options;
    this.#options = options;
    this.#mayReadCache = options.touch !== undefined;
    this.#selection = { namespace, labelSelector, fieldSelector };
    this.#resource = `${type.apiVersion}/${type.plural}`;
    this.#versions = new VersionTracker(type, {
      onChange: (object, key) => this.#deliver(object, () => options.onChange(object, key)),
      onDelete: (object) => this.#deliver(object, () => options.onDelete(object)),
    });
    this.synced = new Promise((resolve) => (this.#markSynced = resolve));
  }

  /** The most objects that any attempt at the awaited list has brought. */
  get progress(): number {
    return this.#progress;
  }

  /** Whether the last list was from the server's cache, and so may lack changes from before it began. */
  get mayLag(): boolean {
    return this.#mayLag;
  }

  start(): void {
    if (!this.#started) void this.#run();
    this.#started = true;
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** Resolves when a complete list, begun after this call, has been delivered. */
  relist(): Promise<void> {
    this.#interrupt.abort();
    return new Promise((resolve) => this.#relists.add(resolve));
  }

  /** Resolves when every change from before this call has been delivered. It lists again only if the watch cannot show that. */
  async catchUp(): Promise<void> {
    const { clock, touch } = this.#options;
    const { newest } = this.#versions;
    const passed = new AbortController();
    let version: string | undefined;
    const check = (): void => {
      if (version && this.hasReached(version)) passed.abort();
    };
    this.#catchUps.add(check);
    if (!this.#mustList) version = await this.#versionToPass().catch(() => undefined);
    // A version that we had been past means that the server has lost its history.
    if (version && !isLater(newest, version)) {
      check();
      // With no change of our own to wait for, a short watch brings a bookmark.
      if (!touch && !passed.signal.aborted) this.#interrupt.abort();
      await sleep(clock, catchUpMs, AbortSignal.any([passed.signal, this.#stopping.signal]));
    }
    this.#catchUps.delete(check);
    if (passed.signal.aborted) this.#announceCurrent();
    else await this.relist();
  }

  /** Delivers the response to a write, or a live read, ahead of the watch. Older events for it are then ignored. */
  acknowledge(object: KubeObject): void {
    this.#versions.acknowledge(object);
  }

  /** Whether every change up to this version has been delivered. All resources of one etcd share their versions. */
  hasReached(version: string): boolean {
    return !isLater(version, this.#versions.position);
  }

  /** The version that the consumer has of an object, if any. */
  versionOf(ref: ObjectRef): string | undefined {
    return this.#versions.versionOf(ref);
  }

  async #versionToPass(): Promise<string | undefined> {
    const { client, type, namespace } = this.#options;
    // Reading one page again costs no more than any other way to find out.
    if (this.#versions.size <= pageSize) return undefined;
    if (this.#options.touch) return this.#options.touch();
    return (await client.peek(type, { namespace, signal: this.#stopping.signal })).resourceVersion;
  }

  #announceCurrent(): void {
    if (this.#relists.size === 0 && this.#catchUps.size === 0) this.#options.onCurrent?.();
  }

  async #run(): Promise<void> {
    const { clock, random } = this.#options;
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const newest = this.#versions.newest;
      this.#interrupt = new AbortController();
      const interrupted = AbortSignal.any([signal, this.#interrupt.signal]);
      const relists = new Set(this.#relists);
      let leastDelay = 0;
      try {
        // A relist also checks again whether the resource is installed.
        if (relists.size > 0) this.#isUninstalled = false;
        if (this.#mustList || relists.size > 0) {
          await this.#list(newest).catch((error: unknown) => this.#emptyIfUninstalled(error, newest));
          for (const resolve of relists) if (this.#relists.delete(resolve)) resolve();
          this.#announceCurrent();
        }
        if (this.#isUninstalled) leastDelay = missingPollMs;
        // The server ends a watch that falls behind in a burst. A pause would only leave it further behind.
        else if (await this.#watch(interrupted)) continue;
      } catch (error) {
        if (!interrupted.aborted) leastDelay = this.#recover(error);
      }
      await sleep(clock, Math.max(leastDelay, delayAfter(++this.#failures, backoff, random)), interrupted);
    }
  }

  async #list(newestBefore: string): Promise<void> {
    const { client, type, namespace, clock } = this.#options;
    const present = new Set<string>();
    let version: string | undefined;
    const { signal } = this.#stopping;
    // Only the first attempt, since the cache may be too far behind for the later pages to be served.
    const mayReadCache = this.#mayReadCache;
    this.#mayReadCache = false;
    const cached = mayReadCache && (await client.peek(type, { namespace, signal })).isLong;
    this.#mayLag = cached;
    for await (const page of client.pages(type, { ...this.#selection, cached, signal })) {
      // Any list but the first is a consistent read, so it can predate what we had only if the server lost its history.
      if (!version && isLater(newestBefore, page.resourceVersion)) this.#versions.forgetVersions();
      version ??= page.resourceVersion;
      this.#isUninstalled = false;
      for (const [index, object] of page.items.entries()) {
        if (index % listedAtOnce === 0) await yieldTurn(clock);
        present.add(keyOf(object.metadata));
        this.#versions.listed(object);
      }
      this.#progress = Math.max(this.#progress, present.size);
    }
    this.#mustList = false;
    this.#options.onServed?.(true);
    this.#endList(version ?? '', present);
  }

  /** Takes a failed list for an empty one if the resource is known not to be installed, and otherwise throws again. */
  async #emptyIfUninstalled(error: unknown, newestBefore: string): Promise<void> {
    const { client, log, isRequired } = this.#options;
    // A role from before the resource existed does not cover it, and the server checks the role first.
    const isForbidden = hasStatus(error, 403);
    if (isRequired || !(isForbidden || hasStatus(error, 404))) throw error;
    const isProven = (this.#isUninstalled && !isForbidden) || (await this.#proveUninstalled());
    if (!isProven) throw error;
    noteAnswer(client, this, log);
    if (!this.#isUninstalled) log.info('A resource is not installed; waiting for it.', { resource: this.#resource });
    this.#mustList = this.#isUninstalled = true;
    this.#refusal = 404;
    this.#options.onServed?.(false);
    this.#endList(newestBefore, new Set());
  }

  async #proveUninstalled(): Promise<boolean> {
    const { client, type } = this.#options;
    try {
      return await isUninstalled(client, type);
    } catch (error) {
      // Few users may read CRDs. Discovery alone is enough for them, as long as no object is dropped for it.
      if (hasStatus(error, 403) && this.#versions.size === 0) return !(await isServed(client, type));
      throw error;
    }
  }

  #endList(version: string, present: ReadonlySet<string>): void {
    this.#progress = 0;
    this.#versions.endList(version, present);
    if (!this.#markSynced || this.#stopping.signal.aborted) return;
    this.#markSynced();
    this.#markSynced = undefined;
    const fields = { resource: this.#resource };
    guarded(this.#options.log, 'Failed to handle the end of a list.', fields, () => this.#options.onSynced?.());
  }

  /** Returns whether the server ended it in good order, after it had brought something. */
  async #watch(interrupted: AbortSignal): Promise<boolean> {
    const { client, type, clock, random, log, silenceMs = 90_000 } = this.#options;
    const silence = new AbortController();
    const from = this.#versions.position;
    let openedAt: number | undefined;
    let heardAt = clock.monotonic();
    const checkSilence = (): void => {
      const left = heardAt + silenceMs - clock.monotonic();
      if (left > 0) cancelCheck = clock.after(left, checkSilence);
      else silence.abort(new Error(`the watch was silent for ${silenceMs} ms`));
    };
    let cancelCheck = clock.after(silenceMs, checkSilence);
    try {
      await client.watch(type, {
        ...this.#selection,
        resourceVersion: from,
        // Watches end at different times, which also spreads them over the API servers again.
        timeoutSeconds: this.#catchUps.size > 0 ? catchUpMs / 1000 : Math.round(300 * (1 + random())),
        signal: AbortSignal.any([interrupted, silence.signal]),
        onOpen: () => {
          openedAt = clock.monotonic();
          this.#recovered();
        },
        onEvent: (event) => {
          heardAt = clock.monotonic();
          this.#failures = 0;
          this.#versions.watched(event);
          for (const check of this.#catchUps) check();
        },
      });
      return this.#versions.position !== from;
    } catch (error) {
      if (openedAt === undefined || error instanceof ApiError) throw error;
      // Connections get cut. It is an outage only if the next one cannot be made.
      log.debug('A watch was cut.', { resource: this.#resource, error: messageOf(error) });
      return false;
    } finally {
      cancelCheck();
      if (openedAt !== undefined && clock.monotonic() - openedAt >= healthyMs) this.#failures = 0;
    }
  }

  /** Reports a failure, unless it is the same as the last, and returns the least time to wait. */
  #recover(error: unknown): number {
    const { client, log } = this.#options;
    // These two come from a server that works: it asks for a new list, or for a pause.
    if (!hasStatus(error, 410, 429)) this.#options.onFailure?.(error);
    if (!(error instanceof ApiError) || error.status === 401) {
      noteOutage(client, this, log, error);
      return 0;
    }
    noteAnswer(client, this, log);
    // A watch gets a 504 if it starts from a version that the server has not reached.
    if (hasStatus(error, 404, 410, 504)) this.#mustList = true;
    if (error.status === 410) return 0;

    const isNew = this.#refusal !== error.status;
    this.#refusal = error.status;
    if (isNew) log.warn('Cannot watch a resource; retrying.', { resource: this.#resource, error: error.message });
    return error.retryAfterMs ?? 0;
  }

  #recovered(): void {
    const { client, log } = this.#options;
    noteAnswer(client, this, log);
    if (this.#refusal !== undefined) log.info('Now watching a resource.', { resource: this.#resource });
    this.#refusal = undefined;
    this.#announceCurrent();
  }

  #deliver({ metadata }: KubeObject, run: () => void): void {
    if (this.#stopping.signal.aborted) return;
    const fields = { resource: this.#resource, object: keyOf(metadata) };
    guarded(this.#options.log, 'Failed to handle a change to an object.', fields, run);
  }
}
