import type { KubeObject } from '@sluice/api';
import type { Path } from '../base/json.ts';
import type { Context, Lookup } from '../base/lookup.ts';

/** What is particular to a kind when MultiKueue runs its jobs on a worker cluster. */
export interface Delegation<T extends KubeObject = KubeObject> {
  /** The name of its operator in `managedBy`. A kind without that field stays held on the hub instead. */
  readonly operator?: string;
  /** `spec.managedBy` unless stated. */
  readonly managedByPath?: Path;
  /** Removes from a new remote job the fields that are valid only on the hub. */
  copy?(remote: T): T;
  /** The status of the hub's job, given the remote one, or given that there is none. Without this no status is copied. */
  statusOf?(job: T, remote: T | undefined): unknown;
  /** The remote job with the edits to the hub's job that apply while it runs. */
  forward?(job: T, remote: T): T;
  /** The remote job with the counts of the hub's elastic job. */
  resize?(job: T, remote: T): T;
  /** The hub's job with what it must know of a remote job that resizes itself. `worker` has the remote job's children. */
  followRemote?(job: T, remote: T, worker: Pick<Lookup, 'list'>, context: Context): T;
  /** Whether a member of a group is done, so that it is not run again when the group moves. */
  hasEnded?(job: T): boolean;
  /** Set where one job has several Workloads. They share one remote job, whose adapter finds their copies. */
  workloadCount?(job: T): number;
}

export const managedByPathOf = ({ managedByPath }: Pick<Delegation, 'managedByPath'>): Path =>
  managedByPath ?? ['spec', 'managedBy'];
