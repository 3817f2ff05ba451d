import { ApiError, GatewayError, type WatchEvent } from '../client/transport.ts';
import type { Reply } from './exchange.ts';
import { isMapping } from './fields.ts';

export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { retryAfterSeconds?: number };
}

export function errorOfStatus(status: Status, code = status.code ?? 500, retryAfter = NaN, Type = ApiError): ApiError {
  const seconds = retryAfter >= 0 ? retryAfter : status.details?.retryAfterSeconds || undefined;
  const message = status.message || `The API server answered ${code}.`;
  // A wait of zero would have those who pause for it spin.
  return new Type(code, status.reason ?? '', message, seconds === undefined ? undefined : seconds * 1000 || 100);
}

/** As in client-go, an answer that states no type is taken for JSON. */
export const isJson = (headers: Reply['headers']): boolean => headers['content-type']?.includes('json') ?? true;

/** It is no `ApiError`, since nothing is known of what became of the request. */
export function notTheApi(status: number, headers: Reply['headers']): Error {
  const type = String(headers['content-type'] ?? 'no content type');
  return new Error(`the answer (${status}, ${type}) is not from the Kubernetes API`);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Resources come as JSON. Other paths, such as health checks, logs and proxied Pods, may answer in plain text. */
export function bodyOf({ status, headers, text }: Reply, path: string): unknown {
  const body = isJson(headers) ? parsed(text) : undefined;
  if (isMapping(body)) return body;
  const isResource = /^\/apis?(?:[/?]|$)/.test(path) && !/\/(?:pods|services|nodes)\/[^/]+\/(?:log|proxy)\b/.test(path);
  if (isResource) throw notTheApi(status, headers);
  return text;
}

export function errorOf({ status, headers, text }: Reply): ApiError {
  const body = isJson(headers) ? parsed(text) : undefined;
  const retryAfter = Number(headers['retry-after'] || NaN);
  if (isMapping(body)) return errorOfStatus(body, status, retryAfter, body.kind === 'Status' ? ApiError : GatewayError);
  return errorOfStatus({ message: text.trim().slice(0, 500) }, status, retryAfter, GatewayError);
}

/** The event in one line of a watch. An `ERROR` event throws. */
export function eventOf(line: string): WatchEvent {
  const event = parsed(line) as Partial<WatchEvent> | { type: 'ERROR'; object: Status } | undefined;
  if (event?.type === 'ERROR') throw errorOfStatus(event.object);
  if (event?.object?.metadata) return event as WatchEvent;
  throw new GatewayError(502, '', 'a line of the watch is not from the Kubernetes API');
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
