import type { KubeObject } from '../kubernetes/metadata.ts';

export const USER_ANNOTATION = 'sluice.dev/user';

/** The user of what no known person has submitted. */
export const noUserIn = (namespace: string | undefined): string => `namespace/${namespace}`;

/** Who submitted a job or Workload. */
export const userOf = ({ metadata }: Pick<KubeObject, 'metadata'>): string =>
  metadata.annotations?.[USER_ANNOTATION] || noUserIn(metadata.namespace);
