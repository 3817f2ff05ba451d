import type { Kind, Lookup } from '@sluice/core';
import { MemoryLookup } from '@sluice/core/internal';
import type { Client } from '@sluice/kube';

/** The objects of some kinds as they are now, in the form that decisions read. Only these namespaces are listed. */
export async function readLookup(
  client: Client,
  wanted: readonly Kind[],
  namespaces: readonly string[],
): Promise<Lookup> {
  const lookup = new MemoryLookup();
  for (const kind of wanted) {
    const lists = await Promise.all(
      (kind.namespaced ? namespaces : [undefined]).map((namespace) => client.list(kind, { namespace })),
    );
    const objects = lists.flat().flatMap((object) => kind.schema.safeParse(object).data ?? []);
    for (const object of objects) lookup.set(object);
  }
  return lookup;
}
