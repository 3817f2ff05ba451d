import { ApiError, type ApiRequest, type WatchEvent } from '@sluice/kube';

import type { Change, Store, Stored } from './store.ts';

/** What the path of a request names. */
export function addressOf(path: string) {
  const match = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/(status))?$/.exec(
    path,
  );
  if (!match) throw new Error(`The simulated server has no path ${path}.`);
  const [, namespace, plural = '', name = '', subresource] = match;
  return { namespace, plural, name, subresource };
}

/** What comes out of the wire, which its reader may edit. This is several times quicker than going through JSON. */
export function copyOf(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const copy = {};
  for (const key in value) if (value[key] !== undefined) copy[key] = copyOf(value[key]);
  return copy;
}

/** Performs a request for one object. */
export function perform(store: Store, { method, path, query, body, contentType }: ApiRequest): Stored {
  const { plural, subresource, ...ref } = addressOf(path);
  const object = copyOf(body ?? {});
  const verb = method === 'PATCH' ? `${contentType} ${subresource ?? 'object'}` : method;
  switch (verb) {
    case 'GET': {
      const found = store.get(plural, ref);
      if (!found) throw new ApiError(404, 'NotFound', `${plural} "${ref.name}" not found`);
      return found;
    }
    case 'POST':
      return store.create(plural, object);
    case 'DELETE':
      return store.delete(plural, ref, object.preconditions);
    case 'application/merge-patch+json object':
      return store.patch(plural, ref, object);
    case 'application/merge-patch+json status':
      return store.patchStatus(plural, ref, object);
    case 'application/apply-patch+yaml status':
      return store.applyStatus(plural, ref, object, String(query?.fieldManager));
    default:
      throw new Error(`The simulated server does not know ${verb}.`);
  }
}

/** Whether a list or watch covers an object. Selectors may ask for labels, and rule out a Pod's phases. */
export function covers({ path, query }: Pick<ApiRequest, 'path' | 'query'>): (object: Stored) => boolean {
  const { namespace } = addressOf(path);
  const termsOf = (selector) => selector?.split(',').map((term) => term.split(/!?=/)) ?? [];
  const [labels, phases] = [termsOf(query?.labelSelector), termsOf(query?.fieldSelector)];
  if (phases.some(([field]) => field !== 'status.phase'))
    throw new Error('The simulated server selects only by phase.');
  return ({ metadata, status }) =>
    (!namespace || metadata.namespace === namespace) &&
    labels.every(([key, value]) =>
      value === undefined ? key in (metadata.labels ?? {}) : metadata.labels?.[key] === value,
    ) &&
    phases.every(([, phase]) => status?.phase !== phase);
}

/** How a change looks to a watch. */
export function eventOf(
  { version, before, after }: Change,
  isCovered: (object: Stored) => boolean,
): WatchEvent | undefined {
  const wasCovered = before && isCovered(before);
  if (after && isCovered(after)) return { type: wasCovered ? 'MODIFIED' : 'ADDED', object: after };
  if (!wasCovered) return undefined;
  return { type: 'DELETED', object: { ...before, metadata: { ...before.metadata, resourceVersion: String(version) } } };
}
