import { keyOf, type KubeObject } from '@sluice/api';
import { type Kind, type Lookup, typeKey } from '@sluice/core';
import type { Client } from '@sluice/kube';

/** The objects of some kinds as they are now, in the form that decisions read. Only these namespaces are listed. */
export async function readLookup(
  client: Client,
  wanted: readonly Kind[],
  namespaces: readonly string[],
): Promise<Lookup> {
  const stores = new Map<string, Map<string, KubeObject>>();
  for (const kind of wanted) {
    const lists = await Promise.all(
      (kind.namespaced ? namespaces : [undefined]).map((namespace) => client.list(kind, { namespace })),
    );
    const objects = lists.flat().flatMap((object) => kind.schema.safeParse(object).data ?? []);
    stores.set(typeKey(kind), new Map(objects.map((object) => [keyOf(object), object])));
  }
  const storeOf = <T extends KubeObject>(kind: Kind<T>): Map<string, T> =>
    (stores.get(typeKey(kind)) ?? new Map()) as Map<string, T>;
  return {
    get: (kind, name, namespace) => storeOf(kind).get(keyOf({ metadata: { name, namespace } })),
    list: (kind, index, value) => [...storeOf(kind).values()].filter((object) => index(object).includes(value)),
    confirm: () => undefined,
  };
}
