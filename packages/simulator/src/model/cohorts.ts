// How ClusterQueues are related, read from the objects alone, for choosing what a Model must be given.
import type { ClusterQueue } from '@sluice/api';

/** A name that the ClusterQueues of one cohort tree share. All that are below a cycle of Cohorts get the same. */
export function treeOf(
  { metadata, spec }: { metadata: { name: string }; spec: { cohortName?: string } },
  parentOf: (cohort: string) => string | undefined,
): string {
  const path = new Set<string>();
  for (let name = spec.cohortName; name; name = parentOf(name)) {
    if (path.has(name)) return 'a cycle';
    path.add(name);
  }
  return path.size > 0 ? `Cohort ${[...path].at(-1)}` : `ClusterQueue ${metadata.name}`;
}

export const flavorNamesOf = ({ spec, status }: ClusterQueue): string[] =>
  (status?.effectiveQuotas ?? spec).resourceGroups.flatMap(({ flavors }) => flavors.map(({ name }) => name));
