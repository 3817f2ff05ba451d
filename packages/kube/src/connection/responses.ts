import { ApiError } from '../client/transport.ts';
import type { Reply } from './exchange.ts';

export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { retryAfterSeconds?: number };
}

export function errorOfStatus(status: Status, code = status.code ?? 500, retryAfter?: number): ApiError {
  const seconds = retryAfter || status.details?.retryAfterSeconds;
  const message = status.message || `The API server answered ${code}.`;
  return new ApiError(code, status.reason ?? '', message, seconds ? seconds * 1000 : undefined);
}

/** Health checks, and proxies in front of the API server, answer in plain text. */
export function bodyOf({ headers, text }: Reply): unknown {
  return text && headers['content-type']?.includes('json') ? JSON.parse(text) : text;
}

export function errorOf(reply: Reply): ApiError {
  const body = bodyOf(reply);
  const status = typeof body === 'string' ? { message: body.trim().slice(0, 500) } : (body as Status);
  return errorOfStatus(status, reply.status, Number(reply.headers['retry-after']));
}

/** Yields the complete lines of each chunk. A last line with no end was cut off, and is dropped. */
export async function* linesOf(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let partial = '';
  for await (const chunk of stream) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    yield lines;
  }
}
