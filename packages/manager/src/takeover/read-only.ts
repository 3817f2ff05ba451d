import { InputError } from '@sluice/api';
import { anyVersion, ApiError, hasStatus, type Transport } from '@sluice/kube';

/** A transport that writes nothing, and whose watches report no change. */
export class ReadOnly implements Transport {
  readonly #failing = Promise.withResolvers<never>();
  /** Rejects at the first fault, where a running manager would try again for ever. */
  readonly failure: Promise<never> = this.#failing.promise;
  readonly #transport: Pick<Transport, 'request'>;
  readonly #refusals = new Set<string>();

  constructor(transport: Pick<Transport, 'request'>) {
    this.#transport = transport;
  }

  readonly request: Transport['request'] = async (request) => {
    const { query } = request;
    try {
      if (request.method !== 'GET') throw new Error(`A preview tried to ${request.method} ${request.path}.`);
      // A list from the server's cache costs it less than half.
      const startsList = query?.limit !== undefined && query.continue === undefined;
      return await this.#transport.request(startsList ? { ...request, query: { ...query, ...anyVersion } } : request);
    } catch (error) {
      if (!hasStatus(error, 403)) {
        if (!hasStatus(error, 404)) this.#failing.reject(error);
        throw error;
      }
      // Going on as if there were nothing finds all the missing rights in one run. Its result is never shown.
      this.#refusals.add(error.message);
      if (query?.limit !== undefined) return { metadata: { resourceVersion: '' }, items: [] };
      throw new ApiError(404, 'NotFound', `"${request.path}" not found`);
    }
  };

  /** Ends the preview. */
  fail(error: Error): void {
    this.#failing.reject(error);
  }

  readonly watch: Transport['watch'] = ({ signal }) =>
    new Promise((resolve) => signal?.addEventListener('abort', () => resolve()));

  refuseIfIncomplete(): void {
    if (this.#refusals.size === 0) return;
    throw new InputError(['The cluster cannot be checked without these rights:', ...this.#refusals].join('\n  '));
  }
}
