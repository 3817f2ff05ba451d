import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { loadPage } from '#page';
import { defined, InputError, type Configuration } from '@sluice/api';
import { Gatekeeper, messageOf, HttpError, systemClock, type Client, type Log } from '@sluice/kube';
import { answer, type ExplainRequest } from '../details/answer.ts';
import { answerAboutPast } from '../details/past.ts';
import { Mirror } from '../mirror/mirror.ts';
import { serveFeed } from './feed.ts';
import { isLoopback, refuseForeignSites, SECURITY_HEADERS } from './guard.ts';
import { ALL_RIGHTS, rightsOf, type Rights } from '../rights.ts';

export interface DashboardOptions {
  readonly client: Client;
  /** The manager's Configuration, which decides the order of pending Workloads. */
  readonly configuration: Configuration;
  readonly log: Log;
  readonly host: string;
  /** 0 picks a free port. */
  readonly port: number;
  /** Asks for a token on loopback too. Anywhere else one is always needed. */
  readonly requireToken?: boolean;
  /** Why a Workload waits, in words. */
  explain?(request: ExplainRequest): Promise<string>;
}

export interface Dashboard extends Disposable {
  readonly url: string;
}

const CONTENT_TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};
const PROBE_MS = 2000;

/** An open page asks again and again, and mostly has the answer already. */
function sendIfChanged({ headers }: IncomingMessage, response: ServerResponse, json: string): void {
  const etag = `"${hash('sha256', json, 'base64url')}"`;
  if (headers['if-none-match'] === etag) return void response.writeHead(304, { etag }).end();
  response
    .writeHead(200, { etag, 'content-type': 'application/json', 'content-encoding': 'gzip' })
    .end(gzipSync(json, { level: 1 }));
}

export async function serveDashboard(options: DashboardOptions): Promise<Dashboard> {
  const { client, configuration, log, host, port } = options;
  const needsToken = options.requireToken === true || !isLoopback(host);
  const gatekeeper = new Gatekeeper({ client, log, clock: systemClock });
  const mirror = new Mirror(client, configuration, log);
  const page = new Map(Array.from(await loadPage(), ([name, content]) => [name, gzipSync(content)]));
  let reachesCluster = true;

  async function identify(request: IncomingMessage): Promise<Rights> {
    if (!needsToken) return ALL_RIGHTS;
    const user = await gatekeeper.authenticate(request);
    if (!user) throw new HttpError(401, 'This dashboard needs a bearer token.');
    return rightsOf(user, gatekeeper);
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!needsToken) refuseForeignSites(request.headers);
    if (request.method !== 'GET') throw new HttpError(405, 'The dashboard only reads.');
    const [, first = '', topic = '', ...rest] = defined(request.url, 'A request has no URL')
      .replace(/\?.*/s, '')
      .split('/');
    if (first !== 'api') {
      // Any path that is not a file is a route of the single-page app.
      const name = page.has(first) ? first : 'index.html';
      response
        .writeHead(200, { 'content-type': CONTENT_TYPES[extname(name)], 'content-encoding': 'gzip' })
        .end(page.get(name));
    } else if (topic === 'feed') {
      await serveFeed(response, {
        mirror,
        identify: () => identify(request),
        reachesCluster: () => reachesCluster && !mirror.isOutdated,
      });
    } else {
      const context = { ...options, mirror, may: await identify(request) };
      const parameters = new URLSearchParams(/\?(.*)/s.exec(request.url ?? '')?.[1]);
      const body = await (topic === 'past'
        ? answerAboutPast(rest[0], parameters, context)
        : answer(topic, rest, context));
      sendIfChanged(request, response, JSON.stringify(body));
    }
  }

  const server = createServer((request, response) => {
    response.setHeaders(new Map(Object.entries(SECURITY_HEADERS)));
    respond(request, response).catch((error: unknown) => {
      if (!(error instanceof HttpError)) log.warn('Failed to answer a request.', { error: messageOf(error) });
      if (response.headersSent) return;
      const { status, message } =
        error instanceof HttpError ? error : new HttpError(500, "The dashboard's log has the cause.");
      response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(message);
    });
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new InputError(`cannot listen on ${host} port ${port}: ${messageOf(error)}`);
  });

  mirror.start();
  const probe = setInterval(() => {
    const answered = client.request({ method: 'GET', path: '/version', timeoutMs: 2 * PROBE_MS });
    answered.then(
      () => (reachesCluster = true),
      () => (reachesCluster = false),
    );
  }, PROBE_MS);
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]() {
      clearInterval(probe);
      mirror.stop();
      server.close().closeAllConnections();
    },
  };
}
