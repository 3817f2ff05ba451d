import { keyOf, type KubeObject } from '@sluice/api';
import { typeKey, type Index, type Kind, type Lookup, type Reference } from '@sluice/core';
import { namespaceNamed } from './state.ts';

/** Objects for webhooks and adapters to look up. Every namespace is taken to exist. */
export class Catalog implements Lookup {
  readonly #byType = new Map<string, Map<string, KubeObject>>();

  constructor(objects: Iterable<KubeObject>) {
    for (const object of objects) this.put(object);
  }

  put(object: KubeObject): void {
    const type = typeKey(object);
    this.#byType.set(type, (this.#byType.get(type) ?? new Map<string, KubeObject>()).set(keyOf(object), object));
  }

  /** The object that has the same kind and name. */
  namesake(object: KubeObject): KubeObject | undefined {
    return this.#byType.get(typeKey(object))?.get(keyOf(object));
  }

  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    return this.confirm({ ...kind, name }, kind.namespaced ? namespace : undefined) as T | undefined;
  }

  list<T extends KubeObject>(kind: Kind<T>, index: Index<T>, value: string): T[] {
    const all = [...(this.#byType.get(typeKey(kind))?.values() ?? [])] as T[];
    return all.filter((object) => index(object).includes(value));
  }

  confirm({ apiVersion, kind, name }: Reference, namespace?: string): KubeObject | undefined {
    const found = this.namesake({ apiVersion, kind, metadata: { name, namespace } });
    return found ?? (kind === 'Namespace' ? namespaceNamed(name) : undefined);
  }
}
