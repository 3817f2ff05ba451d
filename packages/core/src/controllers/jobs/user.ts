// Who the user of a job or Workload is. The webhook stores the answer in an annotation, and keeps it there.
import { Keys, USER_ANNOTATION, groupOf, noUserIn, userOf, type KubeObject } from '@sluice/api';
import { typeKey, type Reference } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import { ancestorScopeOf, type JobContext } from './scope.ts';

/** Who sends a write, as the API server has authenticated them. */
export interface Requester {
  readonly username: string;
  readonly groups?: readonly string[];
}

export interface UserContext extends JobContext {
  /** The kinds, by `typeKey`, on which our webhooks keep the annotation. That of any other is anyone's to write. */
  readonly guardedKinds: ReadonlySet<string>;
}

export interface UserDecision {
  /** The value that the annotation is to have. */
  readonly user: string | undefined;
  /** The value that it has instead if the requester may impersonate that user. */
  readonly stated?: string;
  /** The value that it has instead if the requester may update the status of one of these kinds, as their operators may. */
  readonly inherited?: { readonly user: string; readonly owners: readonly Pick<Reference, 'apiVersion' | 'kind'>[] };
}

/** Their controllers copy templates as they are, with whatever the author has put in. */
const BUILT_IN_GROUPS = new Set(['', 'apps', 'batch']);

const annotationOf = (object: KubeObject | undefined): string | undefined =>
  object?.metadata.annotations?.[USER_ANNOTATION];

/** Whether the webhooks see every change of its annotation. It must agree with their `matchConditions`. */
const isGuarded = (object: KubeObject, { configuration }: UserContext): boolean =>
  configuration.manageJobsWithoutQueueName ||
  object.kind === 'Workload' ||
  Keys.queueName in (object.metadata.labels ?? {}) ||
  Keys.podSuspendingParent in (object.metadata.annotations ?? {});

const isKubernetes = ({ username, groups = [] }: Requester): boolean =>
  username === 'system:kube-controller-manager' ||
  username.startsWith('system:serviceaccount:kube-system:') ||
  groups.includes('system:masters');

/** Anyone can name an owner, and whoever may run a Pod can act as the ServiceAccounts of its namespace. */
const mayBeOperator = ({ username }: Requester, namespace: string | undefined): boolean =>
  username.startsWith('system:serviceaccount:') && !username.startsWith(`system:serviceaccount:${namespace}:`);

/** `old` is the stored object, on an update. Putting a job in a queue later counts as creating it. */
export function decideUser(
  object: KubeObject,
  old: KubeObject | undefined,
  requester: Requester,
  context: UserContext,
): UserDecision {
  if (old && isGuarded(old, context)) return { user: annotationOf(old) };
  const [written, owner, { namespace }] = [annotationOf(object), controllerOf(object), object.metadata];
  // Nobody has vouched for a value that was stored while the job was in no queue.
  const stated = written === annotationOf(old) ? undefined : written || undefined;

  if (!isGuarded(object, context)) {
    // The Pods of a job are many, and nothing reads their user.
    const isPlainPod = object.kind === 'Pod' && written === undefined;
    const ancestor = owner && !isPlainPod ? guardedAncestorOf(object, context) : undefined;
    return { user: ancestor ? userOf(ancestor) : written };
  }
  const isTrusted = isKubernetes(requester);
  if (!owner || !(isTrusted || mayBeOperator(requester, namespace))) return { user: requester.username, stated };
  const ancestor = guardedAncestorOf(object, context);
  if (!ancestor) {
    const copiesTemplates = BUILT_IN_GROUPS.has(groupOf(owner.apiVersion)) || context.guardedKinds.has(typeKey(owner));
    return { user: noUserIn(namespace), stated: copiesTemplates ? undefined : stated };
  }
  if (isTrusted) return { user: userOf(ancestor) };
  return { user: requester.username, inherited: { user: userOf(ancestor), owners: [owner, ancestor] } };
}

function guardedAncestorOf(object: KubeObject, context: UserContext): KubeObject | undefined {
  const scope = ancestorScopeOf(object, context);
  return scope?.is === 'child' && context.guardedKinds.has(typeKey(scope.ancestor)) ? scope.ancestor : undefined;
}
