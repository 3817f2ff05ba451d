import { groupOf, type ResourceType } from '@sluice/api';
import type { Gatekeeper, User } from '@sluice/kube';

/** The namespaces in which a caller has a right. */
export type Scope = 'everywhere' | ReadonlySet<string>;

/** Whether one caller may read a kind. */
export type Rights = (verb: 'list' | 'watch', type: ResourceType, namespace?: string) => Promise<boolean>;

/** Whoever can reach a dashboard on loopback reads with its kubeconfig. */
export const ALL_RIGHTS: Rights = () => Promise.resolve(true);

export function rightsOf(user: User, gatekeeper: Gatekeeper): Rights {
  return (verb, { apiVersion, plural }, namespace) =>
    gatekeeper.allows(user, verb, { group: groupOf(apiVersion), resource: plural, namespace });
}

export const namespaceOf = (key: string): string => key.slice(0, Math.max(0, key.indexOf('/')));

export const covers = (scope: Scope, key: string): boolean => scope === 'everywhere' || scope.has(namespaceOf(key));

/** Where the caller has the right, among the namespaces of these keys. */
export async function scopeOf(
  may: Rights,
  verb: 'list' | 'watch',
  type: ResourceType,
  keys: Iterable<string>,
): Promise<Scope> {
  if (await may(verb, type)) return 'everywhere';
  const allowed = new Set<string>();
  // One at a time, since all callers share a limit on concurrent access reviews.
  for (const namespace of type.namespaced ? new Set(Array.from(keys, namespaceOf)) : []) {
    if (await may(verb, type, namespace)) allowed.add(namespace);
  }
  return allowed;
}
