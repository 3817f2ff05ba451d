// Answers the page's requests for details that the feed's rows lack.
import { kinds, type KubeObject, type ResourceType, type Topology, type Workload } from '@sluice/api';
import { storedNodeUsageOf } from '@sluice/core/internal';
import { eventType, HttpError, type Client } from '@sluice/kube';
import { hideNames, policyInForce, withoutHiddenNames } from '@sluice/simulator';
import { stringify } from 'yaml';
import type { Mirror } from '../mirror/mirror.ts';
import type { Detail, Explanation, History, Leaf, PendingOrder, PolicyInForce, TableName } from '../protocol.ts';
import { covers, namespaceOf, scopeOf, type Rights } from '../rights.ts';
import { labelledSettings } from '../rows/queues.ts';
import { dependencyRowsOf } from './dependencies.ts';
import { mapOf } from './topology.ts';
import { preemptionOf, timelineOf, type Event } from './timeline.ts';

export interface ExplainRequest {
  readonly key: string;
  /** Set for a caller who may not learn the names of jobs in other namespaces. */
  readonly namespaceOnly: boolean;
  /** All Workloads, unless some could not be read. */
  readonly workloads: () => readonly KubeObject[] | undefined;
}

export interface RequestContext {
  readonly mirror: Mirror;
  readonly client: Client;
  readonly may: Rights;
  explain?(request: ExplainRequest): Promise<string>;
}

/** Every request is about one object, which the caller must be allowed to list. */
export async function answer(
  topic: string,
  [name = '', ...path]: readonly string[],
  context: RequestContext,
): Promise<Detail | PendingOrder | History | Explanation | PolicyInForce | Leaf[]> {
  const { mirror, may } = context;
  if (!Object.hasOwn(mirror.listed, name)) throw new HttpError(404, 'There is no such kind.');
  const [{ table }, key] = [mirror.listed[name as TableName], path.join('/')];
  await requireList(may, table.kind, namespaceOf(key) || undefined);
  await table.load();
  const object = table.objects.get(key);
  if (!object) throw new HttpError(404, `This ${table.kind.kind} does not exist.`);

  if (topic === 'object') return detailOf(object, context);
  if (topic === 'history') return mirror.histories.of(name as TableName, key);
  if (topic === 'pending') return pendingOrderOf(object, context);
  if (topic === 'explain' && name === 'workloads') return explanationOf(key, context);
  if (topic === 'policy' && name === 'clusterqueues') return policyOf(key, context);
  if (topic === 'map' && name === 'topologies') return leavesOf(object as Topology, context);
  throw new HttpError(404, 'There is no such question.');
}

async function requireList(may: Rights, type: ResourceType, namespace?: string): Promise<void> {
  if (await may('list', type, namespace)) return;
  throw new HttpError(403, `You may not list ${type.plural}${namespace ? ' in this namespace' : ''}.`);
}

const yamlOf = (object: KubeObject): string =>
  stringify(object, { aliasDuplicateObjects: false, sortMapEntries: true });

async function detailOf(object: KubeObject, { client, may, mirror }: RequestContext): Promise<Detail> {
  if (object.kind !== 'Workload') return { yaml: yamlOf(object), timeline: [], placedIn: [] };
  const { namespace, uid } = object.metadata;
  const scope = await scopeOf(may, 'list', kinds.Workload, mirror.listed.workloads.rows.keys());
  const mayRead = (other: string): boolean => scope === 'everywhere' || scope.has(other);
  const workload = withoutHiddenNames(object as Workload, mayRead);
  const selection = { namespace, fieldSelector: `involvedObject.uid=${uid}` };
  const stored = (await may('list', eventType, namespace)) ? await client.list<Event>(eventType, selection) : [];
  const events = stored.map(({ message = '', related, ...event }) => ({
    ...event,
    message: hideNames(message, mayRead),
    related: related && mayRead(related.namespace) ? related : undefined,
  }));
  const placedIn = [...new Set(storedNodeUsageOf(workload).map(({ flavor }) => flavor))];
  const timeline = timelineOf(workload, events);
  const dependencies = dependencyRowsOf(workload, mirror.listed.workloads.table.objects.values());
  return { yaml: yamlOf(workload), timeline, preemption: preemptionOf(workload, events), dependencies, placedIn };
}

async function pendingOrderOf(object: KubeObject, { mirror, may }: RequestContext): Promise<PendingOrder> {
  const { name, namespace } = object.metadata;
  const { workloads } = mirror.listed;
  await workloads.table.load();
  const clusterQueue = object.kind === 'LocalQueue' ? kinds.LocalQueue.schema.parse(object).spec.clusterQueue : name;
  const workloadAt = (key: string): Workload => workloads.table.objects.get(key) as Workload;
  const order = (mirror.scheduler.pendingInOrder(clusterQueue) ?? [])
    .map((key, index) => [key, index + 1] as const)
    .filter(([key]) => !namespace || (namespaceOf(key) === namespace && workloadAt(key).spec.queueName === name));
  const keys = order.map(([key]) => key);
  const scope = await scopeOf(may, 'list', kinds.Workload, keys);
  return order.filter(([key]) => covers(scope, key));
}

async function explanationOf(key: string, context: RequestContext): Promise<Explanation> {
  const { objects, unreadable } = context.mirror.listed.workloads.table;
  const workloads = (): KubeObject[] | undefined => (unreadable.size > 0 ? undefined : [...objects.values()]);
  const namespaceOnly = !(await context.may('list', kinds.Workload));
  return { text: await context.explain?.({ key, namespaceOnly, workloads }) };
}

async function policyOf(clusterQueue: string, { mirror, may }: RequestContext): Promise<PolicyInForce> {
  await requireList(may, kinds.QueuePolicy);
  await Promise.all([mirror.listed.queuepolicies.table.load(), mirror.listed.cohorts.table.load()]);
  const { names, settings } = policyInForce(mirror.scheduler, clusterQueue);
  return { names, settings: labelledSettings(settings) };
}

async function leavesOf(topology: Topology, { mirror, may }: RequestContext): Promise<Leaf[]> {
  await requireList(may, kinds.Node);
  const { pods, listed, scheduler } = mirror;
  await mirror.loadNodes();
  const workloads = listed.workloads.table.objects as Map<string, Workload>;
  const scope = await scopeOf(may, 'list', kinds.Workload, workloads.keys());
  const isVisible = (key: string): boolean => covers(scope, key);
  return mapOf(scheduler.roomIn(topology), { pods: pods.objects.values(), workloads, isVisible });
}
