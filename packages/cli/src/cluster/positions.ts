import { keyOf, type Workload } from '@sluice/api';
import { hasStatus, messageOf, pathOf, type Client } from '@sluice/kube';
import { warn } from '../terminal/text.ts';
import { inParallel } from './in-parallel.ts';
import { resourceType } from './resource-types.ts';
import { localQueueKeyOf, type Stored } from './stored.ts';

const VISIBLE_QUEUE = resourceType('visibility.kueue.x-k8s.io/v1beta2', 'LocalQueue');
const LARGEST_LIMIT = 100_000;

interface Pending {
  metadata: { namespace: string; name: string };
  positionInLocalQueue: number;
  positionInClusterQueue: number;
}

/** What the visibility API lists for a LocalQueue. */
export async function pendingIn(client: Client, namespace: string | undefined, name: string): Promise<Pending[]> {
  const { items } = await client.request<{ items?: Pending[] | null }>({
    method: 'GET',
    path: pathOf(VISIBLE_QUEUE, { namespace, name }, 'pendingworkloads'),
    query: { limit: LARGEST_LIMIT },
    timeoutMs: 10_000,
  });
  return items ?? [];
}

/** Looks up the positions of pending Workloads in their LocalQueues, by key. Each queue is asked once. */
export function positionsFrom(client: Client): (waiting: readonly Stored<Workload>[]) => Promise<Map<string, number>> {
  const asked = new Set<string>();
  const positions = new Map<string, number>();
  let hasFailed = false;
  return async (waiting) => {
    await inParallel(waiting, 16, async (workload) => {
      const key = localQueueKeyOf(workload);
      const name = workload.spec?.queueName;
      if (!name || hasFailed || asked.has(key)) return;
      asked.add(key);
      try {
        const items = await pendingIn(client, workload.metadata.namespace, name);
        for (const item of items) positions.set(keyOf(item), item.positionInLocalQueue);
      } catch (error) {
        // The queue is unknown, or the API is switched off. In both cases there is no position to show.
        if (hasStatus(error, 404) || hasFailed) return;
        hasFailed = true;
        warn(`Positions are left out, since the visibility API failed: ${messageOf(error)}`);
      }
    });
    return positions;
  };
}
