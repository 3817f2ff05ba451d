import type { Dispatcher } from 'undici';

import type { ApiRequest, Query, Transport, WatchRequest } from '../client/transport.ts';
import { sleep, systemClock } from '../runtime/clock.ts';
import type { RateLimit } from '../runtime/rate-limit.ts';
import type { Credential, Credentials } from './credentials.ts';
import { exchange, type Reply } from './exchange.ts';
import { type Channel, Pools } from './pools.ts';
import { bodyOf, errorOf, eventOf, isJson, linesOf, notTheApi } from './responses.ts';
import { repeatWhenTold } from './retry-after.ts';

export interface HttpOptions {
  server: URL;
  proxy: URL | undefined;
  usesGzip: boolean;
  userAgent: string;
  credentials: Credentials;
  rateLimit: RateLimit | undefined;
  repeatsWrites: boolean | undefined;
}

const defaultTimeoutMs = 60_000;
/** Time for the server's own timeout to reach us, since its answer says more than silence does. */
const graceMs = 1000;

export class HttpTransport implements Transport {
  readonly #options: HttpOptions;
  readonly #pools: Pools;
  #closed = false;

  constructor(options: HttpOptions) {
    this.#options = options;
    this.#pools = new Pools(options.proxy);
  }

  async request(request: ApiRequest): Promise<unknown> {
    const { timeoutMs = defaultTimeoutMs, urgent, method } = request;
    const timeout = new AbortController();
    const signal = request.signal ? AbortSignal.any([request.signal, timeout.signal]) : timeout.signal;
    const cancel = systemClock.after(timeoutMs + graceMs, () =>
      timeout.abort(new Error(`${this.#options.server.origin} did not answer within ${Math.round(timeoutMs)} ms`)),
    );
    try {
      const deadline = performance.now() + timeoutMs;
      const wait = urgent ? 0 : this.#options.rateLimit?.take(performance.now());
      if (wait) await sleep(systemClock, wait, signal);
      const channel = urgent ? 'lease' : method === 'GET' ? 'reads' : 'writes';
      const send = (): Promise<unknown> => this.#send(channel, request, signal, deadline);
      const repeats = channel !== 'writes' || this.#options.repeatsWrites;
      return await (repeats ? repeatWhenTold(send, deadline, signal) : send());
    } finally {
      cancel();
    }
  }

  async watch(request: WatchRequest): Promise<void> {
    const { path, query, signal } = request;
    const credential = await this.#credential(signal);
    const options = { ...this.#optionsOf({ method: 'GET', path, query }, credential), signal };
    // undici heeds a signal only once it has a connection.
    const { statusCode, headers, body } = await unlessAborted(
      this.#pools.get('reads', credential.tls).request(options),
      signal,
    );
    if (statusCode >= 300) throw this.#refusal({ status: statusCode, headers, text: await body.text() });
    if (!isJson(headers)) {
      body.on('error', () => {}).destroy();
      throw notTheApi(statusCode, headers);
    }
    request.onOpen();
    for await (const lines of linesOf(body)) {
      for (const line of lines) {
        signal.throwIfAborted();
        request.onEvent(eventOf(line));
      }
    }
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#options.credentials.close();
    return this.#pools.close();
  }

  async #send(channel: Channel, request: ApiRequest, signal: AbortSignal, deadline: number): Promise<unknown> {
    const credential = await this.#credential(signal);
    // Time spent waiting here comes off the server's share, so that the caller's deadline holds.
    const options = this.#optionsOf(request, credential, `${Math.max(1, Math.floor(deadline - performance.now()))}ms`);
    const reply = await exchange(this.#pools.get(channel, credential.tls), options, signal);
    if (reply.status >= 300) throw this.#refusal(reply);
    return bodyOf(reply, request.path);
  }

  async #credential(signal: AbortSignal): Promise<Credential> {
    const { credentials } = this.#options;
    const credential = credentials.cached ?? (await unlessAborted(credentials.get(), signal));
    if (this.#closed) throw new Error('The connection is closed.');
    return credential;
  }

  #optionsOf(request: ApiRequest, { headers }: Credential, timeout?: string): Dispatcher.DispatchOptions {
    const { method, path, query, body, contentType = 'application/json', accept = 'application/json, */*' } = request;
    const { server, userAgent, usesGzip } = this.#options;
    // Only a page of a list is large enough to be worth it. The server leaves one of under 128 KiB as it is.
    const encoding = usesGzip && query?.limit !== undefined ? 'gzip' : undefined;
    return {
      origin: server.origin,
      path: server.pathname.replace(/\/$/, '') + withQuery(path, { ...query, timeout }),
      method,
      headers: {
        ...headers,
        accept,
        'accept-encoding': encoding,
        'content-type': contentType,
        'user-agent': userAgent,
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    };
  }

  #refusal(reply: Reply): Error {
    if (reply.status === 401) this.#options.credentials.forgetPluginToken();
    return errorOf(reply);
  }
}

function withQuery(path: string, query: Query): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  return `${path}${path.includes('?') ? '&' : '?'}${search.toString()}`;
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
