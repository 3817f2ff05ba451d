// Every series that the manager serves. docs/metrics.md is generated from this.
import { counts } from './families/counts.ts';
import type { Family, Owner } from './families/family.ts';
import { gauges } from './families/gauges.ts';
import { own } from './families/own.ts';

export { counts, type Family, gauges, own, type Owner };

export const families: readonly Family[] = [gauges, counts, own]
  .flatMap((group) => Object.values<Family>(group))
  .flatMap((family) => (family.local ? [family, family.local] : [family]));

/** The labels that name the owner of a family's series. */
export function ownerLabelsOf(family: Family): readonly string[] {
  if (family === counts.preempted) return ['preempting_cluster_queue'];
  return family.owner
    ? { ClusterQueue: ['cluster_queue'], LocalQueue: ['name', 'namespace'], Cohort: ['cohort'] }[family.owner]
    : [];
}

/** Our own series do without `replica_role`, so that they go on unbroken when a follower becomes the leader. */
export const hasRole = (family: Family): boolean => /^(multi)?kueue_/.test(family.name) && family !== gauges.build;
