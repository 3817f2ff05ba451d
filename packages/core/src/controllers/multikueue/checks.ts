import { kinds, type AdmissionCheck, type ClusterQueue } from '@sluice/api';
import type { Lookup } from '../../base/lookup.ts';
import type { ActiveState } from '../workloads/check-results.ts';
import { multiKueueChecksOf } from '../workloads/multikueue-check.ts';

/** The clusters of a check's MultiKueueConfig, or why it has none. */
export function clustersOf({ spec: { parameters } }: AdmissionCheck, cluster: Lookup): readonly string[] | string {
  if (parameters?.apiGroup !== 'kueue.x-k8s.io' || parameters.kind !== 'MultiKueueConfig') {
    return 'spec.parameters must name a MultiKueueConfig of the API group kueue.x-k8s.io';
  }
  const config = cluster.get(kinds.MultiKueueConfig, parameters.name);
  return config?.spec.clusters ?? `MultiKueueConfig ${parameters.name} does not exist`;
}

export const workerClustersOf = (queue: ClusterQueue, cluster: Lookup): string[] =>
  multiKueueChecksOf(queue, cluster)
    .map((check) => clustersOf(check, cluster))
    .flatMap((names) => (typeof names === 'string' ? [] : names));

export function activeStateOfCheck(check: AdmissionCheck, cluster: Lookup): ActiveState {
  const names = clustersOf(check, cluster);
  if (typeof names === 'string') return { status: 'False', reason: 'BadConfig', message: names };
  const faults = names.flatMap((name) => {
    const worker = cluster.get(kinds.MultiKueueCluster, name);
    const active = worker?.status?.conditions?.find(({ type }) => type === 'Active');
    return active?.status === 'True' ? [] : [`${name} is ${worker ? 'inactive' : 'missing'}`];
  });
  if (faults.length === 0) return { status: 'True', reason: 'Active', message: 'All its clusters are active' };
  const message = `Of its clusters, ${faults.join(', ')}`;
  return faults.length < names.length
    ? { status: 'True', reason: 'SomeActiveClusters', message }
    : { status: 'False', reason: 'NoUsableClusters', message };
}
