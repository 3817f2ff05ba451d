import type { Configuration, KubeObject, ResourceType } from '@sluice/api';
import type { ZodType } from 'zod';

/** A kind of object, with the schema of the fields that we read. */
export interface Kind<T extends KubeObject = KubeObject> extends ResourceType {
  readonly schema: ZodType<T>;
}

/** Enough to find an object, as an owner reference gives it. */
export interface Reference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid?: string;
}

/** The values under which an object can be listed. Define it once: the function itself names the index. */
export type Index<T extends KubeObject> = (object: T) => readonly string[];

/**
 * A read-only view of the cluster. The manager notes what a decision reads and takes it again when any of that changes,
 * so no rule has to say what it depends on.
 */
export interface Lookup {
  /** An object of a watched kind, as last seen. */
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined;
  /** The objects of a watched kind that `index` lists under `value`. */
  list<T extends KubeObject>(kind: Kind<T>, index: Index<T>, value: string): readonly T[];
  /**
   * An object of any kind, watched or not. Undefined means that the API server has confirmed its absence: until
   * the answer is in, the manager discards the result of the reconcile.
   */
  confirm(reference: Reference, namespace?: string): KubeObject | undefined;
}

/** All that a decision may depend on, besides the object at hand. */
export interface Context {
  readonly cluster: Lookup;
  readonly configuration: Configuration;
  readonly now: number;
}

export const byOwnerUid: Index<KubeObject> = ({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? [];

export const typeKey = ({ apiVersion, kind }: Pick<Reference, 'apiVersion' | 'kind'>): string =>
  `${apiVersion}/${kind}`;
