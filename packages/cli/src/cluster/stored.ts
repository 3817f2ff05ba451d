import { isTrue, type KubeObject, type LocalQueue, type Workload } from '@sluice/api';

/** An object as the API server sent it: its CRD has checked what is there, but the spec itself may be missing. */
export type Stored<T extends KubeObject & { spec: object }> = Omit<T, 'spec'> & { spec?: T['spec'] };

export type Phase = 'pending' | 'quotareserved' | 'admitted' | 'finished';

export function phaseOf(workload: Stored<Workload>): Phase {
  if (isTrue(workload, 'Finished')) return 'finished';
  if (isTrue(workload, 'Admitted')) return 'admitted';
  return isTrue(workload, 'QuotaReserved') ? 'quotareserved' : 'pending';
}

/** The key of its LocalQueue, as `keyOf` gives it. */
export const localQueueKeyOf = ({ metadata, spec }: Stored<Workload>): string =>
  `${metadata.namespace}/${spec?.queueName ?? ''}`;

export const routeOf = ({ spec }: Stored<LocalQueue>): string => spec?.clusterQueue ?? '';
