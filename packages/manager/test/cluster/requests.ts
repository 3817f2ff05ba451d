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
      return store.delete(plural, ref, object);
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

/** One term of a selector: `key`, `!key`, `key=value` or `key!=value`. */
function testOf(term: string): (values: Record<string, string | undefined>) => boolean {
  const [, lacks, key, differs, value] = /^(!?)([\w./-]+)(?:(!?)==?([\w.-]*))?$/.exec(term) ?? [];
  if (!key) throw new Error(`The simulated server cannot select by ${term}.`);
  return (values) => (value === undefined ? key in values : values[key] === value) === !(lacks || differs);
}

/** Whether a list or watch covers an object. */
export function covers({ path, query }: Pick<ApiRequest, 'path' | 'query'>): (object: Stored) => boolean {
  const { namespace } = addressOf(path);
  const termsOf = (selector) => (selector ? selector.split(',') : []);
  if (termsOf(query?.fieldSelector).some((term) => !term.startsWith('status.phase')))
    throw new Error('The only field that the simulated server selects by is the phase.');
  const [labels, fields] = [query?.labelSelector, query?.fieldSelector].map((all) => termsOf(all).map(testOf));
  return ({ metadata, status }) =>
    (!namespace || metadata.namespace === namespace) &&
    labels.every((holds) => holds(metadata.labels ?? {})) &&
    fields.every((holds) => holds({ 'status.phase': status?.phase }));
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
