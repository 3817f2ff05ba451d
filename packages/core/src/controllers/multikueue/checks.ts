import { Keys, kinds, type AdmissionCheck, type ClusterQueue, type KubeObject } from '@sluice/api';
import type { Adapter } from '../../sdk/contract.ts';
import { managedByPathOf } from '../../sdk/delegation.ts';
import { queueNameOf } from '../../sdk/naming.ts';
import { getIn, setIn } from '../../base/json.ts';
import type { Context, Lookup } from '../../base/lookup.ts';
import type { ActiveState } from '../workloads/check-results.ts';

export function multiKueueCheck(name: string, cluster: Lookup): AdmissionCheck | undefined {
  const check = cluster.get(kinds.AdmissionCheck, name);
  return check?.spec.controllerName === Keys.multiKueue ? check : undefined;
}

/** The clusters of a check's MultiKueueConfig, or why it has none. */
export function clustersOf({ spec: { parameters } }: AdmissionCheck, cluster: Lookup): readonly string[] | string {
  if (parameters?.apiGroup !== 'kueue.x-k8s.io' || parameters.kind !== 'MultiKueueConfig') {
    return 'spec.parameters must name a MultiKueueConfig of the API group kueue.x-k8s.io';
  }
  const config = cluster.get(kinds.MultiKueueConfig, parameters.name);
  return config?.spec.clusters ?? `MultiKueueConfig ${parameters.name} does not exist`;
}

const multiKueueChecksOf = (queue: ClusterQueue | undefined, cluster: Lookup): AdmissionCheck[] =>
  queue?.spec.admissionChecksStrategy?.admissionChecks.flatMap(({ name }) => multiKueueCheck(name, cluster) ?? []) ??
  [];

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

/** A new job whose queue leads to worker clusters is marked, so that the hub's operator leaves it alone. */
export function defaultManagedBy<T extends KubeObject>({ delegation }: Adapter<T>, job: T, context: Context): T {
  const { cluster, configuration } = context;
  if (!delegation?.operator || !configuration.featureGates.MultiKueue) return job;
  const path = managedByPathOf(delegation);
  if ((getIn(job, path) ?? delegation.operator) !== delegation.operator) return job;
  const localQueue = cluster.get(kinds.LocalQueue, queueNameOf(job) ?? '', job.metadata.namespace);
  const clusterQueue = cluster.get(kinds.ClusterQueue, localQueue?.spec.clusterQueue ?? '');
  return multiKueueChecksOf(clusterQueue, cluster).length > 0 ? setIn(job, path, Keys.multiKueue) : job;
}
