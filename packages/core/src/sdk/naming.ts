import { hash } from 'node:crypto';
import { groupOf, Keys, type Configuration, type KubeObject } from '@sluice/api';

const HASH_LENGTH = 5;

/** The name of a job's Workload. A job with several gives each a `name`, or a `revision`, of its own. */
export function workloadNameOf(
  job: KubeObject,
  { featureGates }: Configuration,
  name = job.metadata.name,
  revision?: string,
): string {
  const identity = [job.kind, groupOf(job.apiVersion), name, job.metadata.uid, ...(revision ? [revision] : [])];
  const maxLength = (featureGates.ShortWorkloadNames ? 63 : 253) - HASH_LENGTH - 1;
  // A cut that ends in a dot would make the name invalid.
  const prefix = `${job.kind.toLowerCase()}-${name}`.slice(0, maxLength).replace(/\.$/, '');
  return `${prefix}-${hash('sha1', identity.join('\n')).slice(0, HASH_LENGTH)}`;
}

export const prebuiltNameOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[Keys.prebuiltWorkloadName] ?? metadata.labels?.[Keys.prebuiltWorkloadName];

export const queueNameOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.labels?.[Keys.queueName] || undefined;
