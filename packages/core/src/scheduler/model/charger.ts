import type { PodSpec, FieldError } from '@sluice/api';
import type { Amounts } from '../../base/amounts.ts';
import type { DeviceSupplies } from '../topology/nodes/devices.ts';

/** The reason in the conditions of a Workload whose devices cannot be charged. */
export const DEVICES_UNRESOLVED = 'DRAResourcesUnresolved';

export interface PodToCharge {
  readonly spec: PodSpec;
  /** In billionths, after defaults. */
  readonly requests: Amounts;
  /** The field path of `spec` in its Workload. */
  readonly path: string;
}

export interface ExtraCharge {
  /** In the integers that quota counts. */
  readonly added: Amounts;
  /** The requests that are charged under another name instead. */
  readonly replaced: readonly string[];
  /** What the Pod takes of a node besides its requests, by the names in `Charger.supplies`. */
  readonly nodeNeeds: Amounts;
  /** Why the charge is not known. With any, the Workload stays out of its queue. */
  readonly errors: readonly FieldError[];
  /** A key for each thing that was read. `Scheduler.recharge` takes the keys of those that have changed. */
  readonly dependencies: Iterable<string>;
}

/**
 * Charges Pods for what their requests alone do not show. Workloads that are alike are charged once; those of different
 * namespaces count as alike unless they have resource claims.
 */
export interface Charger {
  /** The reason in the conditions of a Workload whose charge is not known. */
  readonly reason: string;
  /** Where the resources in `nodeNeeds` are to be had. */
  readonly supplies: DeviceSupplies;
  /** Takes one Pod of each of a Workload's pod sets, and returns the charge of each. */
  charge(pods: readonly PodToCharge[], namespace: string): ExtraCharge[];
  /** Called when no charge depends on this key any more. */
  forget(dependency: string): void;
}
