// The names of the query API. Like a SubjectAccessReview, a question is created, answered in its `status`, and not stored.
import { unescape } from 'node:querystring';

export const QUERY_GROUP = 'query.sluice.dev';
export const QUERY_VERSION = 'v1alpha1';

const HISTORY_KINDS = { histories: 'History', historystatuses: 'HistoryStatus', usages: 'Usage' } as const;
export type HistoryResource = keyof typeof HISTORY_KINDS;
export const isAboutHistory = (resource: string): resource is HistoryResource => Object.hasOwn(HISTORY_KINDS, resource);

/** By resource. */
export const QUERY_KINDS = {
  explanations: 'Explanation',
  plans: 'Plan',
  queuestatuses: 'QueueStatus',
  shares: 'Share',
  ...HISTORY_KINDS,
} as const;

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
