import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';

import type { Dispatcher } from 'undici';

export interface Reply {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  text: string;
}

/** It runs off the main thread, and large pieces spare it most trips back. */
const inflate = (bytes: Buffer): Promise<Buffer> => promisify(gunzip)(bytes, { chunkSize: 1024 * 1024 });

/** One request and its whole reply. undici's `request` would make a stream of each, at nearly twice the CPU. */
export function exchange(pool: Dispatcher, options: Dispatcher.DispatchOptions, signal: AbortSignal): Promise<Reply> {
  signal.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers<Reply>();
  const reply: Reply = { status: 0, headers: {}, text: '' };
  const chunks: Buffer[] = [];
  let request: Dispatcher.DispatchController | undefined;
  // Until there is a connection there is no request to abort, and the caller must not wait for one.
  const abort = (): void => (request ? request.abort(signal.reason as Error) : reject(signal.reason));
  signal.addEventListener('abort', abort);
  function end(bytes: Buffer): void {
    reply.text = bytes.toString();
    resolve(reply);
  }
  pool.dispatch(options, {
    onRequestStart(controller) {
      request = controller;
      if (signal.aborted) abort();
    },
    onResponseStart(_, status, headers) {
      reply.status = status;
      reply.headers = headers;
    },
    onResponseData: (_, chunk) => void chunks.push(chunk),
    onResponseEnd() {
      const bytes = Buffer.concat(chunks);
      if (reply.headers['content-encoding'] === 'gzip') inflate(bytes).then(end, reject);
      else end(bytes);
    },
    onResponseError: (_, error) => reject(error),
  });
  return promise.finally(() => signal.removeEventListener('abort', abort));
}
