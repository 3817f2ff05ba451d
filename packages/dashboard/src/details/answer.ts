// What a view asks for beyond the rows of the feed.
import { kinds, type KubeObject, type ResourceType, type Topology, type Workload } from '@sluice/api';
import { storedNodeUsageOf } from '@sluice/core/internal';
import { eventType, HttpError, type Client } from '@sluice/kube';
import { stringify } from 'yaml';
import type { Mirror } from '../mirror/mirror.ts';
import type { Detail, Explanation, History, Leaf, Line, TableName } from '../protocol.ts';
import { covers, namespaceOf, scopeOf, type Rights } from '../rights.ts';
import { mapOf } from './topology.ts';
import { preemptionOf, timelineOf, type Event } from './timeline.ts';

export interface Inquiry {
  readonly mirror: Mirror;
  readonly client: Client;
  readonly rights: Rights;
  explain?(key: string, workloads: readonly KubeObject[] | undefined): Promise<string>;
}

/** Every question is about one object, which the caller must be allowed to list. */
export async function answer(
  topic: string,
  [name = '', ...path]: readonly string[],
  inquiry: Inquiry,
): Promise<Detail | Line | History | Explanation | Leaf[]> {
  const { mirror, rights } = inquiry;
  if (!Object.hasOwn(mirror.sheets, name)) throw new HttpError(404, 'There is no such kind.');
  const [{ table }, key] = [mirror.sheets[name as TableName], path.join('/')];
  await demand(rights, table.kind, namespaceOf(key) || undefined);
  await table.start();
  const object = table.objects.get(key);
  if (!object) throw new HttpError(404, `This ${table.kind.kind} does not exist.`);

  if (topic === 'object') return detailOf(object, inquiry);
  if (topic === 'history') return mirror.histories.of(name as TableName, key);
  if (topic === 'line') return lineOf(object, inquiry);
  if (topic === 'explain' && name === 'workloads') return explanationOf(key, inquiry);
  if (topic === 'map' && name === 'topologies') return leavesOf(object as Topology, inquiry);
  throw new HttpError(404, 'There is no such question.');
}

async function demand(rights: Rights, type: ResourceType, namespace?: string): Promise<void> {
  if (await rights.may('list', type, namespace)) return;
  throw new HttpError(403, `You may not list ${type.plural}${namespace ? ' in this namespace' : ''}.`);
}

async function detailOf(object: KubeObject, { client, rights }: Inquiry): Promise<Detail> {
  const yaml = stringify(object, { aliasDuplicateObjects: false, sortMapEntries: true });
  if (object.kind !== 'Workload') return { yaml, timeline: [], placedIn: [] };
  const workload = object as Workload;
  const { namespace, uid } = workload.metadata;
  const selection = { namespace, fieldSelector: `involvedObject.uid=${uid}` };
  const events = (await rights.may('list', eventType, namespace)) ? await client.list<Event>(eventType, selection) : [];
  const placedIn = [...new Set(storedNodeUsageOf(workload).map(({ flavor }) => flavor))];
  return { yaml, timeline: timelineOf(workload, events), preemption: preemptionOf(workload, events), placedIn };
}

async function lineOf(object: KubeObject, { mirror, rights }: Inquiry): Promise<Line> {
  const { name, namespace } = object.metadata;
  const { workloads } = mirror.sheets;
  await workloads.table.start();
  const clusterQueue = object.kind === 'LocalQueue' ? kinds.LocalQueue.schema.parse(object).spec.clusterQueue : name;
  const workloadAt = (key: string): Workload => workloads.table.objects.get(key) as Workload;
  const line = (mirror.scheduler.pendingInOrder(clusterQueue) ?? [])
    .map((key, index) => [key, index + 1] as const)
    .filter(([key]) => !namespace || (namespaceOf(key) === namespace && workloadAt(key).spec.queueName === name));
  const scope = await scopeOf(
    rights,
    'list',
    kinds.Workload,
    line.map(([key]) => key),
  );
  return line.filter(([key]) => covers(scope, key));
}

async function explanationOf(key: string, inquiry: Inquiry): Promise<Explanation> {
  // It names the jobs of other teams, and tells of their quota and of the nodes.
  for (const kind of [kinds.Workload, kinds.ClusterQueue, kinds.Cohort, kinds.ResourceFlavor, kinds.Node]) {
    if (!(await inquiry.rights.may('list', kind))) return {};
  }
  const { objects, unreadable } = inquiry.mirror.sheets.workloads.table;
  return { text: await inquiry.explain?.(key, unreadable.size > 0 ? undefined : [...objects.values()]) };
}

async function leavesOf(topology: Topology, { mirror, rights }: Inquiry): Promise<Leaf[]> {
  await demand(rights, kinds.Node);
  const { nodes, pods, sheets } = mirror;
  await Promise.all([nodes.start(), pods.start(), sheets.workloads.table.start()]);
  const workloads = sheets.workloads.table.objects as Map<string, Workload>;
  const scope = await scopeOf(rights, 'list', kinds.Workload, workloads.keys());
  const seesPods = await rights.may('list', kinds.Pod);
  const cluster = {
    nodes: nodes.objects.values(),
    pods: seesPods ? pods.objects.values() : [],
    workloads: workloads.values(),
  };
  return mapOf(topology, cluster, (key) => covers(scope, key));
}
