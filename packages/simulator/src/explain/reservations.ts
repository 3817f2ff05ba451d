// What Reservations mean for a job, beside the cause for which it waits.
import { isTrue, keyOf, kinds, type KubeObject, type Workload } from '@sluice/api';
import { is } from '../model/state.ts';
import type { PendingWorkload } from './candidates.ts';
import { listed } from './names.ts';

/** For a job that runs, from the stored statuses. */
export function windowsAheadOf(workload: Workload, objects: readonly KubeObject[]): string[] {
  return objects.filter(is(kinds.Reservation)).flatMap(({ metadata, spec, status }) => {
    if (!status?.inTheWay?.workloads.includes(keyOf(workload))) return [];
    const window = `the window of Reservation ${metadata.name} from ${status.nextWindow?.start}`;
    return spec.policy === 'Evict'
      ? `As things stand, it will be evicted for ${window}`
      : `It is in the way of ${window}, which does not stop it`;
  });
}

/** For a job that lacks quota or nodes: the open windows that take from its flavors, or add to its queue's quota. */
export function openWindowsOver({ state, model, queue, inquiry }: PendingWorkload): string[] {
  const flavors = new Set(inquiry.fitFailure?.obstacles.flatMap((each) => ('flavor' in each ? each.flavor : [])));
  return state.objects.filter(is(kinds.Reservation)).flatMap(({ metadata, spec }) => {
    const status = flavors.has(spec.flavor) ? model.scheduler.reservationStatus(metadata.name, model.now) : undefined;
    if (!status || !isTrue({ status }, 'Open')) return [];
    const amounts = Object.entries(status.resources ?? {}).map(([resource, amount]) => `${amount} ${resource}`);
    const what = status.nodes ? `${status.nodes} ${status.nodes > 1 ? 'nodes' : 'node'}` : listed(amounts);
    const users = spec.clusterQueues?.includes(queue.metadata.name) ? ` for ${listed(spec.clusterQueues)}` : '';
    return `Reservation ${metadata.name} sets ${what} of flavor ${spec.flavor} aside${users} until ${status.nextWindow?.end}`;
  });
}
