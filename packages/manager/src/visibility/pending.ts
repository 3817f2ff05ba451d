import { kinds, type Workload } from '@sluice/api';
import { HttpError, yieldTurn } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';

export const GROUP = 'visibility.kueue.x-k8s.io';
export const VERSION = 'v1beta2';

const DEFAULT_LIMIT = 1000;
const MOST_ITEMS = 100_000;
const WORKLOADS_AT_ONCE = 2000;

export interface PendingQuery {
  readonly name: string;
  /** That of a LocalQueue. A ClusterQueue has none. */
  readonly namespace?: string;
  readonly parameters: URLSearchParams;
}

/** The `PendingWorkloadsSummary` of a queue, as JSON. Positions are those in the whole queue, whichever page is asked for. */
export async function pendingWorkloads(
  { cache, clock, supervisor }: Pick<Runtime, 'cache' | 'clock' | 'supervisor'>,
  { name, namespace, parameters }: PendingQuery,
): Promise<string> {
  const offset = wholeNumberIn(parameters, 'offset') ?? 0;
  const limit = Math.min(wholeNumberIn(parameters, 'limit') ?? DEFAULT_LIMIT, MOST_ITEMS);
  const isLocal = namespace !== undefined;
  const clusterQueue = isLocal ? cache.watch(kinds.LocalQueue).get(`${namespace}/${name}`)?.spec.clusterQueue : name;
  if (clusterQueue === undefined) throw new HttpError(404, `LocalQueue "${name}" not found`);
  if (supervisor.isRebuilding) throw new HttpError(503, 'the scheduler is being rebuilt; try again');
  const pending = supervisor.read((scheduler) => scheduler.pendingInOrder(clusterQueue));
  if (!pending) throw new HttpError(404, `ClusterQueue "${clusterQueue}" not found`);

  const workloads = cache.watch(kinds.Workload);
  const ahead = new Map<string, number>();
  const items: string[] = [];
  for (const [positionInClusterQueue, key] of pending.entries()) {
    if (items.length >= limit) break;
    if (positionInClusterQueue % WORKLOADS_AT_ONCE === 0) await yieldTurn(clock);
    const workload = workloads.get(key);
    if (!workload) continue;
    const localQueue = `${workload.metadata.namespace}/${workload.spec.queueName}`;
    const positionInLocalQueue = ahead.get(localQueue) ?? 0;
    ahead.set(localQueue, positionInLocalQueue + 1);
    if (isLocal && localQueue !== `${namespace}/${name}`) continue;
    if ((isLocal ? positionInLocalQueue : positionInClusterQueue) < offset) continue;
    items.push(JSON.stringify({ ...summaryOf(workload), positionInClusterQueue, positionInLocalQueue }));
  }
  return `{"apiVersion":"${GROUP}/${VERSION}","kind":"PendingWorkloadsSummary","metadata":{},"items":[${items.join()}]}`;
}

function wholeNumberIn(parameters: URLSearchParams, name: string): number | undefined {
  const text = parameters.get(name);
  if (!text) return undefined;
  if (!/^-?\d+$/.test(text)) throw new HttpError(400, `${name} must be a whole number`);
  return Math.max(0, Number(text));
}

function summaryOf({ metadata, spec }: Workload): object {
  const { name, namespace, creationTimestamp } = metadata;
  const ownerReferences = metadata.ownerReferences?.map(({ apiVersion, kind, name, uid }) => ({
    apiVersion,
    kind,
    name,
    uid,
  }));
  return {
    metadata: { name, namespace, creationTimestamp, ownerReferences },
    priority: spec.priority ?? 0,
    localQueueName: spec.queueName,
  };
}
