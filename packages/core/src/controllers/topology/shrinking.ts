import { leafOf, type AssignedDomains } from '../../scheduler/topology/assignment.ts';
import { isGated, targetOf, versionOf, type PendingUngates, type PodSetState } from './ungating.ts';

/** The layout cut down to `count` slots, if it has more. Those that Pods have stay, and then the first of the others. */
export function shrunk(
  { assigned, pods }: PodSetState,
  pendingUngates: PendingUngates,
  count: number,
): AssignedDomains | undefined {
  const total = assigned.domains.reduce((sum, domain) => sum + domain.count, 0);
  if (total <= count) return undefined;
  const byLeaf = Map.groupBy(pods, (pod) =>
    isGated(pod) ? pendingUngates.get(versionOf(pod)) : targetOf(pod, assigned),
  );
  const taken = assigned.domains.map((domain) => byLeaf.get(leafOf(domain))?.splice(0, domain.count).length ?? 0);
  let spare = Math.max(0, count - taken.reduce((sum, each) => sum + each, 0));
  const domains = assigned.domains.map((domain, index) => {
    const free = Math.min(spare, domain.count - taken[index]!);
    spare -= free;
    return { ...domain, count: taken[index]! + free };
  });
  const isSmaller = domains.some((domain, index) => domain.count < assigned.domains[index]!.count);
  return isSmaller ? { ...assigned, domains: domains.filter((domain) => domain.count > 0) } : undefined;
}
