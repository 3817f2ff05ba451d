import { DependencyKeys, Keys, dependenciesOf, errorIf, formatPath, validateDependencies } from '@sluice/api';
import type { FieldError, KubeObject } from '@sluice/api';
import { typeKey } from '../../base/lookup.ts';
import type { JobPodSet } from '../../sdk/contract.ts';
import { annotationPath } from '../../sdk/field-errors.ts';
import { prebuiltNameOf } from '../../sdk/naming.ts';
import { parseTypeName, type JobContext, type Scope } from './scope.ts';

const KEYS = [DependencyKeys.after, DependencyKeys.afterAny];

/** The kinds that the manager watches. A job of an external framework is named by its Workload. */
function managedKindsOf({ ancestry, configuration: { integrations } }: JobContext): string[] {
  const external = integrations.externalFrameworks?.map((name) => typeKey(parseTypeName(name)));
  const types = [...ancestry].flatMap(([type, role]) => (role === 'queued' && !external?.includes(type) ? type : []));
  return [...types.map((type) => type.slice(type.lastIndexOf('/') + 1).toLowerCase()), 'workload'];
}

/** Refuses dependencies that are malformed, and those that the job would not wait for. */
export function validateJobDependencies(
  job: KubeObject,
  scope: Scope,
  podSets: readonly JobPodSet[],
  context: JobContext,
): FieldError[] {
  const { annotations = {} } = job.metadata;
  const stated = KEYS.filter((key) => annotations[key]);
  const misplaced = podSets.flatMap(({ template, path }) =>
    KEYS.filter((key) => template.metadata?.annotations?.[key] && !annotations[key]).map((key) => ({
      path: `${formatPath(path)}.${annotationPath(key)}`,
      message: `counts only among the ${job.kind}'s own annotations`,
    })),
  );
  // An operator may copy the annotations to a child, which exists only once its parent has started.
  if (stated.length === 0 || scope.is === 'child') return misplaced;
  const ineffective = stated.flatMap((key) => [
    ...errorIf(scope.is === 'unmanaged', annotationPath(key), `holds only a job that has the label ${Keys.queueName}`),
    ...errorIf(prebuiltNameOf(job), annotationPath(key), 'belongs on the prebuilt Workload'),
  ]);
  return [...validateDependencies(job, managedKindsOf(context)), ...ineffective, ...misplaced];
}

/** A job that runs cannot be made to wait. */
export function validateAddedDependencies(job: KubeObject, old: KubeObject): FieldError[] {
  const known = new Set(dependenciesOf(old).map(({ name }) => name));
  const added = dependenciesOf(job).find(({ name }) => !known.has(name));
  const key = added?.mustSucceed ? DependencyKeys.after : DependencyKeys.afterAny;
  return errorIf(added, annotationPath(key), 'a dependency cannot be added unless the job is suspended');
}
