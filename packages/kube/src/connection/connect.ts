import { createSecureContext } from 'node:tls';

import type { Transport } from '../client/transport.ts';
import { messageOf } from '../runtime/log.ts';
import { RateLimit } from '../runtime/rate-limit.ts';
import { Credentials } from './credentials.ts';
import { KubeconfigError } from './kubeconfig-error.ts';
import { loadTarget, type Overrides } from './target.ts';

export interface ConnectOptions {
  /** By default `$KUBECONFIG`, `~/.kube/config` or the Pod's service account. */
  kubeconfig?: string;
  /** The content of a kubeconfig, in place of any file. */
  content?: object;
  context?: string;
  /** Requests a second, not counting watches and the Lease. There is no limit unless it is above zero. */
  qps?: number;
  burst?: number;
  /** Repeats a write that is told to retry, as it does a read. A `WriteQueue` wants the 429 itself, to pause all its writes. */
  repeatsWrites?: boolean;
  userAgent?: string;
  overrides?: Overrides;
  /** How long an exec plugin may run, unless it has the terminal. The default is 30 s. */
  pluginTimeoutMs?: number;
}

export interface Connection extends Transport {
  readonly server: string;
  readonly context: string;
  readonly namespace: string;
  /** The names of all users of the kubeconfig. */
  readonly userEntries: readonly string[];
  /** Ends all requests and watches. */
  close(): Promise<void>;
}

/** Reads the kubeconfig and its credentials, or throws a `KubeconfigError`. The server is not contacted yet. */
export async function connect(options: ConnectOptions = {}): Promise<Connection> {
  const { qps = 0, burst = qps, userAgent = 'sluice', overrides, repeatsWrites, pluginTimeoutMs = 30_000 } = options;
  const target = await loadTarget(options.content ?? options.kubeconfig, options.context, overrides);
  const { cluster, proxy, context, namespace, source, userEntries } = target;
  const credentials = new Credentials(target, pluginTimeoutMs);
  const { tls } = await credentials.get().catch((error: unknown) => {
    throw new KubeconfigError(`${source}: ${messageOf(error)}`);
  });
  try {
    createSecureContext(tls);
  } catch (error) {
    throw new KubeconfigError(`${source}: context "${context}" has a bad certificate or key: ${messageOf(error)}`);
  }

  const { HttpTransport } = await import('./http-transport.ts');
  const usesGzip = !cluster.disableCompression;
  const server = new URL(cluster.server);
  const rateLimit = qps > 0 ? new RateLimit(qps, burst) : undefined;
  const transport = new HttpTransport({ server, proxy, usesGzip, userAgent, credentials, rateLimit, repeatsWrites });
  return Object.assign(transport, {
    server: server.origin + server.pathname.replace(/\/$/, ''),
    context,
    namespace,
    userEntries,
  });
}
