import { defaultConfiguration, defined, isTrue, keyOf, kinds, type LocalQueue, type Workload } from '@sluice/api';
import { preemptorOf, Scheduler, schedulerOptions, type PreemptionEvent } from '@sluice/core/internal';
import { ApiError, eventType, type Client } from '@sluice/kube';
import { explainReads, type QueuePosition, type VisibleContext } from '@sluice/simulator';
import { pendingIn } from '../cluster/positions.ts';
import { listParsed } from './live.ts';

const unlessRefused = <T>(request: Promise<T>): Promise<T | undefined> =>
  request.catch((error: unknown) => (error instanceof ApiError ? undefined : Promise.reject(error)));

/** A Workload's position in its queue, for someone who may read only its namespace. `neighbors` are the Workloads there. */
export async function visibleContextOf(
  workload: Workload,
  neighbors: readonly Workload[],
  client: Client,
): Promise<VisibleContext> {
  const { namespace, uid } = workload.metadata;
  const name = workload.spec.queueName;
  const stored = name ? await unlessRefused(client.get(kinds.LocalQueue, { namespace, name })) : undefined;
  const queue = kinds.LocalQueue.schema.safeParse(stored).data;
  const pending = name ? await unlessRefused(pendingIn(client, namespace, name)) : undefined;
  const position = pending?.find((item) => keyOf(item) === keyOf(workload))?.positionInClusterQueue;
  const inClusterQueue =
    position === undefined ? undefined : ({ position: position + 1, within: 'ClusterQueue' } as const);
  const selection = { namespace, fieldSelector: `involvedObject.uid=${uid}` };
  const events = isTrue(workload, 'Preempted')
    ? await unlessRefused(client.list<PreemptionEvent>(eventType, selection))
    : [];
  const { pods } = explainReads(workload);
  return {
    pods: pods && (await unlessRefused(listParsed(client, kinds.Pod, pods))),
    preemptorNamespace: preemptorOf(workload, events ?? [])?.namespace,
    clusterQueue: queue?.spec.clusterQueue,
    place: inClusterQueue ?? (queue && positionAmong(workload, neighbors, queue)),
  };
}

/** Without the visibility API, the scheduler can still order the Workloads of one LocalQueue. */
function positionAmong(
  workload: Workload,
  neighbors: readonly Workload[],
  queue: LocalQueue,
): QueuePosition | undefined {
  const scheduler = new Scheduler(schedulerOptions(defaultConfiguration()));
  const { apiVersion, kind, schema } = kinds.ClusterQueue;
  const name = queue.spec.clusterQueue;
  for (const object of [schema.parse({ apiVersion, kind, metadata: { name } }), queue, ...neighbors])
    scheduler.upsert(object, 0);
  const pending = defined(scheduler.pendingInOrder(name), 'The scheduler lacks a ClusterQueue that it was given');
  const position = pending.indexOf(keyOf(workload)) + 1;
  return position > 0 ? { position, of: pending.length, within: 'LocalQueue' } : undefined;
}
