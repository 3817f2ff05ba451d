// The names of the query API. Like a SubjectAccessReview, a question is created, answered in its `status`, and not stored.
import { unescape } from 'node:querystring';

export const QUERY_GROUP = 'query.sluice.dev';
export const QUERY_VERSION = 'v1alpha1';

/** By resource. */
export const QUERY_KINDS = { explanations: 'Explanation', plans: 'Plan', queuestatuses: 'QueueStatus' } as const;

export interface Topic {
  readonly resource: keyof typeof QUERY_KINDS;
  readonly namespace: string;
}

const PATH = /^\/apis\/query\.sluice\.dev\/v1alpha1\/namespaces\/([^/]+)\/([^/]+)$/;

export function questionAt(path: string): Topic | undefined {
  const [, namespace, resource = ''] = PATH.exec(path) ?? [];
  if (!namespace || !Object.hasOwn(QUERY_KINDS, resource)) return undefined;
  return { resource: resource as Topic['resource'], namespace: unescape(namespace) };
}
