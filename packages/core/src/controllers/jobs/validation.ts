import { Keys, isDnsSubdomain, kinds, validateAdmissionGates, type FieldError, type KubeObject } from '@sluice/api';
import type { Context } from '../../base/lookup.ts';
import { wholeNumber } from '../../base/metadata.ts';
import type { Adapter } from '../../sdk/contract.ts';
import { asksToBeElastic, isElastic } from '../../sdk/elastic.ts';
import { annotationPath, errorIf, labelPath, prebuiltPath } from '../../sdk/field-errors.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';

const NOT_A_NAME = 'must be a DNS subdomain: lower-case letters, digits, "-" and "."';

/** What no job of any kind may say. */
export function validateMetadata(job: KubeObject, old: KubeObject | undefined): FieldError[] {
  const { labels = {} } = job.metadata;
  const queue = labels[Keys.queueName];
  const prebuilt = prebuiltNameOf(job);
  const timeLimit = labels[Keys.maxExecTimeSeconds];
  return [
    ...errorIf(queue && !isDnsSubdomain(queue), labelPath(Keys.queueName), NOT_A_NAME),
    ...errorIf(prebuilt !== undefined && !isDnsSubdomain(prebuilt), prebuiltPath(job), NOT_A_NAME),
    ...errorIf(
      timeLimit !== undefined && !wholeNumber(timeLimit),
      labelPath(Keys.maxExecTimeSeconds),
      'must be a positive whole number of seconds',
    ),
    ...validateAdmissionGates(job, old),
  ];
}

/** What no update may change, mostly because the job's quota was given on the strength of it. */
export function validateUpdate<T extends KubeObject>(
  adapter: Adapter<T>,
  job: T,
  old: T,
  { cluster, configuration }: Context,
): FieldError[] {
  const [was, is] = [old.metadata.labels ?? {}, job.metadata.labels ?? {}];
  const changed = (key: string): boolean => was[key] !== is[key];
  const runs = !adapter.isSuspended(job);
  const fixed = 'cannot change unless the job is suspended';
  const leavesDefault =
    was[Keys.queueName] && !is[Keys.queueName] && cluster.get(kinds.LocalQueue, 'default', job.metadata.namespace);
  return [
    ...errorIf(runs && changed(Keys.queueName), labelPath(Keys.queueName), fixed),
    ...errorIf(
      !runs && leavesDefault,
      labelPath(Keys.queueName),
      'cannot be removed where a default LocalQueue exists',
    ),
    // An elastic job moves on to each new slice that is made for it.
    ...errorIf(
      runs && prebuiltNameOf(old) !== prebuiltNameOf(job) && !isElastic(job, configuration),
      prebuiltPath(job),
      fixed,
    ),
    ...errorIf(
      runs && !was[Keys.priorityClass] && is[Keys.priorityClass],
      labelPath(Keys.priorityClass),
      'cannot be added unless the job is suspended',
    ),
    ...errorIf(was[Keys.priorityClass] && !is[Keys.priorityClass], labelPath(Keys.priorityClass), 'cannot be removed'),
    ...errorIf(
      changed(Keys.maxExecTimeSeconds) && (runs || !adapter.isSuspended(old)),
      labelPath(Keys.maxExecTimeSeconds),
      fixed,
    ),
    ...errorIf(asksToBeElastic(old) !== asksToBeElastic(job), annotationPath(Keys.elasticJob), 'cannot change'),
  ];
}
