import { InputError } from '@sluice/api/errors';
import {
  ApiError,
  Client,
  connect,
  hasStatus,
  messageOf,
  type ApiRequest,
  type Connection,
  type Transport,
} from '@sluice/kube';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { userAgent } from '../version.ts';

export interface Cluster extends AsyncDisposable {
  readonly client: Client;
  /** From `--namespace`, or else from the context. */
  readonly namespace: string;
  readonly server: string;
  readonly userEntries: Connection['userEntries'];
}

/** For `await using`. Whatever goes wrong on the way to the server is thrown with a message for the user. */
export async function openCluster(flags: ConnectionFlags & { qps?: number; burst?: number }): Promise<Cluster> {
  const { kubeconfig, context, qps, burst } = flags;
  const timeoutMs = await timeoutOf(flags);
  const connection = await connect({
    kubeconfig,
    context,
    qps,
    burst,
    userAgent,
    overrides: flags,
    repeatsWrites: true,
    // A person may be signing in, in a browser.
    pluginTimeoutMs: Infinity,
  });
  return {
    client: new Client(explaining(connection, timeoutMs)),
    namespace: flags.namespace || connection.namespace,
    server: connection.server,
    userEntries: connection.userEntries,
    [Symbol.asyncDispose]: () => connection.close(),
  };
}

/** For `catch`: returns `fallback` if the user lacks the right, and rethrows any other error. */
export const ifForbidden =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (hasStatus(error, 403)) return fallback;
    throw error;
  };

async function timeoutOf({ requestTimeout }: ConnectionFlags): Promise<number | undefined> {
  if (requestTimeout === undefined) return undefined;
  // Its schemas take a quarter of the time of a quick command to load.
  const { durationOf } = await import('@sluice/api');
  const milliseconds = durationOf(/^\d+$/.test(requestTimeout) ? `${requestTimeout}s` : requestTimeout);
  if (milliseconds !== undefined && milliseconds >= 0) return Math.min(milliseconds, 86_400_000) || undefined;
  throw new InputError(`--request-timeout: ${JSON.stringify(requestTimeout)} must be a duration such as 10s or 2m`);
}

/** Rewords the errors that a user can act on. */
function explaining(connection: Connection, timeoutMs: number | undefined): Transport {
  const explain = (error: unknown, { path, query = {} }: ApiRequest): never => {
    if (!(error instanceof ApiError)) throw new InputError(`cannot reach ${connection.server}: ${messageOf(error)}`);
    const { status, reason, message } = error;
    if (status === 401) throw new ApiError(status, reason, `${connection.server} does not accept your credentials`);
    const selectors = [query.labelSelector, query.fieldSelector].filter(Boolean).join('" or "');
    if (status === 400 && selectors)
      throw new ApiError(status, reason, `the selector "${selectors}" is refused: ${message}`);
    const group = /^\/apis\/([^/]+\/[^/]+)/.exec(path)?.[1];
    const isUnknownPath = status === 404 && /^404 page|^the server could not find/.test(message);
    if (!group || !isUnknownPath) throw error;
    throw new ApiError(status, reason, `${connection.server} does not serve ${path}. Is ${group} installed there?`);
  };
  return {
    request: (request) =>
      connection
        .request({ ...request, timeoutMs: request.timeoutMs ?? timeoutMs })
        .catch((error: unknown) => explain(error, request)),
    watch: (request) => connection.watch(request),
  };
}
