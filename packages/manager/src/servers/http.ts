import { once } from 'node:events';
import type { IncomingMessage, RequestListener, Server } from 'node:http';
import { faultFields, HttpError, type Log } from '@sluice/kube';
import { listening, type Address } from './address.ts';

export interface Reply {
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: string | Uint8Array;
}

export type Handler = (request: IncomingMessage, url: URL) => Promise<Reply>;

const inPlainText = ({ status, message }: HttpError): Reply => ({
  status,
  headers: { 'content-type': 'text/plain; charset=utf-8' },
  body: `${message}\n`,
});

/** Answers GET requests, and a POST to the paths that take one. A fault in the handler is logged, and stops nothing else. */
export function answering(
  handler: Handler,
  log: Log,
  explain = inPlainText,
  takesPost = (_path: string): boolean => false,
): RequestListener {
  async function replyTo(request: IncomingMessage): Promise<Reply> {
    try {
      const url = URL.parse(`http://localhost${request.url}`);
      if (!url) throw new HttpError(400, 'The path is malformed.');
      const methods = takesPost(url.pathname) ? ['POST'] : ['GET', 'HEAD'];
      if (!methods.includes(request.method ?? '')) throw new HttpError(405, `Only ${methods[0]} is served.`);
      return await handler(request, url);
    } catch (error) {
      if (error instanceof HttpError) return explain(error);
      log.error('Failed to answer a request.', { path: request.url?.split('?')[0], ...faultFields(error) });
      return explain(new HttpError(500, "The manager's log has the cause."));
    }
  }
  return (request, response) =>
    void replyTo(request).then(({ status = 200, headers, body }) => response.writeHead(status, headers).end(body));
}

/** Listens until the result is disposed of. `setting` is the field to blame if it cannot. */
export async function listen(server: Server, { host, port }: Address, setting: string, log: Log): Promise<Disposable> {
  await listening(setting, once(server.listen(port, host), 'listening'));
  server.on('error', ({ message }) => log.error('Cannot accept a connection.', { setting, error: message }));
  return { [Symbol.dispose]: () => server.close().closeAllConnections() };
}
