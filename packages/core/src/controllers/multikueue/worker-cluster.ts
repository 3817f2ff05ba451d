// What the hub (MultiKueue's manager cluster) reads about its worker clusters, and the kinds of job that it dispatches.
import { Keys, kinds, type Configuration, type KubeObject } from '@sluice/api';
import type { Adapter } from '../../sdk/contract.ts';
import type { Delegation } from '../../sdk/delegation.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import { controllerOf } from '../../base/metadata.ts';
import type { Context, Index, Kind, Lookup } from '../../base/lookup.ts';

/** A worker is `disconnected` from the moment that its connection drops, and `lost` after `workerLostTimeout`. */
export type Connectivity = 'connected' | 'disconnected' | 'lost';

export interface WorkerCluster {
  readonly name: string;
  readonly connectivity: Connectivity;
  /** When `connectivity` last changed. */
  readonly since: number;
  /** This hub's objects on the worker, as of its last connection. Undefined if it has never been connected. */
  readonly cluster: Pick<Lookup, 'get' | 'list'> | undefined;
  /** The worker's error, if it refused to create a Workload's copy or job. */
  createErrorOf(key: string): string | undefined;
  /** Whether a write to the status of a Workload's copy has been decided on, and is not stored yet. */
  hasPendingStatusWrite(key: string): boolean;
}

/** A kind of job that can be sent to a worker. An external framework has no adapter. */
export interface DispatchableKind {
  readonly kind: Kind;
  readonly delegation: Delegation;
  readonly adapter?: Adapter;
}

export interface MultiKueueContext extends Context {
  workerOf(name: string): WorkerCluster;
  readonly jobKinds: readonly DispatchableKind[];
  /** The external frameworks, by `typeKey`, that the hub does not serve yet. */
  readonly unservedKinds: ReadonlySet<string>;
}

export const originSelector = ({ multiKueue }: Configuration): string =>
  `${Keys.multiKueueOrigin}=${multiKueue.origin}`;

/** The UID of the hub's object that a remote one was copied from. Kueue leaves it out on most. */
export const originUidOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[Keys.multiKueueOriginUid];

/** The owner key of a remote job: the key of its Workload or, if several share the job, the UID of the hub's job. */
export function ownerKeyOf(remote: KubeObject): string {
  const workload = prebuiltNameOf(remote);
  return workload ? `${remote.metadata.namespace}/${workload}` : (originUidOf(remote) ?? '');
}

/** An operator may copy a job's labels and annotations to a child, as KubeRay does. That is not the hub's to delete. */
const byOwnerKey: Index<KubeObject> = (remote) => (controllerOf(remote) ? [] : [ownerKeyOf(remote)]);

/** Whether a worker is known to have a Workload or a job with this owner key. */
export function hasObjectsOf(worker: WorkerCluster, ownerKey: string, jobKinds: readonly DispatchableKind[]): boolean {
  const [namespace, name = ''] = ownerKey.split('/');
  return !!worker.cluster?.get(kinds.Workload, name, namespace) || remoteJobsOf(worker, ownerKey, jobKinds).length > 0;
}

export const remoteJobsOf = (
  { cluster }: WorkerCluster,
  ownerKey: string,
  jobKinds: readonly DispatchableKind[],
): KubeObject[] => jobKinds.flatMap(({ kind }) => cluster?.list(kind, byOwnerKey, ownerKey) ?? []);
