import type { KubeObject, OwnerReference } from '@sluice/api';
import { ascending } from './compare.ts';
import { getIn, setIn, unlessEmpty } from './json.ts';

/** New values by key; undefined removes the key. */
type Changes = Readonly<Record<string, string | undefined>>;
type Labelled = { metadata?: Pick<KubeObject['metadata'], 'labels' | 'annotations'> | null };

function withEntries<T extends Labelled>(object: T, field: 'labels' | 'annotations', changes: Changes): T {
  const stored = object.metadata?.[field];
  if (Object.entries(changes).every(([key, value]) => stored?.[key] === value)) return object;
  const entries = Object.entries({ ...stored, ...changes }).filter(([, value]) => value !== undefined);
  return setIn(object, ['metadata', field], unlessEmpty(Object.fromEntries(entries)));
}

export const withLabels = <T extends Labelled>(object: T, changes: Changes): T =>
  withEntries(object, 'labels', changes);

export const withAnnotations = <T extends Labelled>(object: T, changes: Changes): T =>
  withEntries(object, 'annotations', changes);

export function withFinalizer<T extends KubeObject>(object: T, finalizer: string): T {
  const finalizers = object.metadata.finalizers ?? [];
  return finalizers.includes(finalizer)
    ? object
    : setIn(object, ['metadata', 'finalizers'], [...finalizers, finalizer]);
}

export function withoutFinalizer<T extends KubeObject>(object: T, finalizer: string): T {
  const finalizers = object.metadata.finalizers ?? [];
  if (!finalizers.includes(finalizer)) return object;
  return setIn(object, ['metadata', 'finalizers'], unlessEmpty(finalizers.filter((name) => name !== finalizer)));
}

export const controllerOf = (object: KubeObject): OwnerReference | undefined =>
  object.metadata.ownerReferences?.find((owner) => owner.controller);

export const oldestFirst = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
  ascending(`${a.creationTimestamp} ${a.uid}`, `${b.creationTimestamp} ${b.uid}`);

export function referenceTo({ apiVersion, kind, metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '' };
}

/** The number in a label or annotation, if it is written in plain digits and fits 32 bits. */
export function wholeNumber(text: string | undefined): number | undefined {
  return text !== undefined && /^\d+$/.test(text) && Number(text) < 2 ** 31 ? Number(text) : undefined;
}

/** The field managers that own a field of the object's spec. */
export function managersOfSpecField(object: KubeObject | undefined, field: string): unknown[] {
  const entries: unknown[] = Array.isArray(object?.metadata.managedFields) ? object.metadata.managedFields : [];
  const owning = entries.filter((entry) => getIn(entry, ['fieldsV1', 'f:spec', `f:${field}`]) !== undefined);
  return owning.map((entry) => getIn(entry, ['manager']));
}
