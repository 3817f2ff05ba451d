import type { ResourceType } from '@sluice/api';

/** For a kind whose plural is its name with an "s". */
export const resourceType = (apiVersion: string, kind: string, namespaced = true): ResourceType => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
});

export const DEPLOYMENT = resourceType('apps/v1', 'Deployment');
export const JOB = resourceType('batch/v1', 'Job');
