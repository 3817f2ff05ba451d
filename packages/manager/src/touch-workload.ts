import { kinds } from '@sluice/api';
import { FIELD_MANAGER } from './reconcile/writes.ts';
import type { Runtime } from './runtime.ts';

const LEADER_SINCE = 'sluice.dev/leader-since';

/**
 * Annotates one Workload, and returns the version of that write. Once the watch shows it, the cache has all that earlier
 * leaders wrote. Nothing else proves that on an old etcd, where the API server's cache learns of time only from changes.
 */
export async function touchWorkload({ cache, client, clock, writeRules }: Runtime): Promise<string | undefined> {
  const [workload] = cache.watch(kinds.Workload).values();
  if (!workload || writeRules.mayWrite?.() === false) return undefined;
  const since = new Date(clock.now()).toISOString();
  const patch = { metadata: { annotations: { [LEADER_SINCE]: since } } };
  const options = { fieldManager: FIELD_MANAGER, timeoutMs: 3000 };
  const { metadata } = await client.patch(kinds.Workload, workload.metadata, patch, options);
  // If a webhook has undone the change, nothing was stored and the version is an old one.
  return metadata.annotations?.[LEADER_SINCE] === since ? metadata.resourceVersion : undefined;
}
