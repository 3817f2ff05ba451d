// How a hub's decisions see its worker clusters, and the kinds of job that it can send there.
import { Keys, kinds, type Configuration, type KubeObject } from '@sluice/api';
import type { Adapter } from '../../sdk/contract.ts';
import type { Delegation } from '../../sdk/delegation.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import type { Context, Index, Kind, Lookup } from '../../base/lookup.ts';

/** A worker is `away` from the moment that its connection drops, and `lost` after `workerLostTimeout`. */
export type Connectivity = 'connected' | 'disconnected' | 'lost';

/** One worker cluster. */
export interface WorkerCluster {
  readonly name: string;
  readonly connectivity: Connectivity;
  /** When its reach last changed. */
  readonly since: number;
  /** What it held of this hub's when it was last connected. Undefined if it never was. */
  readonly cluster: Pick<Lookup, 'get' | 'list'> | undefined;
  /** Why it will not take what a Workload needs there. */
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

/** The UID of the hub's object that a remote one stands for. Kueue leaves it out on most. */
export const originUidOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[Keys.multiKueueOriginUid];

/** Whose a remote job is: the key of its Workload or, if several share it, the UID of the hub's job. */
export function ownerKeyOf(remote: KubeObject): string {
  const workload = prebuiltNameOf(remote);
  return workload ? `${remote.metadata.namespace}/${workload}` : (originUidOf(remote) ?? '');
}

const byOwnerKey: Index<KubeObject> = (remote) => [ownerKeyOf(remote)];

/** Whether a worker is known to hold anything for a claim. */
export function hasObjectsOf(worker: WorkerCluster, ownerKey: string, jobKinds: readonly DispatchableKind[]): boolean {
  const [namespace, name = ''] = ownerKey.split('/');
  return !!worker.cluster?.get(kinds.Workload, name, namespace) || remoteJobsOf(worker, ownerKey, jobKinds).length > 0;
}

export const remoteJobsOf = (
  { cluster }: WorkerCluster,
  ownerKey: string,
  jobKinds: readonly DispatchableKind[],
): KubeObject[] => jobKinds.flatMap(({ kind }) => cluster?.list(kind, byOwnerKey, ownerKey) ?? []);
