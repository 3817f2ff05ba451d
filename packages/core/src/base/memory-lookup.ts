import { keyOf, type KubeObject } from '@sluice/api';
import { typeKey, type Index, type Kind, type Lookup, type Reference } from './lookup.ts';
import { getOrCreate } from './maps.ts';

/** A `Lookup` over objects in memory, for use without watches. It keeps no indexes: `list` scans a kind. */
export class MemoryLookup implements Lookup {
  readonly #byType = new Map<string, Map<string, KubeObject>>();

  constructor(objects: Iterable<KubeObject> = []) {
    for (const object of objects) this.set(object);
  }

  set(object: KubeObject): void {
    getOrCreate(this.#byType, typeKey(object), () => new Map()).set(keyOf(object), object);
  }

  remove(object: KubeObject): void {
    this.#byType.get(typeKey(object))?.delete(keyOf(object));
  }

  /** The stored object with the same kind, namespace and name. */
  latest<T extends KubeObject>(object: T): T | undefined {
    return this.#byType.get(typeKey(object))?.get(keyOf(object)) as T | undefined;
  }

  all<T extends KubeObject>(kind: Kind<T>): T[] {
    return [...(this.#byType.get(typeKey(kind))?.values() ?? [])] as T[];
  }

  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    return this.confirm({ ...kind, name }, kind.namespaced ? namespace : undefined) as T | undefined;
  }

  list<T extends KubeObject>(kind: Kind<T>, index: Index<T>, value: string): T[] {
    return this.all(kind).filter((object) => index(object).includes(value));
  }

  confirm({ apiVersion, kind, name }: Reference, namespace?: string): KubeObject | undefined {
    return this.latest({ apiVersion, kind, metadata: { name, namespace } });
  }
}
