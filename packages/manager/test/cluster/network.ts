import { ApiError, type ApiRequest, type Transport, type WatchRequest } from '@sluice/kube';

import type { Cluster } from './cluster.ts';
import { addressOf, copyOf, covers, eventOf, perform } from './requests.ts';
import type { Change, Stored } from './store.ts';

export const FORBIDDEN_BY_FAULT = 'a policy forbids this for now';

/** All that a manager has to discover. */
const discovery = {
  '/api/v1': [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true }],
  '/apis/apps/v1': [{ name: 'replicasets', kind: 'ReplicaSet', namespaced: true }],
};

const reset = () => new Error('read ECONNRESET');
const expired = () => new ApiError(410, 'Expired', 'too old resource version');

/** The way from one manager process to the store, with all that can go wrong on it. */
export class Network implements Transport {
  isAlive = true;
  /** When the last write that was sent will have reached the store. */
  writesLandBy = 0;
  readonly #cluster: Cluster;
  readonly #onCrash: () => void;
  /** What remains of each paged list. The index is its continue token. */
  readonly #lists: { resourceVersion: string; items: Stored[] }[] = [];

  constructor(cluster: Cluster, onCrash: () => void) {
    this.#cluster = cluster;
    this.#onCrash = onCrash;
  }

  request(request: ApiRequest): Promise<unknown> {
    const { timeline, dice, faults, trace } = this.#cluster;
    const { promise, resolve, reject } = Promise.withResolvers();
    const fail = (error: unknown, ms = this.#latency()) => {
      trace.request(request, String(error));
      this.#later(ms, () => reject(error));
      return promise;
    };
    const isWrite = request.method !== 'GET';
    if (isWrite) this.#cluster.noteWrite(addressOf(request.path).plural);
    if (faults.strikes('lostRequest')) return fail(reset());
    if (faults.strikes('throttle')) return fail(new ApiError(429, 'TooManyRequests', 'try again later', 1000));
    if (isWrite && faults.strikes('conflict')) return fail(new ApiError(409, 'Conflict', 'try again'));
    if (isWrite && faults.strikes('refusal')) return fail(new ApiError(403, 'Forbidden', FORBIDDEN_BY_FAULT));

    let travelMs = this.#latency();
    const isLate = isWrite && faults.strikes('lateCommit');
    if (isLate) {
      const timesOut = dice.chance(0.5);
      const givenUpMs = timesOut ? (request.timeoutMs ?? 60_000) : travelMs;
      void fail(timesOut ? new ApiError(504, 'Timeout', 'the request timed out') : reset(), givenUpMs);
      travelMs = givenUpMs + dice.between(1, 4000);
    }
    if (isWrite) this.writesLandBy = Math.max(this.writesLandBy, timeline.elapsed + travelMs);
    // A request that has left arrives, even if its sender has died.
    timeline.after(travelMs, () => {
      try {
        const body = this.#serve(request);
        trace.request(request, isLate ? 'done, late' : 'done');
        if (isWrite && this.isAlive && faults.strikes('crash')) this.#onCrash();
        if (faults.strikes('lostResponse')) void fail(reset());
        else if (!isLate) this.#later(this.#latency(), () => resolve(copyOf(body)));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (!isLate) void fail(error);
      }
    });
    return promise;
  }

  watch(request: WatchRequest): Promise<void> {
    if (request.signal.aborted) return Promise.reject(request.signal.reason);
    const { store, dice, faults, trace } = this.#cluster;
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const { plural } = addressOf(request.path);
    const isCovered = covers(request);
    let position = Number(request.query.resourceVersion);
    let isOpen = true;
    let isDue = false;

    const close = (cause: string, settle?: () => void) => {
      if (isOpen && cause) trace.note(`watch of ${plural}: ${cause}`);
      isOpen = false;
      store.listeners.delete(onCommit);
      settle?.();
    };
    const deliver = (upTo: number) => {
      if (!isOpen) return;
      if (faults.strikes('cutWatch')) return close('cut', () => reject(reset()));
      if (faults.strikes('expiredVersion')) return close('expired', () => reject(expired()));
      if (faults.strikes('halfOpenWatch')) return close('half open');
      for (; position < upTo; position++) {
        const change = store.history[position] as Change;
        const event = change.plural === plural && eventOf(change, isCovered);
        if (event) request.onEvent(copyOf(event));
      }
      isDue = false;
      if (store.history.slice(position).some((change) => change.plural === plural)) onCommit({ plural });
    };
    const onCommit = (change: Pick<Change, 'plural'>) => {
      if (!this.isAlive) close('');
      if (change.plural !== plural || isDue) return;
      isDue = true;
      const upTo = store.version;
      this.#later(faults.strikes('staleWatch') ? dice.between(2000, 30_000) : this.#latency(), () => deliver(upTo));
    };
    const bookmark = (againAfterMs?: number) => {
      if (!isOpen) return;
      if (!isDue) position = store.version;
      const metadata = { name: '', resourceVersion: String(position) };
      request.onEvent({ type: 'BOOKMARK', object: { apiVersion: '', kind: '', metadata } });
      if (againAfterMs) this.#later(againAfterMs, () => bookmark(againAfterMs));
    };

    request.signal.addEventListener('abort', () => close('', () => reject(request.signal.reason)));
    this.#later(this.#latency(), () => {
      if (!isOpen) return;
      request.onOpen();
      store.listeners.add(onCommit);
      onCommit({ plural });
      const timeoutMs = Number(request.query.timeoutSeconds) * 1000;
      this.#later(60_000, () => bookmark(60_000));
      this.#later(timeoutMs - 2000, bookmark);
      this.#later(timeoutMs, () => isOpen && close('', resolve));
    });
    return promise;
  }

  #serve(request: ApiRequest): unknown {
    const { store, dice, faults } = this.#cluster;
    if (discovery[request.path]) return { resources: discovery[request.path] };
    const { plural, name } = addressOf(request.path);
    if (request.method !== 'GET' || name) return perform(store, request);
    const token = request.query?.continue;
    if (token && faults.strikes('expiredVersion')) throw expired();
    const { resourceVersion, items } = this.#lists[Number(token)] ?? {
      resourceVersion: String(store.version),
      items: store.list(plural).filter(covers(request)),
    };
    // A server may return fewer items than the limit, which makes even these small lists come in pages.
    const size = dice.between(3, 20);
    const rest = { resourceVersion, items: items.slice(size) };
    const next = rest.items.length > 0 ? String(this.#lists.push(rest) - 1) : undefined;
    return {
      metadata: { resourceVersion, continue: next, remainingItemCount: rest.items.length },
      items: items.slice(0, size),
    };
  }

  #latency(): number {
    const { dice, faults } = this.#cluster;
    return faults.strikes('delay') ? dice.between(100, 3000) : dice.between(1, 20);
  }

  #later(ms: number, run: () => void): void {
    this.#cluster.timeline.after(ms, () => this.isAlive && run());
  }
}
