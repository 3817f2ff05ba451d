import type { KubeObject } from '@sluice/api';
import { podRequests } from '../../base/requests/pod-requests.ts';
import type { Adapter, JobPodSet } from '../../sdk/contract.ts';
import { scopeOf, type JobContext } from './scope.ts';
import { defaultJob } from './webhook.ts';

/**
 * An edited job as it is to be stored. An edit that resumes a job, or has it ask for more, is stored with the job
 * suspended. Otherwise its operator would make the Pods before the manager could stop it.
 */
export function defaultEdit<T extends KubeObject>(adapter: Adapter<T>, job: T, old: T, context: JobContext): T {
  if (adapter.defaultsOnUpdate) return defaultJob(adapter, job, context);
  if (adapter.heldBy !== 'suspend' || scopeOf(adapter, job, context).is !== 'managed') return job;
  const [unit] = adapter.units([job], context);
  const [pausing] = unit?.pause?.() ?? [];
  if (!unit || pausing?.verb !== 'update' || unit.outcome || unit.deleting) return job;
  const grows = !unit.elastic && asksForMore(unit.podSets ?? [], adapter.podSets(old, context) ?? []);
  return grows || adapter.isSuspended(old) ? (pausing.next as T) : job;
}

function asksForMore(after: readonly JobPodSet[], before: readonly JobPodSet[]): boolean {
  return after.some(({ name, count, template }) => {
    const was = before.find((podSet) => podSet.name === name);
    if (count > (was?.count ?? 0)) return true;
    const granted = podRequests(was?.template.spec ?? {});
    const requests = count > 0 ? podRequests(template.spec ?? {}) : [];
    return [...requests].some(([resource, amount]) => amount > (granted.get(resource) ?? 0n));
  });
}
