import { resourceType, type KubeObject } from '../client/objects.ts';

export const leaseType = resourceType('coordination.k8s.io/v1', 'Lease', { namespaced: true });

export interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

export interface Lease extends KubeObject {
  spec?: LeaseSpec;
}

/** The spec with which a candidate takes or renews a Lease. */
export function claimed(spec: LeaseSpec | undefined, identity: string, durationMs: number, now: number): LeaseSpec {
  // The API server insists on six decimals.
  const time = new Date(now).toISOString().replace('Z', '000Z');
  const renewal = { ...spec, leaseDurationSeconds: Math.ceil(durationMs / 1000), renewTime: time };
  if (spec?.holderIdentity === identity) return renewal;
  const leaseTransitions = spec ? (spec.leaseTransitions ?? 0) + 1 : 0;
  return { ...renewal, holderIdentity: identity, acquireTime: time, leaseTransitions };
}
