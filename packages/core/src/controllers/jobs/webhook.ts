import { Keys, formatPath, kinds, withFractionsAsText, type FieldError, type KubeObject } from '@sluice/api';
import { getIn, setIn } from '../../base/json.ts';
import { typeKey, type Context } from '../../base/lookup.ts';
import { controllerOf, withLabels } from '../../base/metadata.ts';
import { validateTopologyRequests } from '../../scheduler/topology/request.ts';
import type { Adapter } from '../../sdk/contract.ts';
import { managedByPathOf } from '../../sdk/delegation.ts';
import { asksToBeElastic, isElastic, validateElasticGates } from '../../sdk/elastic.ts';
import { annotationPath, errorIf } from '../../sdk/field-errors.ts';
import { queueNameOf } from '../../sdk/naming.ts';
import { multiKueueChecksOf } from '../workloads/multikueue-check.ts';
import { timeoutsOf } from '../workloads/pods-ready-timeouts.ts';
import { validatePodSets } from './pod-set-refusals.ts';
import { inManagedNamespace, scopeOf, type JobContext } from './scope.ts';
import { validateUpdate, validateMetadata } from './validation.ts';

/** The child of a job gets no defaults of its own. */
function takesDefaults(job: KubeObject, { ancestry }: JobContext): boolean {
  const owner = controllerOf(job);
  return !owner || ancestry.get(typeKey(owner)) !== 'queued';
}

/** Whether a job goes to the `default` LocalQueue if it names none. It reads only metadata, so the job need not parse. */
export const hasDefaultQueue = (job: KubeObject, context: JobContext): boolean =>
  takesDefaults(job, context) && !!context.cluster.get(kinds.LocalQueue, 'default', job.metadata.namespace);

/** A job as it is to be stored: in the namespace's default queue and class, and held. Idempotent. */
export function defaultJob<T extends KubeObject>(adapter: Adapter<T>, job: T, context: JobContext): T {
  const { cluster } = context;
  const overruled = adapter.manages?.(job);
  if (overruled === false || !inManagedNamespace(job, context)) return job;
  if (overruled) return adapter.hold(job, context);

  let labelled = job;
  if (!queueNameOf(job) && hasDefaultQueue(job, context)) labelled = withLabels(job, { [Keys.queueName]: 'default' });
  if (takesDefaults(job, context)) {
    // On a job that runs, a new class would be refused.
    const isNew = job.metadata.resourceVersion === undefined;
    const lacksClass = job.metadata.labels?.[Keys.priorityClass] === undefined && (isNew || adapter.isSuspended(job));
    if (lacksClass && cluster.get(kinds.WorkloadPriorityClass, 'default')) {
      labelled = withLabels(labelled, { [Keys.priorityClass]: 'default' });
    }
  }
  const { is } = scopeOf(adapter, labelled, context);
  if (is === 'managed') return defaultManagedBy(adapter, adapter.hold(withFractionsAsText(labelled), context), context);
  return is === 'unmanaged' ? job : labelled;
}

/** All that is wrong with creating `job`, or with changing `old` into it. */
export function validateJob<T extends KubeObject>(
  adapter: Adapter<T>,
  job: T,
  old: T | undefined,
  context: JobContext,
): FieldError[] {
  if (!inManagedNamespace(job, context)) return [];
  const refusals = validateState(adapter, job, old, context);
  if (!old) return refusals;
  // What was wrong already must not block other changes, such as the one that stops the job.
  const before = refusals.length > 0 ? validateState(adapter, old, old, context) : [];
  return [
    ...refusals.filter(
      ({ path, message }) => !before.some((known) => known.path === path && known.message === message),
    ),
    ...validateUpdate(adapter, job, old, context),
  ];
}

function validateState<T extends KubeObject>(
  adapter: Adapter<T>,
  job: T,
  old: T | undefined,
  context: JobContext,
): FieldError[] {
  const scope = scopeOf(adapter, job, context);
  const managed = scope.is === 'managed';
  const podSets = managed ? adapter.podSets(job, context) : undefined;
  const timeoutError = timeoutsOf(job, context.configuration).fault;
  const isUntraceable = scope.is === 'untraceable' && !job.metadata.deletionTimestamp;
  return [
    ...(isUntraceable ? [{ path: 'metadata.ownerReferences', message: scope.message }] : []),
    ...validateMetadata(job, old),
    ...(timeoutError ? [{ path: annotationPath(Keys.waitForPodsReady), message: timeoutError }] : []),
    ...errorIf(
      asksToBeElastic(job) && !adapter.canBeElastic,
      annotationPath(Keys.elasticJob),
      `a ${job.kind} cannot be elastic`,
    ),
    ...(adapter.canBeElastic && isElastic(job, context.configuration) ? validateElasticGates(podSets ?? []) : []),
    ...(adapter.refusals?.(job, { ...context, old, managed }) ?? []),
    ...(podSets ? validatePodSets(podSets) : []),
    ...validateTopologyRequests((podSets ?? []).map((podSet) => ({ ...podSet, path: formatPath(podSet.path) }))),
  ];
}

/** A new job whose queue leads to worker clusters is marked, so that the hub's operator leaves it alone. */
function defaultManagedBy<T extends KubeObject>({ delegation }: Adapter<T>, job: T, context: Context): T {
  const { cluster, configuration } = context;
  if (!delegation?.operator || !configuration.featureGates.MultiKueue) return job;
  const path = managedByPathOf(delegation);
  if ((getIn(job, path) ?? delegation.operator) !== delegation.operator) return job;
  const localQueue = cluster.get(kinds.LocalQueue, queueNameOf(job) ?? '', job.metadata.namespace);
  const clusterQueue = cluster.get(kinds.ClusterQueue, localQueue?.spec.clusterQueue ?? '');
  return multiKueueChecksOf(clusterQueue, cluster).length > 0 ? setIn(job, path, Keys.multiKueue) : job;
}
