import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { SecureContextOptions } from 'node:tls';

import { faultFields, type Log, messageOf } from '../runtime/log.ts';
import { bodyOf } from '../serving/body.ts';
import type { KeyPair } from './certificates.ts';
import { type AdmissionHandler, requestIn, reviewOf } from './review.ts';

export interface WebhookOptions {
  /** All interfaces if left out. */
  host?: string;
  /** Zero picks a free one. */
  port: number;
  certificate: KeyPair;
  tls?: Pick<SecureContextOptions, 'minVersion' | 'ciphers' | 'ecdhCurve'>;
  /** By path, such as `/mutate-batch-v1-job`. */
  handlers: Readonly<Record<string, AdmissionHandler>>;
  log: Log;
}

export interface WebhookServer {
  readonly port: number;
  /** Serves another certificate to new connections. */
  reload(certificate: KeyPair): void;
  /** Stops listening, and resolves when the requests under way have been answered. */
  close(): Promise<void>;
}

/** A review holds the old and the new object, and the API server takes at most 3 MiB for each. */
export const mostReviewBytes = 7 * 2 ** 20;
/** Longer than the API server's own 90 s, so that we never close a connection just as it is used again. */
const keepAliveTimeout = 120_000;
const closeGraceMs = 5000;

export async function serveWebhooks(options: WebhookOptions): Promise<WebhookServer> {
  const { host, port, log } = options;
  const handlers = new Map(Object.entries(options.handlers));
  const contextOf = ({ cert, key }: KeyPair): SecureContextOptions => ({ ...options.tls, cert, key });

  const respond = (response: ServerResponse, [status, body]: Reply): void => {
    const type = typeof body === 'string' ? 'text/plain; charset=utf-8' : 'application/json';
    if (!server.listening || status === 413) response.setHeader('connection', 'close');
    response.writeHead(status, { 'content-type': type }).end(typeof body === 'string' ? body : JSON.stringify(body));
  };
  const settings = { ...contextOf(options.certificate), keepAliveTimeout, requestTimeout: 30_000 };
  const server = createServer(settings, (request, response) => {
    const [path = ''] = (request.url ?? '').split('?');
    reply(request, handlers.get(path))
      .then((answer) => respond(response, answer))
      .catch((error: unknown) => {
        if (!request.complete) return;
        log.error('A webhook failed.', { path, ...faultFields(error) });
        respond(response, [500, messageOf(error)]);
      });
  });
  await once(server.listen(port, host), 'listening');
  server.on('error', (error) => log.error('The webhook server cannot accept a connection.', { error: error.message }));

  return {
    port: (server.address() as AddressInfo).port,
    reload: (certificate) => server.setSecureContext(contextOf(certificate)),
    async close() {
      const forceClose = setTimeout(() => server.closeAllConnections(), closeGraceMs);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(forceClose);
    },
  };
}

type Reply = [status: number, body: string | object];

async function reply(message: IncomingMessage, handler: AdmissionHandler | undefined): Promise<Reply> {
  if (!handler) return [404, 'There is no webhook at this path.'];
  if (message.method !== 'POST') return [405, 'A webhook takes only POST.'];
  const text = await bodyOf(message, mostReviewBytes);
  if (text === undefined) return [413, `A review may have at most ${mostReviewBytes} bytes.`];
  const request = requestIn(text);
  if (!request) return [400, 'The body is not an admission.k8s.io/v1 AdmissionReview with a request.'];
  return [200, reviewOf(request, await handler(request))];
}
