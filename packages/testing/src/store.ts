import { KubeObject, keyOf, timestamp } from '@sluice/api';
import { getIn, sameJson, setIn, typeKey, type Effect, type Index, type Kind } from '@sluice/core';
import type { Lookup, Reference } from '@sluice/core';

type Status = Record<string, unknown> & { conditions?: { type: string }[] };

const idOf = (object: KubeObject): string => `${typeKey(object)} ${keyOf(object)}`;
const statusOf = (object: KubeObject): Status | undefined => getIn(object, ['status']) as Status | undefined;

/** Frozen, so that a decision that changes its input throws. */
const frozenCopy = (object: KubeObject): KubeObject =>
  JSON.parse(JSON.stringify(object), (_, value: unknown) => Object.freeze(value)) as KubeObject;

/** The objects that decisions read, and what each effect makes of them. It validates nothing and collects no garbage. */
export class Store implements Lookup {
  now = Date.parse('2030-01-01T00:00:00Z');
  readonly #objects = new Map<string, KubeObject>();
  readonly #schemas: ReadonlyMap<string, Kind['schema']>;
  /** What each field manager last applied, by object. */
  readonly #applied = new Map<string, Status>();
  #version = 0;

  constructor(kinds: readonly Kind[]) {
    this.#schemas = new Map(kinds.map((kind) => [typeKey(kind), kind.schema]));
  }

  all<T extends KubeObject>(kind: Kind<T>): T[] {
    return [...this.#objects.values()].filter((object) => typeKey(object) === typeKey(kind)) as T[];
  }

  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    return this.confirm({ ...kind, name }, kind.namespaced ? namespace : undefined) as T | undefined;
  }

  list<T extends KubeObject>(kind: Kind<T>, index: Index<T>, value: string): T[] {
    return this.all(kind).filter((object) => index(object).includes(value));
  }

  confirm({ apiVersion, kind, name }: Reference, namespace?: string): KubeObject | undefined {
    return this.#objects.get(idOf({ apiVersion, kind, metadata: { name, namespace } }));
  }

  /** The stored version of an object, if it still exists. */
  latest<T extends KubeObject>(object: T): T | undefined {
    return this.#objects.get(idOf(object)) as T | undefined;
  }

  /** Stores an object as it is, status and all. */
  put<T extends KubeObject>(object: T): T {
    const parsed = (this.#schemas.get(typeKey(object)) ?? KubeObject).parse(object);
    const old = this.latest(object);
    const changed = !old || !sameJson(getIn(old, ['spec']), getIn(parsed, ['spec']));
    const metadata = {
      uid: old?.metadata.uid ?? `uid-${this.#version}`,
      creationTimestamp: old?.metadata.creationTimestamp ?? timestamp(this.now),
      ...parsed.metadata,
      generation: (old?.metadata.generation ?? 0) + Number(changed),
      resourceVersion: String(++this.#version),
    };
    const stored = frozenCopy({ ...parsed, metadata });
    if (metadata.deletionTimestamp && !metadata.finalizers?.length) this.#objects.delete(idOf(stored));
    else this.#objects.set(idOf(stored), stored);
    return stored as T;
  }

  /** An object with finalizers stays until they are gone. */
  delete(object: KubeObject): void {
    const stored = this.latest(object);
    if (stored) this.put(setIn(stored, ['metadata', 'deletionTimestamp'], timestamp(this.now)));
  }

  perform(effect: Effect): void {
    const { object } = effect;
    if (this.latest(object) !== (effect.verb === 'create' ? undefined : object)) {
      throw new Error(`The ${effect.verb} of ${idOf(object)} conflicts with what is stored`);
    }
    const withStatus = (base: KubeObject, status: Status | undefined): KubeObject => setIn(base, ['status'], status);
    if (effect.verb === 'create') this.put(object);
    else if (effect.verb === 'delete') this.delete(object);
    else if (effect.verb === 'update') this.put(withStatus(effect.next, statusOf(object)));
    else if (effect.verb === 'updateStatus') this.put(withStatus(object, statusOf(effect.next)));
    else this.put(withStatus(object, this.#apply(object, effect.status as Status, effect.fieldManager)));
  }

  /** A field manager takes back the fields and conditions that it no longer states. */
  #apply(object: KubeObject, applied: Status, fieldManager: string): Status {
    const key = `${object.metadata.uid} ${fieldManager}`;
    const before = this.#applied.get(key) ?? {};
    this.#applied.set(key, applied);
    const { conditions = [], ...fields } = statusOf(object) ?? {};
    const own = new Set([...(before.conditions ?? []), ...(applied.conditions ?? [])].map(({ type }) => type));
    return {
      ...Object.fromEntries(Object.entries(fields).filter(([field]) => before[field] === undefined)),
      ...applied,
      conditions: [...conditions.filter(({ type }) => !own.has(type)), ...(applied.conditions ?? [])],
    };
  }
}
