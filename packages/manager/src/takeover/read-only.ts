import { InputError } from '@sluice/api';
import { anyVersion, ApiError, hasStatus, type Transport } from '@sluice/kube';

/** A way to the API server on which nothing can be written, and no watch tells of any change. */
export class ReadOnly implements Transport {
  /** Rejects at the first fault, where a running manager would try again for ever. */
  readonly failure: Promise<never>;
  readonly #transport: Pick<Transport, 'request'>;
  readonly #failing = Promise.withResolvers<never>();
  readonly #refusals = new Set<string>();

  constructor(transport: Pick<Transport, 'request'>) {
    this.#transport = transport;
    this.failure = this.#failing.promise;
  }

  readonly request: Transport['request'] = async (request) => {
    try {
      if (request.method !== 'GET') throw new Error(`A preview tried to ${request.method} ${request.path}.`);
      // A list from the server's cache costs it less than half.
      const { query } = request;
      const startsList = query?.limit !== undefined && query.continue === undefined;
      return await this.#transport.request(startsList ? { ...request, query: { ...query, ...anyVersion } } : request);
    } catch (error) {
      // Going on as if there were nothing finds all the missing rights in one run.
      if (hasStatus(error, 403)) this.#refusals.add(error.message);
      if (hasStatus(error, 403)) throw new ApiError(404, 'NotFound', error.message);
      if (!hasStatus(error, 404)) this.#failing.reject(error);
      throw error;
    }
  };

  readonly watch: Transport['watch'] = ({ signal }) =>
    new Promise((resolve) => signal?.addEventListener('abort', () => resolve()));

  refuseIfIncomplete(): void {
    if (this.#refusals.size === 0) return;
    throw new InputError(['The cluster cannot be checked without these rights:', ...this.#refusals].join('\n  '));
  }
}
