import type { Clock, Random } from '../runtime/clock.ts';
import type { Log } from '../runtime/log.ts';
import { type KubeObject, type ObjectRef, pathOf, type ResourceType } from './objects.ts';
import { type ApiRequest, ignoreNotFound, type Transport, type WatchRequest } from './transport.ts';

/** What everything that keeps working with an API server is handed, so that a simulation can replace it. */
export interface ClientContext {
  client: Client;
  clock: Clock;
  random: Random;
  log: Log;
}

export type CallOptions = Pick<ApiRequest, 'timeoutMs' | 'urgent' | 'signal'>;

export interface Selection {
  /** All namespaces if left out. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ListOptions extends Selection, CallOptions {
  /** Reads the API server's cache, which may lag. On an old etcd that is far cheaper for the server. */
  cached?: boolean;
}

export interface WriteOptions extends CallOptions {
  fieldManager?: string;
  subresource?: string;
  /** With `Ignore` the server does not look for unknown fields, which saves it parsing the body twice. */
  fieldValidation?: 'Ignore' | 'Warn' | 'Strict';
  dryRun?: boolean;
}

export interface DeleteOptions extends CallOptions {
  preconditions?: { uid?: string; resourceVersion?: string };
  /** `Background` by default, as with kubectl. The server's own default would orphan a Job's Pods. */
  propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  gracePeriodSeconds?: number;
  dryRun?: boolean;
}

export interface Page<T> {
  items: T[];
  resourceVersion: string;
}

/** An object to be written. Its `apiVersion` and `kind` come from the type. */
export type Manifest<Ref> = { metadata: Ref } | { metadata: Ref & Record<string, unknown>; [field: string]: unknown };

interface ListBody<T> {
  metadata: { resourceVersion: string; continue?: string; remainingItemCount?: number };
  items: T[] | null;
}

export const pageSize = 500;
/** Starts a list from the server's cache. With the usual `0` it ignores the limit, and one page may not fit in a string. */
export const anyVersion = { resourceVersion: '1', resourceVersionMatch: 'NotOlderThan' };

/** The verbs of the Kubernetes API, on plain JSON. Type arguments are the caller's claim: nothing is validated here. */
export class Client {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  request<T = unknown>(request: ApiRequest): Promise<T> {
    return this.#transport.request(request) as Promise<T>;
  }

  /** Resolves with undefined if the API server says that there is no such object. Any other 404 rejects. */
  async get<T = KubeObject>(type: ResourceType, ref: ObjectRef, options: CallOptions = {}): Promise<T | undefined> {
    return this.request<T>({ ...options, method: 'GET', path: pathOf(type, ref) }).catch(ignoreNotFound);
  }

  async list<T = KubeObject>(type: ResourceType, options: ListOptions = {}): Promise<T[]> {
    const pages = await Array.fromAsync(this.pages<T>(type, options));
    return pages.flatMap((page) => page.items);
  }

  /** One consistent list, a page at a time. It throws a 410 if the server forgets the list before its end. */
  async *pages<T = KubeObject>(type: ResourceType, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    const { namespace, labelSelector, fieldSelector, cached, ...call } = options;
    const fetchPage = (token?: string): Promise<ListBody<T>> => {
      const from = cached && !token ? anyVersion : { continue: token };
      const query = { labelSelector, fieldSelector, limit: pageSize, ...from };
      const page = this.request<ListBody<T>>({ ...call, method: 'GET', path: pathOf(type, { namespace }), query });
      // The reader may stop before it gets to this page.
      page.catch(() => {});
      return page;
    };
    for (let next: Promise<ListBody<T>> | undefined = fetchPage(); next;) {
      const { metadata, items }: ListBody<T> = await next;
      // The server prepares one page while the reader works through the last.
      next = metadata.continue ? fetchPage(metadata.continue) : undefined;
      yield {
        // The items of a built-in list do not name their type.
        items: (items ?? []).map((item) => ({ apiVersion: type.apiVersion, kind: type.kind, ...item })),
        resourceVersion: metadata.resourceVersion,
      };
    }
  }

  /** The version that the cluster has now, and whether a list would have several pages. It reads at most one object. */
  async peek(
    type: ResourceType,
    { namespace, ...call }: CallOptions & Pick<Selection, 'namespace'>,
  ): Promise<{ resourceVersion: string; isLong: boolean }> {
    const request = { ...call, method: 'GET', path: pathOf(type, { namespace }), query: { limit: 1 } } as const;
    const { resourceVersion, remainingItemCount = 0 } = (await this.request<ListBody<unknown>>(request)).metadata;
    return { resourceVersion, isLong: remainingItemCount >= pageSize };
  }

  watch(
    type: ResourceType,
    options: Selection & Omit<WatchRequest, 'path' | 'query'> & { resourceVersion: string; timeoutSeconds?: number },
  ): Promise<void> {
    const { namespace, labelSelector, fieldSelector, resourceVersion, timeoutSeconds, ...stream } = options;
    return this.#transport.watch({
      ...stream,
      path: pathOf(type, { namespace }),
      query: { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, resourceVersion, timeoutSeconds },
    });
  }

  async create<T = KubeObject>(
    type: ResourceType,
    object: Manifest<Partial<ObjectRef>>,
    options: WriteOptions = {},
  ): Promise<T> {
    const path = pathOf(type, { namespace: object.metadata.namespace });
    return this.#write({ method: 'POST', path, body: typed(type, object) }, options);
  }

  /** Replaces the whole object, provided that it is still at the `resourceVersion` that it carries. */
  async replace<T = KubeObject>(
    type: ResourceType,
    object: Manifest<ObjectRef>,
    options: WriteOptions = {},
  ): Promise<T> {
    const path = pathOf(type, object.metadata, options.subresource);
    return this.#write({ method: 'PUT', path, body: typed(type, object) }, options);
  }

  /** A forced server-side apply. */
  async apply<T = KubeObject>(
    type: ResourceType,
    object: Manifest<ObjectRef>,
    options: WriteOptions & { fieldManager: string },
  ): Promise<T> {
    const path = pathOf(type, object.metadata, options.subresource);
    const contentType = 'application/apply-patch+yaml';
    return this.#write(
      { method: 'PATCH', path, contentType, query: { force: true }, body: typed(type, object) },
      options,
    );
  }

  /** A JSON merge patch. */
  async patch<T = KubeObject>(
    type: ResourceType,
    ref: ObjectRef,
    patch: object,
    options: WriteOptions = {},
  ): Promise<T> {
    const path = pathOf(type, ref, options.subresource);
    return this.#write({ method: 'PATCH', path, contentType: 'application/merge-patch+json', body: patch }, options);
  }

  /** Resolves with false if there was no such object. */
  async delete(type: ResourceType, ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    const { preconditions, propagationPolicy = 'Background', gracePeriodSeconds, dryRun, ...call } = options;
    const settings = { preconditions, propagationPolicy, gracePeriodSeconds, dryRun: dryRun ? ['All'] : undefined };
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', ...settings };
    const deleted = this.request({ ...call, method: 'DELETE', path: pathOf(type, ref), body });
    return (await deleted.then(() => true, ignoreNotFound)) ?? false;
  }

  #write<T>(request: ApiRequest, options: WriteOptions): Promise<T> {
    const { fieldManager, fieldValidation, dryRun, timeoutMs, urgent, signal } = options;
    const query = { ...request.query, fieldManager, fieldValidation, dryRun: dryRun ? 'All' : undefined };
    return this.request({ ...request, query, timeoutMs, urgent, signal });
  }
}

function typed({ apiVersion, kind }: ResourceType, object: object): object {
  return { ...object, apiVersion, kind };
}
