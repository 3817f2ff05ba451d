import type { Store, Stored } from './store.ts';

/** What a deletion leaves on its object, for the garbage collector to take off. */
export const FINALIZERS = { Foreground: 'foregroundDeletion', Orphan: 'orphan' };

export const awaitsCollector = (object?: Stored) =>
  Object.values(FINALIZERS).some((name) => object?.metadata.finalizers?.includes(name));

const ownersOf = ({ metadata }: Stored) => metadata.ownerReferences ?? [];

/** One pass of Kubernetes' garbage collector. It deletes what has no owner left, and sees foreground and orphaning deletions through. */
export function collectGarbage(store: Store): void {
  const all = store.plurals
    .filter((plural) => plural !== 'events')
    .flatMap((plural) => store.list(plural).map((object) => ({ plural, object })));
  const dependentsOf = ({ metadata }: Stored) =>
    all.filter(({ object }) => ownersOf(object).some(({ uid }) => uid === metadata.uid));
  const byUid = new Map(all.map(({ object }) => [object.metadata.uid, object]));
  const has = (object: Stored, finalizer: string) => object.metadata.finalizers?.includes(finalizer);
  const isThere = ({ plural, object }) => store.get(plural, object.metadata);

  for (const { plural, object } of all) {
    const owners = ownersOf(object).map(({ uid }) => byUid.get(uid));
    if (owners.length === 0 || object.metadata.deletionTimestamp) continue;
    if (owners.some((owner) => owner && !has(owner, FINALIZERS.Foreground))) continue;
    const isAwaited = owners.some(Boolean) && dependentsOf(object).length > 0;
    store.delete(plural, object.metadata, { propagationPolicy: isAwaited ? 'Foreground' : 'Background' });
  }

  for (const { plural, object: owner } of all.filter(({ object }) => awaitsCollector(object))) {
    const isTie = ({ uid }) => uid === owner.metadata.uid;
    const dependents = dependentsOf(owner).filter(isThere);
    if (has(owner, FINALIZERS.Orphan)) {
      for (const dependent of dependents) {
        const others = ownersOf(isThere(dependent)).filter((reference) => !isTie(reference));
        const metadata = { ownerReferences: others.length > 0 ? others : null };
        store.patch(dependent.plural, dependent.object.metadata, { metadata });
      }
    } else if (dependents.some(({ object }) => ownersOf(object).find(isTie).blockOwnerDeletion)) continue;
    const finalizers = owner.metadata.finalizers.filter((name) => !Object.values(FINALIZERS).includes(name));
    store.patch(plural, owner.metadata, { metadata: { finalizers } });
  }
}
