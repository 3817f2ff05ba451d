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

/** The positions of pending Workloads in their LocalQueues, from the visibility API. Each queue is asked once. */
export class Positions {
  readonly #client: Client;
  readonly #asked = new Set<string>();
  readonly #positions = new Map<string, number>();
  #failed = false;

  constructor(client: Client) {
    this.#client = client;
  }

  async load(waiting: readonly Stored<Workload>[]): Promise<void> {
    await inParallel(waiting, 16, async (workload) => {
      const key = localQueueKeyOf(workload);
      const name = workload.spec?.queueName;
      if (!name || this.#failed || this.#asked.has(key)) return;
      this.#asked.add(key);
      try {
        const items = await pendingIn(this.#client, workload.metadata.namespace, name);
        for (const item of items) this.#positions.set(keyOf(item), item.positionInLocalQueue);
      } catch (error) {
        // The queue is unknown, or the API is switched off. In both cases there is no position to show.
        if (hasStatus(error, 404) || this.#failed) return;
        this.#failed = true;
        warn(`Positions are left out, since the visibility API failed: ${messageOf(error)}`);
      }
    });
  }

  of(workload: Stored<Workload>): number | undefined {
    return this.#positions.get(keyOf(workload));
  }
}
