// One Workload of the hub, with all that the hub and its workers hold of it.
import { Keys, isTrue, keyOf, kinds, type AdmissionCheckState, type KubeObject, type Workload } from '@sluice/api';
import { managedByPathOf } from '../../sdk/delegation.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import { typeKey } from '../jobs/scope.ts';
import { getIn } from '../../base/json.ts';
import { byOwnerUid, type Lookup, type Reference } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import { clustersOf, multiKueueCheck } from './checks.ts';
import { originUidOf, type Carrier, type FleetContext, type Site } from './fleet.ts';

/**
 * `over`: nothing of it belongs on any worker. `superseded`: an elastic job goes on under another slice.
 * `evicted`: its job has to stop before its quota returns. `live`: it runs on a worker, or looks for one.
 */
export type Phase = 'over' | 'superseded' | 'evicted' | 'live';

export interface Dispatch {
  readonly workload: Workload;
  readonly phase: Phase;
  readonly check: AdmissionCheckState | undefined;
  /** The clusters of its MultiKueueConfig, in order of preference. */
  readonly clusters: readonly string[];
  /** The one cluster that may run it. */
  readonly assigned: string | undefined;
  readonly carrier: Carrier | undefined;
  /** Its job or, for a group, its members. */
  readonly jobs: readonly KubeObject[];
  /** Why it can never be dispatched. */
  readonly objection?: string;
}

export const holdsQuota = (workload: Workload): boolean =>
  isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Finished') && !workload.metadata.deletionTimestamp;

const isLive = (workload: Workload): boolean => holdsQuota(workload) && !isTrue(workload, 'Evicted');

function phaseOf(workload: Workload, cluster: Lookup): Phase {
  if (holdsQuota(workload)) return isLive(workload) ? 'live' : 'evicted';
  const isSlice = workload.metadata.annotations?.[Keys.elasticJob] === 'true';
  const slices = isSlice ? cluster.list(kinds.Workload, byOwnerUid, controllerOf(workload)?.uid ?? '') : [];
  // One that waits leaves the job to the slice that has quota. One that is replaced holds the job until its heir takes it.
  return slices.some(isTrue(workload, 'Finished') ? isLive : holdsQuota) ? 'superseded' : 'over';
}

function ownersOf(workload: Workload): readonly Reference[] {
  const { annotations = {}, ownerReferences = [] } = workload.metadata;
  const [apiVersion = '', kind] = annotations[Keys.jobOwnerGvk]?.replace(/^\//, '').split(', Kind=') ?? [];
  const name = annotations[Keys.jobOwnerName];
  if (kind && name) return [{ apiVersion, kind, name, uid: workload.metadata.labels?.[Keys.jobUid] }];
  const controller = controllerOf(workload);
  return controller ? [controller] : ownerReferences.filter((owner) => owner.kind === ownerReferences[0]?.kind);
}

function jobsOf(workload: Workload, context: FleetContext): Pick<Dispatch, 'carrier' | 'jobs' | 'objection'> {
  const owners = ownersOf(workload);
  const type = owners[0] && typeKey(owners[0]);
  const carrier = context.carriers.find(({ kind }) => typeKey(kind) === type);
  if (!carrier) {
    const objection = type
      ? `MultiKueue cannot dispatch a ${type}`
      : 'MultiKueue cannot dispatch a Workload with no job';
    return { carrier, jobs: [], objection: context.awaited.has(type ?? '') ? undefined : objection };
  }
  const jobs = owners.flatMap(({ name, uid }) => {
    const job = context.cluster.get(carrier.kind, name, workload.metadata.namespace);
    return job && job.metadata.uid === (uid ?? job.metadata.uid) ? [job] : [];
  });
  const path = managedByPathOf(carrier.delegation);
  const needsMark = carrier.adapter?.heldBy !== 'gate';
  if (!needsMark || jobs.every((job) => getIn(job, path) === Keys.multiKueue)) return { carrier, jobs };
  const found = JSON.stringify(getIn(jobs[0], path) ?? '');
  return { carrier, jobs: [], objection: `The job's ${path.join('.')} is ${found}, and must be "${Keys.multiKueue}"` };
}

/** Undefined if the Workload is none of MultiKueue's business. */
export function dispatchOf(workload: Workload, context: FleetContext): Dispatch | undefined {
  const { cluster } = context;
  const { admissionChecks, clusterName } = workload.status ?? {};
  const check = admissionChecks?.find(({ name }) => multiKueueCheck(name, cluster));
  const phase = phaseOf(workload, cluster);
  // One that was admitted before its queue had the check runs on the hub.
  if (!clusterName && (!check || (phase === 'live' && isTrue(workload, 'Admitted')))) return undefined;
  const clusters = check ? clustersOf(multiKueueCheck(check.name, cluster)!, cluster) : [];
  return {
    workload,
    phase,
    check,
    clusters: typeof clusters === 'string' ? [] : clusters,
    assigned: clusterName,
    ...jobsOf(workload, context),
  };
}

/** The workers that may hold something of it. */
export function sitesOf({ workload, clusters, assigned }: Dispatch, context: FleetContext): Site[] {
  const names = new Set([
    ...clusters,
    ...(workload.status?.nominatedClusterNames ?? []),
    ...(assigned ? [assigned] : []),
  ]);
  return [...names].map((name) => context.siteOf(name));
}

/** A namesake that was made for an earlier object is no counterpart. */
const standsFor = (remote: KubeObject, local: KubeObject): boolean =>
  (originUidOf(remote) ?? local.metadata.uid) === local.metadata.uid;

export function copyOn({ cluster }: Site, workload: Workload): Workload | undefined {
  const copy = cluster?.get(kinds.Workload, workload.metadata.name, workload.metadata.namespace);
  return copy && standsFor(copy, workload) ? copy : undefined;
}

export function counterpartOn(
  { cluster }: Site,
  job: KubeObject,
  { carrier, workload }: Dispatch,
): KubeObject | undefined {
  const remote = carrier && cluster?.get(carrier.kind, job.metadata.name, job.metadata.namespace);
  if (!remote) return undefined;
  const isOwn = originUidOf(remote) ? standsFor(remote, job) : prebuiltNameOf(remote) === workload.metadata.name;
  return isOwn ? remote : undefined;
}

export const runsOn = (site: Site, dispatch: Dispatch): boolean =>
  dispatch.jobs.some((job) => counterpartOn(site, job, dispatch));

export const obstacleOn = (site: Site, { workload }: Dispatch): string[] => {
  const obstacle = site.obstacleFor(keyOf(workload));
  return obstacle ? [`Cluster ${site.name} refuses it: ${obstacle}`] : [];
};
