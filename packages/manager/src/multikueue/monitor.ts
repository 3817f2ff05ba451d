import { defined } from '@sluice/api';
import { ApiError, GatewayError, hasStatus, type Clock, type Transport } from '@sluice/kube';

/** A watch that ends sooner than this did not work. */
const SHORTEST_WATCH_MS = 5000;
const MOST_SHORT_WATCHES = 3;
const OPENING_MS = 60_000;

export interface Observer {
  /** Called with the number of different watches that have been opened. */
  onOpen(count: number): void;
  onFailure(error: unknown): void;
}

const isFromApi = (error: unknown): error is ApiError => error instanceof ApiError && !(error instanceof GatewayError);

/** Throttling, which the API server itself reports in plain text, or a version that it has forgotten. */
const isRoutine = (error: unknown): boolean => (isFromApi(error) && error.status === 410) || hasStatus(error, 429);

/** Informers retry for ever and in silence. This tells when a worker can no longer be followed. */
export function monitored(transport: Transport, clock: Clock, observer: Observer): Transport {
  const shortWatches = new Map<string, number>();
  return {
    async request(request) {
      try {
        const answer = (await transport.request(request)) as { kind?: unknown } | undefined;
        if (typeof answer?.kind !== 'string') throw new Error('an answer is not from the Kubernetes API');
        return answer;
      } catch (error) {
        const isAboutOneObject = isFromApi(error) && error.status !== 401 && request.query?.limit === undefined;
        if (!isAboutOneObject && !isRoutine(error)) observer.onFailure(error);
        throw error;
      }
    },
    async watch(request) {
      let openedAt: number | undefined;
      const cancelDeadline = clock.after(OPENING_MS, () =>
        observer.onFailure(new Error('a watch did not open within a minute')),
      );
      function onOpen(): void {
        cancelDeadline();
        openedAt = clock.monotonic();
        shortWatches.set(request.path, shortWatches.get(request.path) ?? 0);
        observer.onOpen(shortWatches.size);
        request.onOpen();
      }
      try {
        await transport.watch({ ...request, onOpen });
      } catch (error) {
        // A watch that is cut, or given up as silent, is no failure if it can be opened again.
        const isCut = openedAt !== undefined && !(error instanceof ApiError);
        if (!isCut && !isRoutine(error)) observer.onFailure(error);
        throw error;
      } finally {
        cancelDeadline();
        if (openedAt !== undefined) {
          const before = defined(shortWatches.get(request.path), 'an open watch is not counted');
          const count = clock.monotonic() - openedAt < SHORTEST_WATCH_MS ? before + 1 : 0;
          shortWatches.set(request.path, count);
          if (count >= MOST_SHORT_WATCHES) observer.onFailure(new Error('its watches end as soon as they are opened'));
        }
      }
    },
  };
}
