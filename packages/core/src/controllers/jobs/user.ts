// Who the user of a job or Workload is. The webhook stores the answer in an annotation, and keeps it there.
import { Keys, USER_ANNOTATION, groupOf, noUserIn, userOf, type KubeObject } from '@sluice/api';
import { typeKey } from '../../base/lookup.ts';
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

/** Anyone can name an owner, and whoever may run a Pod can act as the ServiceAccounts of its namespace. */
function isController({ username, groups }: Requester, namespace: string | undefined): boolean {
  if (username === 'system:kube-controller-manager' || groups?.includes('system:masters')) return true;
  return username.startsWith('system:serviceaccount:') && !username.startsWith(`system:serviceaccount:${namespace}:`);
}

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
    return { user: (owner && !isPlainPod ? inheritedUser(object, context) : undefined) ?? written };
  }
  if (!owner || !isController(requester, namespace)) return { user: requester.username, stated };
  const inherited = inheritedUser(object, context);
  const copiesTemplates = BUILT_IN_GROUPS.has(groupOf(owner.apiVersion)) || context.guardedKinds.has(typeKey(owner));
  return { user: inherited ?? noUserIn(namespace), stated: inherited || copiesTemplates ? undefined : stated };
}

function inheritedUser(object: KubeObject, context: UserContext): string | undefined {
  const scope = ancestorScopeOf(object, context);
  const ancestor = scope?.is === 'child' ? scope.ancestor : undefined;
  return ancestor && context.guardedKinds.has(typeKey(ancestor)) ? userOf(ancestor) : undefined;
}
