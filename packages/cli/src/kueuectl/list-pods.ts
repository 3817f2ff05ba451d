import { Keys, kinds, type KubeObject, type OwnerReference } from '@sluice/api';
import { typeKey } from '@sluice/core/internal';
import { pathOf, type Client, type Selection } from '@sluice/kube';
import { discoveryOf, getTarget } from '../cluster/discovery.ts';
import { ifForbidden } from '../cluster/open.ts';
import { podSelectorOf } from '../cluster/stored.ts';
import type { Cell } from '../terminal/table.ts';
import { printList, type ListFlags } from './listing.ts';

interface Table {
  columnDefinitions: { name: string; priority: number }[];
  rows: { cells: (string | number)[]; object: KubeObject }[];
}

export function listPods(flags: ListFlags & { for: string }): Promise<void> {
  // A job's Pods are in its own namespace, so -A only adds the column.
  return printList<KubeObject>(kinds.Pod, flags, async (cluster, selection) => {
    const job = await getTarget(cluster, flags.for);
    const within = { namespace: job.metadata.namespace, labelSelector: podSelectorOf(job) };
    const uids = await podsOf(cluster.client, job, within);
    let table: Promise<(pods: KubeObject[]) => Cell[][]> | undefined;
    return {
      labelSelector: within.labelSelector,
      keep: ({ metadata }) => uids.has(metadata.uid),
      table: async (pods) =>
        (await (table ??= podTable(cluster.client, { ...selection, ...within }, flags.output === 'wide')))(pods),
    };
  });
}

const groupNameOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[Keys.podGroupName] ?? metadata.labels?.[Keys.podGroupName];

/** The UIDs of a Pod's group, or of all that descends from a job, through however many owners. No adapter is needed. */
async function podsOf(client: Client, job: KubeObject, within: Selection): Promise<Set<string | undefined>> {
  const pods = await client.list(kinds.Pod, within);
  const found = new Set([job.metadata.uid]);
  const group = job.kind === 'Pod' ? groupNameOf(job) : undefined;
  if (group) return new Set(pods.filter((pod) => groupNameOf(pod) === group).map((pod) => pod.metadata.uid));

  const discovery = discoveryOf(client);
  const listed = new Set([typeKey(job), typeKey(kinds.Pod)]);
  const children = new Map<string | undefined, (string | undefined)[]>();
  const objects = new Set(pods);
  const listKindOf = async (owner: OwnerReference): Promise<KubeObject[]> => {
    const type = await discovery.typeOf(owner);
    if (!type?.namespaced) return [];
    return client.list(type, { namespace: within.namespace }).catch(ifForbidden([]));
  };
  for (const { metadata } of objects) {
    for (const owner of metadata.ownerReferences ?? []) {
      if (!children.get(owner.uid)?.push(metadata.uid)) children.set(owner.uid, [metadata.uid]);
      if (listed.has(typeKey(owner))) continue;
      listed.add(typeKey(owner));
      for (const object of await listKindOf(owner)) objects.add(object);
    }
  }
  for (const uid of found) for (const child of children.get(uid) ?? []) found.add(child);
  return found;
}

/** The API server formats the cells, as it does for kubectl. */
async function podTable(
  client: Client,
  { namespace, ...selectors }: Selection,
  wide: boolean,
): Promise<(pods: KubeObject[]) => Cell[][]> {
  const { columnDefinitions, rows } = await client.request<Table>({
    method: 'GET',
    path: pathOf(kinds.Pod, { namespace }),
    query: selectors,
    accept: 'application/json;as=Table;v=v1;g=meta.k8s.io',
  });
  const isShown = (_: unknown, column: number): boolean => wide || columnDefinitions[column]?.priority === 0;
  const header = columnDefinitions.filter(isShown).map(({ name }) => name.toUpperCase());
  const cells = new Map(rows.map((row) => [row.object.metadata.uid, row.cells.filter(isShown)]));
  return (pods) => [header, ...pods.map(({ metadata }) => cells.get(metadata.uid) ?? [metadata.name])];
}
