import { Keys, kinds, type AdmissionCheck, type ClusterQueue } from '@sluice/api';
import type { Lookup } from '../../base/lookup.ts';

/** The AdmissionCheck of this name, if MultiKueue is its controller. */
export function multiKueueCheck(name: string, cluster: Lookup): AdmissionCheck | undefined {
  const check = cluster.get(kinds.AdmissionCheck, name);
  return check?.spec.controllerName === Keys.multiKueue ? check : undefined;
}

export const multiKueueChecksOf = (queue: ClusterQueue | undefined, cluster: Lookup): AdmissionCheck[] =>
  queue?.spec.admissionChecksStrategy?.admissionChecks.flatMap(({ name }) => multiKueueCheck(name, cluster) ?? []) ??
  [];
