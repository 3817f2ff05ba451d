import type { KubeObject } from './objects.ts';

export type Query = Record<string, string | number | boolean | undefined>;

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Query;
  /** Sent as JSON. */
  body?: unknown;
  contentType?: string;
  /** Asks for another form of JSON, such as a Table. */
  accept?: string;
  /** How long the server may work on the request. The transport gives up shortly after that. */
  timeoutMs?: number;
  /** Uses a connection of its own and skips the rate limit, so that no backlog can delay it. For the Lease. */
  urgent?: boolean;
  signal?: AbortSignal;
}

export interface WatchRequest {
  path: string;
  query: Query;
  signal: AbortSignal;
  /** Called when the server has accepted the watch. */
  onOpen(): void;
  onEvent(event: WatchEvent): void;
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: KubeObject;
}

/** The way to an API server. A refusal rejects with an `ApiError`; any other error means that no answer came. */
export interface Transport {
  /** Resolves with the parsed body of the response. */
  request(request: ApiRequest): Promise<unknown>;
  /** Resolves when the server ends the stream. An `ERROR` event rejects it, and so does the signal. */
  watch(request: WatchRequest): Promise<void>;
}

/** The API server's answer to a request that did not succeed. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;
  /** The `reason` of the server's Status, such as `Conflict`, `AlreadyExists` or `Invalid`. */
  readonly reason: string;
  readonly retryAfterMs: number | undefined;

  constructor(status: number, reason: string, message: string, retryAfterMs?: number) {
    super(message);
    this.status = status;
    this.reason = reason;
    this.retryAfterMs = retryAfterMs;
  }
}

/** A refusal that is not a Status, and so says nothing about the object: it comes from something in front of the API. */
export class GatewayError extends ApiError {}

/**
 * Throws again, unless the API server has said that one object does not exist. Any other 404 comes from a gateway, or
 * means that the kind is not served, and says nothing about the object.
 */
export function ignoreNotFound(error: unknown): undefined {
  if (!(hasStatus(error, 404) && error.reason === 'NotFound' && error.message.endsWith('" not found'))) throw error;
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}
