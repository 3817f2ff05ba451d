import { KubeObject, keyOf, timestamp } from '@sluice/api';
import { getIn, sameJson, setIn, type Effect, type Kind } from '@sluice/core';
import { MemoryLookup, typeKey } from '@sluice/core/internal';

type Status = Record<string, unknown> & { conditions?: { type: string }[] };

const statusOf = (object: KubeObject): Status | undefined => getIn(object, ['status']) as Status | undefined;

/** Frozen, so that a decision that changes its input throws. */
const frozenCopy = (object: KubeObject): KubeObject =>
  JSON.parse(JSON.stringify(object), (_, value: unknown) => Object.freeze(value)) as KubeObject;

/** The objects that decisions read, and what each effect makes of them. It validates nothing and collects no garbage. */
export class Store extends MemoryLookup {
  now = Date.parse('2030-01-01T00:00:00Z');
  readonly #schemas: ReadonlyMap<string, Kind['schema']>;
  /** What each field manager last applied, by object. */
  readonly #applied = new Map<string, Status>();
  #version = 0;

  constructor(kinds: readonly Kind[]) {
    super();
    this.#schemas = new Map(kinds.map((kind) => [typeKey(kind), kind.schema]));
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
    if (metadata.deletionTimestamp && !metadata.finalizers?.length) this.remove(stored);
    else this.set(stored);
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
      throw new Error(`The ${effect.verb} of ${typeKey(object)} ${keyOf(object)} conflicts with what is stored`);
    }
    const withStatus = (base: KubeObject, status: Status | undefined): KubeObject => setIn(base, ['status'], status);
    if (effect.verb === 'create') this.put(object);
    else if (effect.verb === 'delete') this.delete(object);
    else if (effect.verb === 'update') this.put(withStatus(effect.next, statusOf(object)));
    else if (effect.verb === 'updateStatus') this.put(withStatus(object, statusOf(effect.next)));
    else this.put(withStatus(object, this.#apply(object, effect.status as Status, effect.fieldManager)));
  }

  /** As in a server-side apply, the fields and conditions that a field manager no longer states are removed. */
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
