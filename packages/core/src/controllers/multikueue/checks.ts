import { isTrue, kinds, type AdmissionCheck, type ClusterQueue, type MultiKueueConfig } from '@sluice/api';
import type { Lookup } from '../../base/lookup.ts';
import type { ActiveState } from '../workloads/check-results.ts';
import { multiKueueChecksOf } from '../workloads/multikueue-check.ts';

/** A check's MultiKueueConfig, or why it has none. */
export function configOf({ spec: { parameters } }: AdmissionCheck, cluster: Lookup): MultiKueueConfig | string {
  if (parameters?.apiGroup !== 'kueue.x-k8s.io' || parameters.kind !== 'MultiKueueConfig') {
    return 'spec.parameters must name a MultiKueueConfig of the API group kueue.x-k8s.io';
  }
  return cluster.get(kinds.MultiKueueConfig, parameters.name) ?? `MultiKueueConfig ${parameters.name} does not exist`;
}

function clustersOf(check: AdmissionCheck, cluster: Lookup): readonly string[] | string {
  const config = configOf(check, cluster);
  return typeof config === 'string' ? config : config.spec.clusters;
}

export function clusterNamesOf(check: AdmissionCheck | undefined, cluster: Lookup): readonly string[] {
  const names = check ? clustersOf(check, cluster) : [];
  return typeof names === 'string' ? [] : names;
}

export const workerClustersOf = (queue: ClusterQueue, cluster: Lookup): string[] =>
  multiKueueChecksOf(queue, cluster).flatMap((check) => clusterNamesOf(check, cluster));

export function activeStateOfCheck(check: AdmissionCheck, cluster: Lookup): ActiveState {
  const names = clustersOf(check, cluster);
  if (typeof names === 'string') return { status: 'False', reason: 'BadConfig', message: names };
  const faults = names.flatMap((name) => {
    const worker = cluster.get(kinds.MultiKueueCluster, name);
    return isTrue(worker, 'Active') ? [] : [`${name} is ${worker ? 'inactive' : 'missing'}`];
  });
  if (faults.length === 0) return { status: 'True', reason: 'Active', message: 'All its clusters are active' };
  const message = `Of its clusters, ${faults.join(', ')}`;
  return faults.length < names.length
    ? { status: 'True', reason: 'SomeActiveClusters', message }
    : { status: 'False', reason: 'NoUsableClusters', message };
}
