import { STATUS_CODES } from 'node:http';
import { unescape } from 'node:querystring';
import { type Gatekeeper, type User, HttpError } from '@sluice/kube';
import type { Certificate } from '../certificates/certificate.ts';
import { questionAt } from '../query/api.ts';
import type { Queries } from '../query/queries.ts';
import type { Runtime } from '../runtime.ts';
import { answering, listen, type Handler, type Reply } from '../servers/http.ts';
import { secureServer } from '../servers/https.ts';
import { documents } from './documents.ts';
import { proxiedUser, watchFrontProxy, type FrontProxy } from './front-proxy.ts';
import { GROUP, VERSION, pendingWorkloads } from './pending.ts';

const ANONYMOUS: User = { username: 'system:anonymous', groups: ['system:unauthenticated'] };
const PENDING =
  /^\/apis\/visibility\.kueue\.x-k8s\.io\/v1beta2\/(?:clusterqueues|namespaces\/([^/]+)\/localqueues)\/([^/]+)\/pendingworkloads$/;

const asJson = (body: object | string, status = 200): Reply => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: typeof body === 'string' ? body : JSON.stringify(body),
});

function asStatus({ status: code, message }: HttpError): Reply {
  const reason = code === 500 ? 'InternalError' : STATUS_CODES[code]?.replaceAll(' ', '');
  const details = code === 429 ? { retryAfterSeconds: 1 } : undefined;
  const status = { apiVersion: 'v1', kind: 'Status', metadata: {}, status: 'Failure', code, reason, message, details };
  return asJson(status, code);
}

/** Serves the aggregated APIs: visibility and query. It checks each caller itself, since anyone can reach its port. */
export function serveVisibility(
  runtime: Runtime,
  certificate: Certificate,
  gatekeeper: Gatekeeper,
  queries: Queries,
): Promise<Disposable> {
  const { configuration, log } = runtime;
  let frontProxy: FrontProxy | undefined;

  const handler: Handler = async (request, { pathname, searchParams: parameters }) => {
    const proxied = frontProxy && proxiedUser(request, frontProxy);
    const user = proxied ?? (await gatekeeper.authenticate(request)) ?? ANONYMOUS;
    const question = questionAt(pathname);
    if (question) return asJson(await queries.answer(question, user, request), 201);
    const path = pathname.replace(/(?<=.)\/$/, '');
    const [, namespace, name] = PENDING.exec(path)?.map((part) => part && unescape(part)) ?? [];
    if (name === undefined) {
      await gatekeeper.authorize(user, { path });
      const document = documents.get(path);
      if (!document) throw new HttpError(404, 'the server could not find the requested resource');
      return asJson(document);
    }
    const resource = namespace === undefined ? 'clusterqueues' : 'localqueues';
    const target = { group: GROUP, version: VERSION, resource, subresource: 'pendingworkloads', namespace, name };
    await gatekeeper.authorize(user, target);
    return asJson(await pendingWorkloads(runtime, { name, namespace, parameters }));
  };

  const listener = answering(handler, log, asStatus, (path) => questionAt(path) !== undefined);
  const { server, trust } = secureServer(configuration, certificate, listener, { requestCert: true });
  watchFrontProxy(runtime, (current) => {
    frontProxy = current;
    trust(current?.authorities);
  });
  const { bindAddress, bindPort: port } = configuration.visibilityServer;
  // As in Go, this stands for every interface, of IPv6 too.
  const host = bindAddress === '0.0.0.0' ? undefined : bindAddress;
  return listen(server, { host, port }, 'visibilityServer.bindPort', log);
}
