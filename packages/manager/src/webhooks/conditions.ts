// CEL for the webhooks' matchConditions. An error there refuses the request, so every lookup is guarded.
import {
  DependencyKeys,
  EXTENSION_ANNOTATION,
  FieldManagers,
  Keys,
  USER_ANNOTATION,
  type Configuration,
} from '@sluice/api';
import { typeKey, type Adapter } from '@sluice/core/internal';
import { FIELD_MANAGER } from '../reconcile/writes.ts';

type Side = 'object' | 'oldObject';
type Entries = 'labels' | 'annotations';

const literal = (value: unknown): string => JSON.stringify(value);
const any = (...conditions: string[]): string => `(${conditions.join(' || ')})`;
const hasKey = (side: Side, field: Entries, key: string): string =>
  `(has(${side}.metadata.${field}) && ${literal(key)} in ${side}.metadata.${field})`;
const differs = (path: string): string => `object.${path} != oldObject.${path}`;
const annotationDiffers = (key: string): string => differs(`metadata.?annotations[?${literal(key)}]`);

/** Both must be ours: with one kubeconfig for the manager and for kubectl, the user alone would let kubectl through. */
export function notByManager(username: string): string {
  const fieldManagers = [FIELD_MANAGER, ...Object.values(FieldManagers)];
  const hasOurName = `request.?options.?fieldManager.orValue("") in ${literal(fieldManagers)}`;
  return `!(request.userInfo.?username.orValue("") == ${literal(username)} && ${hasOurName})`;
}

function asksForQueue(side: Side, { manageJobsWithoutQueueName }: Configuration): string {
  if (manageJobsWithoutQueueName) return 'true';
  return any(hasKey(side, 'labels', Keys.queueName), hasKey(side, 'annotations', Keys.podSuspendingParent));
}

/** A Pod of a job that runs already. It must be created even while the manager is down. */
export function isPodOfSuspendedKind(adapter: Adapter, adapters: readonly Adapter[]): string {
  const parents = adapters.filter(({ heldBy }) => heldBy === 'suspend').map(({ kind }) => typeKey(kind));
  if (adapter.heldBy === 'suspend') return 'false';
  const isParent = `has(o.controller) && o.controller && (o.apiVersion + "/" + o.kind) in ${literal(parents.sort())}`;
  return `(has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(o, ${isParent}))`;
}

/** A new object that would run outside its quota if it got past us. */
export const mustBeHeld = (adapter: Adapter, adapters: readonly Adapter[], configuration: Configuration): string =>
  `(${asksForQueue('object', configuration)} && !${isPodOfSuspendedKind(adapter, adapters)})`;

function guardedEntryLeft(from: Side, to: Side, field: Entries): string {
  const isGone = `!(has(${to}.metadata.${field}) && k in ${to}.metadata.${field} && ${to}.metadata.${field}[k] == ${from}.metadata.${field}[k])`;
  return `(has(${from}.metadata.${field}) && ${from}.metadata.${field}.exists(k, k.startsWith("kueue.x-k8s.io/") && ${isGone}))`;
}

const guardedMetadataChanged = (['labels', 'annotations'] as const).flatMap((field) => [
  guardedEntryLeft('object', 'oldObject', field),
  guardedEntryLeft('oldObject', 'object', field),
]);

const dependenciesChanged = [DependencyKeys.after, DependencyKeys.afterAny].map(annotationDiffers);

/** An update to a queued job's spec, or to one of our labels or annotations. Finalizers and status never count. */
export function changesQueuedJob(configuration: Configuration): string {
  const isQueued = any(asksForQueue('object', configuration), asksForQueue('oldObject', configuration));
  return `${isQueued} && ${any(...guardedMetadataChanged, ...dependenciesChanged, differs('?spec'))}`;
}

/** An update to the spec of a queued job that leaves it running. It may have to be held. */
export const changesRunningJob = ({ heldCondition = 'false' }: Adapter, configuration: Configuration): string =>
  `${asksForQueue('object', configuration)} && !(${heldCondition}) && ${differs('?spec')}`;

export const changesUser = annotationDiffers(USER_ANNOTATION);

/** An update that changes the user of a queued job, or puts a job in a queue. */
export function bearsOnUser(configuration: Configuration): string {
  const [was, is] = [asksForQueue('oldObject', configuration), asksForQueue('object', configuration)];
  return `(${was} ? ${changesUser} : ${is})`;
}

/** A creation of one of the core kinds, or an update to more than its finalizers and owners. */
export const changesCoreObject = any(
  'request.operation == "CREATE"',
  differs('?spec'),
  differs('?status'),
  ...guardedMetadataChanged,
);

/** An update to a Workload that a rule could refuse. While it has an admission, none looks at its conditions alone. */
export const changesWorkload = any(
  differs('?spec'),
  ...['admission', 'admissionChecks', 'reclaimablePods', 'clusterName'].map((field) => differs(`?status.?${field}`)),
  annotationDiffers(EXTENSION_ANNOTATION),
  `(!object.?status.?admission.hasValue() && ${differs('?status')})`,
  ...dependenciesChanged,
  ...guardedMetadataChanged,
);

/** A Pod that runs on quota. One that an importer took in may have only the Pod adapter's label. */
export const isStartedPod = any(
  hasKey('oldObject', 'labels', Keys.podSet),
  `(${hasKey('oldObject', 'labels', Keys.managed)} && !oldObject.?spec.?schedulingGates.orValue([]).exists(g, g.?name.orValue("") == ${literal(Keys.admissionGate)}))`,
);

const tiesToWorkload = [
  `metadata.?labels[?${literal(Keys.podSet)}]`,
  ...[Keys.workload, Keys.workloadSliceName].map((key) => `metadata.?annotations[?${literal(key)}]`),
];

/** An update to what ties a Pod to its Workload. An importer may tie a Pod that has none. */
export const changesWorkloadOfPod = `${hasKey('oldObject', 'labels', Keys.podSet)} && ${any(...tiesToWorkload.map(differs))}`;
