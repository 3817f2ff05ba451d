import type { Workload } from '@sluice/api';
import type { Effect } from '../../base/effects.ts';
import { storedAdmission } from '../../scheduler/topology/admitted.ts';
import { leafOf, podCountOf, withAssignedDomains, type AssignedDomains } from '../../scheduler/topology/assignment.ts';
import { Draft } from '../workloads/draft.ts';
import { isGated, targetOf, versionOf, type PendingUngates, type PodSetState } from './ungating.ts';

/** The assignment cut down to `count` slots, if it has more. Occupied slots stay, and then the first free ones. */
export function shrunk(state: PodSetState, pending: PendingUngates, count: number): AssignedDomains | undefined {
  const { assigned, pods } = state;
  const total = podCountOf(assigned.domains);
  if (total <= count) return undefined;
  const byLeaf = Map.groupBy(pods, (pod) => (isGated(pod) ? pending.get(versionOf(pod)) : targetOf(pod, assigned)));
  const taken = assigned.domains.map((domain) => byLeaf.get(leafOf(domain))?.splice(0, domain.count).length ?? 0);
  let spare = Math.max(0, count - taken.reduce((sum, each) => sum + each, 0));
  const domains = assigned.domains.map((domain, index) => {
    const free = Math.min(spare, domain.count - taken[index]!);
    spare -= free;
    return { ...domain, count: taken[index]! + free };
  });
  return podCountOf(domains) < total
    ? { ...assigned, domains: domains.filter((domain) => domain.count > 0) }
    : undefined;
}

export function storeShrunk(workload: Workload, sets: ReadonlyMap<string, AssignedDomains>, now: number): Effect[] {
  const draft = new Draft(workload, now);
  draft.status.admission = withAssignedDomains(storedAdmission(workload), sets);
  draft.prioritize('admit');
  return draft.effects();
}
