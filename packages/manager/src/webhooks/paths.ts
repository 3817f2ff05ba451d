import { groupOf, type ResourceType } from '@sluice/api';

export const versionOf = ({ apiVersion }: ResourceType): string => apiVersion.slice(apiVersion.indexOf('/') + 1);

/** Kueue's paths, such as `/mutate-batch-v1-job`. */
export const webhookPath = (verb: 'mutate' | 'validate', type: ResourceType): string =>
  `/${verb}-${groupOf(type.apiVersion).replaceAll('.', '-')}-${versionOf(type)}-${type.kind.toLowerCase()}`;

export const STARTED_POD_PATH = '/validate-started-pod';
