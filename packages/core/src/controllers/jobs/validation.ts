import {
  Keys,
  MAX_POD_SETS,
  errorIf,
  formatPath,
  isDnsLabel,
  isDnsSubdomain,
  kinds,
  validateAdmissionGates,
  type FieldError,
  type KubeObject,
} from '@sluice/api';
import type { Context } from '../../base/lookup.ts';
import { wholeNumber } from '../../base/metadata.ts';
import type { Adapter, JobPodSet } from '../../sdk/contract.ts';
import { asksToBeElastic, isElastic } from '../../sdk/elastic.ts';
import { annotationPath, labelPath, prebuiltPath } from '../../sdk/field-errors.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import { validateAddedDependencies } from './dependency-validation.ts';

const NOT_A_LABEL = 'must be a DNS label: at most 63 letters, digits and "-"';
const NOT_A_NAME = 'must be a DNS subdomain: lower-case letters, digits, "-" and "."';

/** The checks of labels and annotations that apply to every kind. */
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

/** What no update may change, mostly because the job's quota was granted for the old value. */
export function validateUpdate<T extends KubeObject>(
  adapter: Adapter<T>,
  job: T,
  old: T,
  { cluster, configuration }: Context,
): FieldError[] {
  const [was, is] = [old.metadata.labels ?? {}, job.metadata.labels ?? {}];
  const [hadClass, hasClass] = [was[Keys.priorityClass], is[Keys.priorityClass]];
  const runs = !adapter.isSuspended(job);
  const fixed = 'cannot change unless the job is suspended';
  const leavesDefault =
    was[Keys.queueName] && !is[Keys.queueName] && cluster.get(kinds.LocalQueue, 'default', job.metadata.namespace);
  // An elastic job moves on to each new slice that is made for it.
  const changesWorkload = prebuiltNameOf(old) !== prebuiltNameOf(job) && !isElastic(job, configuration);
  const label = (key: string, condition: unknown, message: string): FieldError[] =>
    errorIf(was[key] !== is[key] && condition, labelPath(key), message);
  return [
    ...label(Keys.queueName, runs, fixed),
    ...label(Keys.queueName, !runs && leavesDefault, 'cannot be removed where a default LocalQueue exists'),
    ...errorIf(runs && changesWorkload, prebuiltPath(job), fixed),
    ...label(Keys.priorityClass, runs && !hadClass && hasClass, 'cannot be added unless the job is suspended'),
    ...label(Keys.priorityClass, hadClass && !hasClass, 'cannot be removed'),
    ...label(Keys.maxExecTimeSeconds, runs || !adapter.isSuspended(old), fixed),
    ...(runs ? validateAddedDependencies(job, old) : []),
    ...errorIf(asksToBeElastic(old) !== asksToBeElastic(job), annotationPath(Keys.elasticJob), 'cannot change'),
  ];
}

const MAX_COUNT = 2 ** 31 - 1;

/** Why no Workload could hold these pod sets. Such a job would wait for ever. */
export function validatePodSets(podSets: readonly JobPodSet[]): FieldError[] {
  if (podSets.length < 1 || podSets.length > MAX_POD_SETS) {
    return [{ path: 'spec', message: `must have 1 to ${MAX_POD_SETS} kinds of Pod, but has ${podSets.length}` }];
  }
  return podSets.flatMap(({ name, count, minCount = 0, path: steps }, index) => {
    const path = formatPath(steps);
    const named = `its pod set ${JSON.stringify(name)}`;
    const isRepeated = podSets.findIndex((other) => other.name === name) < index;
    const isOutOfRange = count < minCount || count > MAX_COUNT;
    return [
      ...errorIf(!isDnsLabel(name), path, `the name of ${named} ${NOT_A_LABEL}`),
      ...errorIf(isRepeated, path, `${named} has the name of an earlier one`),
      ...errorIf(isOutOfRange, path, `${named} must have ${minCount} to ${MAX_COUNT} Pods, but has ${count}`),
    ];
  });
}
