import { Keys, errorIf, formatPath, kinds, withFractionsAsText, type FieldError, type KubeObject } from '@sluice/api';
import { getIn, sameJson, setIn, unlessEmpty } from '../../base/json.ts';
import { typeKey, type Context } from '../../base/lookup.ts';
import { controllerOf, withLabels } from '../../base/metadata.ts';
import { podRequests } from '../../base/requests/pod-requests.ts';
import { validateTopologyRequests, validateUnconstrained } from '../../scheduler/topology/request.ts';
import { validateSpreading } from '../../scheduler/topology/spreading.ts';
import type { Adapter, JobPodSet } from '../../sdk/contract.ts';
import { managedByPathOf } from '../../sdk/delegation.ts';
import { asksToBeElastic, isElastic, validateElasticGates } from '../../sdk/elastic.ts';
import { annotationPath } from '../../sdk/field-errors.ts';
import { queueNameOf } from '../../sdk/naming.ts';
import { hasGate, isAnyPlaced } from '../../sdk/templates.ts';
import { validateJobDependencies } from './dependency-validation.ts';
import { multiKueueChecksOf } from '../workloads/multikueue-check.ts';
import { timeoutsOf } from '../workloads/pods-ready-timeouts.ts';
import { inManagedNamespace, scopeOf, type JobContext } from './scope.ts';
import { validateMetadata, validatePodSets, validateUpdate } from './validation.ts';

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
    // Adding a priority class to a running job would be refused.
    const isNew = job.metadata.resourceVersion === undefined;
    const lacksClass = job.metadata.labels?.[Keys.priorityClass] === undefined && (isNew || adapter.isSuspended(job));
    if (lacksClass && cluster.get(kinds.WorkloadPriorityClass, 'default')) {
      labelled = withLabels(labelled, { [Keys.priorityClass]: 'default' });
    }
  }
  const scope = scopeOf(adapter, labelled, context);
  if (scope.is === 'managed')
    return defaultManagedBy(adapter, adapter.hold(withFractionsAsText(labelled), context), context);
  if (scope.is === 'child' && scope.isCleanup && job.metadata.resourceVersion === undefined)
    return withoutOwnGates(labelled, adapter.podSets(labelled, context) ?? []);
  return scope.is === 'unmanaged' ? job : labelled;
}

/** Nothing is ungated once a run has ended, so the Pods that clean up after it would wait for ever. They are still charged. */
function withoutOwnGates<T>(job: T, podSets: readonly JobPodSet[]): T {
  const own: readonly string[] = [Keys.topologyGate, Keys.elasticJob];
  return podSets
    .filter((podSet) => isAnyPlaced([podSet]) && own.some((gate) => hasGate(podSet.template, gate)))
    .reduce((ungated, { path, template }) => {
      const others = template.spec?.schedulingGates?.filter(({ name }) => !own.includes(name));
      return setIn(ungated, [...path, 'spec', 'schedulingGates'], unlessEmpty(others));
    }, job);
}

/** All that is wrong with creating `job`, or with changing `old` into it. */
export function validateJob<T extends KubeObject>(
  adapter: Adapter<T>,
  job: T,
  old: T | undefined,
  context: JobContext,
): FieldError[] {
  if (!inManagedNamespace(job, context)) return [];
  const errors = validateState(adapter, job, old, context);
  if (!old) return errors;
  // Errors that the old object had too must not block other changes, such as the one that stops the job.
  const before = errors.length > 0 ? validateState(adapter, old, old, context) : [];
  const added = errors.filter((error) => !before.some((known) => sameJson(known, error)));
  return [...added, ...validateUpdate(adapter, job, old, context)];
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
  const located = (podSets ?? []).map((podSet) => ({ ...podSet, path: formatPath(podSet.path) }));
  const timeoutError = timeoutsOf(job, context.configuration).fault;
  const cannotBeElastic = asksToBeElastic(job) && !adapter.canBeElastic;
  const isUntraceable = scope.is === 'untraceable' && !job.metadata.deletionTimestamp;
  return [
    ...(isUntraceable ? [{ path: 'metadata.ownerReferences', message: scope.message }] : []),
    ...validateMetadata(job, old),
    ...validateJobDependencies(job, scope, podSets ?? [], context),
    ...(timeoutError ? [{ path: annotationPath(Keys.waitForPodsReady), message: timeoutError }] : []),
    ...errorIf(cannotBeElastic, annotationPath(Keys.elasticJob), `a ${job.kind} cannot be elastic`),
    ...(adapter.canBeElastic && isElastic(job, context.configuration) ? validateElasticGates(podSets ?? []) : []),
    ...(adapter.refusals?.(job, { ...context, old, managed }) ?? []),
    ...(podSets ? validatePodSets(podSets) : []),
    ...validateTopologyRequests(located),
    ...(context.configuration.featureGates.TASTopologySpreading ? validateSpreading(located) : []),
    ...(context.configuration.featureGates.TASRejectFalseUnconstrainedTopology ? validateUnconstrained(located) : []),
  ];
}

/** Sets `managedBy` on a job whose queue has a MultiKueue check, so that the hub's operator leaves it alone. */
function defaultManagedBy<T extends KubeObject>({ delegation }: Adapter<T>, job: T, context: Context): T {
  const { cluster, configuration } = context;
  if (!delegation?.operator || !configuration.featureGates.MultiKueue) return job;
  const path = managedByPathOf(delegation);
  if ((getIn(job, path) ?? delegation.operator) !== delegation.operator) return job;
  const localQueue = cluster.get(kinds.LocalQueue, queueNameOf(job) ?? '', job.metadata.namespace);
  const clusterQueue = cluster.get(kinds.ClusterQueue, localQueue?.spec.clusterQueue ?? '');
  return multiKueueChecksOf(clusterQueue, cluster).length > 0 ? setIn(job, path, Keys.multiKueue) : job;
}

/**
 * An edited job as it is to be stored. An edit that resumes a job, or has it ask for more, is stored with the job
 * suspended. Otherwise its operator would make the Pods before the manager could stop it.
 */
export function defaultEdit<T extends KubeObject>(adapter: Adapter<T>, job: T, old: T, context: JobContext): T {
  if (adapter.defaultsOnUpdate) return defaultJob(adapter, job, context);
  if (adapter.heldBy !== 'suspend' || scopeOf(adapter, job, context).is !== 'managed') return job;
  const [unit] = adapter.units([job], context);
  const [pausing] = unit?.pause?.() ?? [];
  if (!unit || pausing?.verb !== 'update' || unit.outcome || unit.deleting) return job;
  const grows = !unit.elastic && asksForMore(unit.podSets ?? [], adapter.podSets(old, context) ?? []);
  return grows || adapter.isSuspended(old) ? (pausing.next as T) : job;
}

function asksForMore(after: readonly JobPodSet[], before: readonly JobPodSet[]): boolean {
  return after.some(({ name, count, template }) => {
    const was = before.find((podSet) => podSet.name === name);
    if (count > (was?.count ?? 0)) return true;
    const granted = podRequests(was?.template.spec ?? {});
    const requests = count > 0 ? podRequests(template.spec ?? {}) : [];
    return [...requests].some(([resource, amount]) => amount > (granted.get(resource) ?? 0n));
  });
}
