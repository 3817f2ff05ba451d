// The state of one hub Workload under MultiKueue: its check, its jobs, and their copies on the workers.
import { Keys, isTrue, kinds, type AdmissionCheckState, type KubeObject, type Workload } from '@sluice/api';
import { getIn } from '../../base/json.ts';
import { byOwnerUid, typeKey, type Lookup, type Reference } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import { managedByPathOf } from '../../sdk/delegation.ts';
import { asksToBeElastic } from '../../sdk/elastic.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import { multiKueueCheck } from '../workloads/multikueue-check.ts';
import { clusterNamesOf } from './checks.ts';
import { originUidOf, type DispatchableKind, type MultiKueueContext, type WorkerCluster } from './worker-cluster.ts';

/**
 * `over`: the Workload should be on no worker. `superseded`: its elastic job continues under another slice.
 * `evicted`: its job has to stop before its quota is released. `live`: it runs on a worker, or is offered to some.
 */
export type Phase = 'over' | 'superseded' | 'evicted' | 'live';

export interface Dispatch {
  readonly workload: Workload;
  readonly phase: Phase;
  readonly check: AdmissionCheckState | undefined;
  /** The clusters of its MultiKueueConfig, in order of preference. */
  readonly clusters: readonly string[];
  /** `status.clusterName`: the one cluster that may run the job. */
  readonly assigned: string | undefined;
  readonly jobKind: DispatchableKind | undefined;
  /** Its job or, for a group, its members. */
  readonly jobs: readonly KubeObject[];
  /** Why the Workload can never be dispatched. */
  readonly rejection?: string;
}

export const isReserving = (workload: Workload): boolean =>
  isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Finished') && !workload.metadata.deletionTimestamp;

const isLive = (workload: Workload): boolean => isReserving(workload) && !isTrue(workload, 'Evicted');

function phaseOf(workload: Workload, cluster: Lookup): Phase {
  if (isReserving(workload)) return isLive(workload) ? 'live' : 'evicted';
  const isSlice = asksToBeElastic(workload);
  const slices = isSlice ? cluster.list(kinds.Workload, byOwnerUid, controllerOf(workload)?.uid ?? '') : [];
  // A pending slice leaves the job to the one with quota. A replaced slice leaves it to its successor, once that is live.
  return slices.some(isTrue(workload, 'Finished') ? isLive : isReserving) ? 'superseded' : 'over';
}

function ownersOf(workload: Workload): readonly Reference[] {
  const { annotations = {}, ownerReferences = [] } = workload.metadata;
  const [apiVersion = '', kind] = annotations[Keys.jobOwnerGvk]?.replace(/^\//, '').split(', Kind=') ?? [];
  const name = annotations[Keys.jobOwnerName];
  if (kind && name) return [{ apiVersion, kind, name, uid: workload.metadata.labels?.[Keys.jobUid] }];
  const controller = controllerOf(workload);
  return controller ? [controller] : ownerReferences.filter((owner) => owner.kind === ownerReferences[0]?.kind);
}

function jobsOf(workload: Workload, context: MultiKueueContext): Pick<Dispatch, 'jobKind' | 'jobs' | 'rejection'> {
  const owners = ownersOf(workload);
  const type = owners[0] && typeKey(owners[0]);
  const jobKind = context.jobKinds.find(({ kind }) => typeKey(kind) === type);
  if (!jobKind) {
    const rejection = `MultiKueue cannot dispatch a ${type ?? 'Workload with no job'}`;
    return { jobKind, jobs: [], rejection: context.unservedKinds.has(type ?? '') ? undefined : rejection };
  }
  const jobs = owners.flatMap(({ name, uid }) => {
    const job = context.cluster.get(jobKind.kind, name, workload.metadata.namespace);
    return job && job.metadata.uid === (uid ?? job.metadata.uid) ? [job] : [];
  });
  const path = managedByPathOf(jobKind.delegation);
  const needsManagedBy = jobKind.adapter?.heldBy !== 'gate';
  if (!needsManagedBy || jobs.every((job) => getIn(job, path) === Keys.multiKueue)) return { jobKind, jobs };
  const found = JSON.stringify(getIn(jobs[0], path) ?? '');
  return { jobKind, jobs: [], rejection: `The job's ${path.join('.')} is ${found}, and must be "${Keys.multiKueue}"` };
}

/** Undefined if MultiKueue does not manage the Workload. */
export function dispatchOf(workload: Workload, context: MultiKueueContext): Dispatch | undefined {
  const { cluster } = context;
  const { admissionChecks, clusterName } = workload.status ?? {};
  const check = admissionChecks?.find(({ name }) => multiKueueCheck(name, cluster));
  const phase = phaseOf(workload, cluster);
  // A Workload that was admitted before its queue had the check runs on the hub.
  if (!clusterName && (!check || (phase === 'live' && isTrue(workload, 'Admitted')))) return undefined;
  const clusters = clusterNamesOf(check && multiKueueCheck(check.name, cluster), cluster);
  return { workload, phase, check, clusters, assigned: clusterName, ...jobsOf(workload, context) };
}

/** The workers that may have a copy of the Workload or its job. */
export function workersOf({ workload, clusters, assigned }: Dispatch, context: MultiKueueContext): WorkerCluster[] {
  const names = new Set(clusters.concat(workload.status?.nominatedClusterNames ?? [], assigned ? [assigned] : []));
  return [...names].map((name) => context.workerOf(name));
}

/** A remote object of the same name may be the copy of an earlier, deleted object. */
const isCopyOf = (remote: KubeObject, local: KubeObject): boolean =>
  (originUidOf(remote) ?? local.metadata.uid) === local.metadata.uid;

export function copyOn({ cluster }: WorkerCluster, workload: Workload): Workload | undefined {
  const copy = cluster?.get(kinds.Workload, workload.metadata.name, workload.metadata.namespace);
  return copy && isCopyOf(copy, workload) ? copy : undefined;
}

export function remoteJobOn({ cluster }: WorkerCluster, job: KubeObject, dispatch: Dispatch): KubeObject | undefined {
  const { jobKind, workload } = dispatch;
  const remote = jobKind && cluster?.get(jobKind.kind, job.metadata.name, job.metadata.namespace);
  if (!remote) return undefined;
  const isOwn = originUidOf(remote) ? isCopyOf(remote, job) : prebuiltNameOf(remote) === workload.metadata.name;
  return isOwn ? remote : undefined;
}

export const runsOn = (worker: WorkerCluster, dispatch: Dispatch): boolean =>
  dispatch.jobs.some((job) => remoteJobOn(worker, job, dispatch));
