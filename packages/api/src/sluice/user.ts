import type { KubeObject } from '../kubernetes/metadata.ts';

export const USER_ANNOTATION = 'sluice.dev/user';

/** Who submitted a job or Workload. Where no person is known, it is `namespace/NAME`. */
export const userOf = ({ metadata }: Pick<KubeObject, 'metadata'>): string =>
  metadata.annotations?.[USER_ANNOTATION] || `namespace/${metadata.namespace}`;
