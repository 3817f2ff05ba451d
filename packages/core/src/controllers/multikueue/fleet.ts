// How a hub's decisions see its worker clusters, and the kinds of job that it can send there.
import { Keys, kinds, type Configuration, type KubeObject } from '@sluice/api';
import type { Adapter } from '../../sdk/contract.ts';
import type { Delegation } from '../../sdk/delegation.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import type { Context, Index, Kind, Lookup } from '../../base/lookup.ts';

/** A worker is `away` from the moment that its connection drops, and `lost` after `workerLostTimeout`. */
export type Reach = 'connected' | 'away' | 'lost';

/** One worker cluster. */
export interface Site {
  readonly name: string;
  readonly reach: Reach;
  /** When its reach last changed. */
  readonly since: number;
  /** What it held of this hub's when it was last connected. Undefined if it never was. */
  readonly cluster: Pick<Lookup, 'get' | 'list'> | undefined;
  /** Why it will not take what a Workload needs there. */
  obstacleFor(key: string): string | undefined;
  /** Whether a write to the status of a Workload's copy has been decided on, and is not stored yet. */
  isAwaiting(key: string): boolean;
}

/** A kind of job that can be sent to a worker. An external framework has no adapter. */
export interface Carrier {
  readonly kind: Kind;
  readonly delegation: Delegation;
  readonly adapter?: Adapter;
}

export interface FleetContext extends Context {
  siteOf(name: string): Site;
  readonly carriers: readonly Carrier[];
  /** The external frameworks, by `typeKey`, that the hub does not serve yet. */
  readonly awaited: ReadonlySet<string>;
}

export const originSelector = ({ multiKueue }: Configuration): string =>
  `${Keys.multiKueueOrigin}=${multiKueue.origin}`;

/** The UID of the hub's object that a remote one stands for. Kueue leaves it out on most. */
export const originUidOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[Keys.multiKueueOriginUid];

/** Whose a remote job is: the key of its Workload or, if several share it, the UID of the hub's job. */
export function claimOf(remote: KubeObject): string {
  const workload = prebuiltNameOf(remote);
  return workload ? `${remote.metadata.namespace}/${workload}` : (originUidOf(remote) ?? '');
}

const byClaim: Index<KubeObject> = (remote) => [claimOf(remote)];

/** Whether a worker is known to hold anything for a claim. */
export function holdsClaim(site: Site, claim: string, carriers: readonly Carrier[]): boolean {
  const [namespace, name = ''] = claim.split('/');
  return !!site.cluster?.get(kinds.Workload, name, namespace) || claimedOn(site, claim, carriers).length > 0;
}

export const claimedOn = ({ cluster }: Site, claim: string, carriers: readonly Carrier[]): KubeObject[] =>
  carriers.flatMap(({ kind }) => cluster?.list(kind, byClaim, claim) ?? []);
