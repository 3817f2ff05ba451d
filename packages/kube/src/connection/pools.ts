import { isDeepStrictEqual } from 'node:util';

import { Agent, buildConnector, type Dispatcher, Pool, ProxyAgent } from 'undici';

import { connectionOptionsOf, type TlsSettings } from './tls.ts';

/** Each has connections of its own, so that a flood of writes delays neither a watch nor the Lease. */
export type Channel = 'lease' | 'reads' | 'writes';

export class Pools {
  readonly #proxy: URL | undefined;
  readonly #open = new Map<Channel, Dispatcher>();
  readonly #retired = new Set<Dispatcher>();
  #tls: TlsSettings | undefined;

  constructor(proxy: URL | undefined) {
    this.#proxy = proxy;
  }

  get(channel: Channel, tls: TlsSettings): Dispatcher {
    if (tls !== this.#tls && !isDeepStrictEqual(tls, this.#tls)) this.#retire();
    this.#tls = tls;
    const pool = this.#open.get(channel) ?? this.#create(tls);
    this.#open.set(channel, pool);
    return pool;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values(), ...this.#retired].map((pool) => pool.destroy()));
  }

  /** A rotated certificate needs new connections. Requests under way finish on the old ones. */
  #retire(): void {
    for (const pool of this.#open.values()) {
      this.#retired.add(pool);
      pool.close(() => this.#retired.delete(pool));
    }
    this.#open.clear();
  }

  #create(tls: TlsSettings): Dispatcher {
    const connect = { ...connectionOptionsOf(tls), allowH2: false, keepAliveInitialDelay: 30_000 };
    // On HTTP/1.1 a request that is given up takes its connection with it, so a half-open one is never used again.
    // Requests have deadlines of their own, and a quiet watch is for the informer to end.
    const options = { allowH2: false, keepAliveTimeout: 30_000, headersTimeout: 0, bodyTimeout: 0 };
    if (!this.#proxy) return new Agent({ ...options, connect });
    // As in kubectl, an https proxy is judged by the cluster's settings. undici would send its IP address as a server
    // name, which TLS forbids.
    const reachProxy = buildConnector(connect as buildConnector.BuildOptions);
    const clientFactory = (proxy: URL): Dispatcher =>
      new Pool(proxy, { connect: (to, done) => reachProxy({ ...to, servername: undefined }, done) });
    return new ProxyAgent({ ...options, uri: this.#proxy.href, requestTls: connect, clientFactory });
  }
}
