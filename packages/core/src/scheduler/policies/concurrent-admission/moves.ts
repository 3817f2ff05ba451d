import type { ClusterQueueSpec } from '@sluice/api';

/** The flavors of a queue with concurrent admission, the most preferred first. */
export const flavorNamesOf = ({ resourceGroups }: ClusterQueueSpec): string[] =>
  resourceGroups?.[0]?.flavors.map(({ name }) => name) ?? [];

/** Whether a Workload that has the one flavor still wants the other. */
export function mayMove(spec: ClusterQueueSpec, from: string | undefined, to: string): boolean {
  const { mode, constraints } = spec.concurrentAdmissionPolicy?.migration ?? {};
  const flavors = flavorNamesOf(spec);
  const [rank, last] = [flavors.indexOf(to), constraints?.lastAcceptableFlavorName];
  if (mode !== 'TryPreferredFlavors' || rank < 0 || rank >= flavors.indexOf(from ?? '')) return false;
  return last === undefined || rank <= flavors.indexOf(last);
}
