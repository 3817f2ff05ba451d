import { findCondition, QueuePolicySpec } from '@sluice/api';
import type { ClusterQueue, Cohort, FlavorUsage, LocalQueue, QueuePolicy, ResourceFlavor } from '@sluice/api';
import { describeTaint, getIn } from '@sluice/core/internal';
import type { ClusterQueueRow, CohortRow, FlavorQuota, FlavorRow, LocalQueueRow, PolicyRow } from '../protocol.ts';
import type { QueueRow } from '../protocol.ts';
import { numberOf, totalOf } from './amounts.ts';

const withoutQuota = (usage: readonly FlavorUsage[] = []): FlavorQuota[] =>
  usage.flatMap(({ name: flavor, resources }) =>
    resources.map(({ name: resource, total }) => ({ flavor, resource, nominal: 0, used: numberOf(total) })),
  );

function quotasOf(object: ClusterQueue | Cohort): FlavorQuota[] {
  const reserved = object.kind === 'ClusterQueue' ? object.status?.flavorsReservation : [];
  const { resourceGroups } = object.status?.effectiveQuotas ?? object.spec;
  const offered = resourceGroups
    .flatMap(({ flavors }) => flavors)
    .flatMap(({ name: flavor, resources }) => {
      const usage = reserved?.find(({ name }) => name === flavor)?.resources;
      return resources.map(({ name: resource, nominalQuota, lendingLimit }) => ({
        flavor,
        resource,
        nominal: numberOf(nominalQuota),
        used: numberOf(usage?.find(({ name }) => name === resource)?.total),
        lendingLimit: lendingLimit === undefined ? undefined : numberOf(lendingLimit),
      }));
    });
  // A flavor or resource that was removed from the spec stays in the status while a job holds it.
  const isOffered = ({ flavor, resource }: FlavorQuota): boolean =>
    offered.some((quota) => quota.flavor === flavor && quota.resource === resource);
  return [...offered, ...withoutQuota(reserved).filter((quota) => quota.used > 0 && !isOffered(quota))];
}

function countsOf(queue: ClusterQueue | LocalQueue): Omit<QueueRow, 'quotas'> {
  const { name, namespace } = queue.metadata;
  const active = findCondition(queue, 'Active');
  const problem = active?.status === 'True' ? undefined : (active?.message ?? 'No manager has looked at it yet');
  return {
    name,
    namespace,
    problem,
    pending: queue.status?.pendingWorkloads ?? 0,
    admitted: queue.status?.admittedWorkloads ?? 0,
  };
}

export function clusterQueueRow(queue: ClusterQueue): ClusterQueueRow {
  const { cohortName, queueingStrategy, preemption, fairSharing, admissionChecksStrategy } = queue.spec;
  const settings = {
    Order: queueingStrategy,
    'Preempts its own': preemption.withinClusterQueue,
    'Reclaims from others': preemption.reclaimWithinCohort,
    'Preempts to borrow': preemption.borrowWithinCohort.policy,
    'Fair-sharing weight': fairSharing?.weight,
    'Weighted share': queue.status?.fairSharing?.weightedShare,
    'Admission checks': admissionChecksStrategy?.admissionChecks.map(({ name }) => name).join(', '),
  };
  return { ...countsOf(queue), cohort: cohortName, quotas: quotasOf(queue), settings };
}

export function localQueueRow(queue: LocalQueue): LocalQueueRow {
  const quotas = withoutQuota(queue.status?.flavorsReservation);
  return { ...countsOf(queue), clusterQueue: queue.spec.clusterQueue, quotas };
}

export function cohortRow(cohort: Cohort): CohortRow {
  return { name: cohort.metadata.name, parent: cohort.spec.parentName, quotas: quotasOf(cohort) };
}

export function flavorRow({ metadata, spec }: ResourceFlavor): FlavorRow {
  const { nodeLabels = {}, nodeTaints = [], topologyName } = spec;
  return {
    name: metadata.name,
    nodeLabels: Object.entries(nodeLabels)
      .map(([key, value]) => `${key}=${value}`)
      .join(', '),
    taints: nodeTaints.map(describeTaint).join(', '),
    topology: topologyName,
  };
}

const POLICY_SCHEMA = QueuePolicySpec.toJSONSchema({ io: 'input' });
type JsonSchema = NonNullable<(typeof POLICY_SCHEMA)['properties']>[string];

/** The fields that are set, in the schema's order, each under its title or else its description. */
function labelled(value: unknown, schema: JsonSchema): [string, string][] {
  if (value === undefined || typeof schema !== 'object') return [];
  const { properties, title, description = '' } = schema;
  if (properties) return Object.entries(properties).flatMap(([name, field]) => labelled(getIn(value, [name]), field));
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return [[title ?? description, typeof value === 'boolean' ? (value ? 'On' : 'Off') : text]];
}

export function policyRow({ metadata, spec: { targetRef, budget, ...rest }, status }: QueuePolicy): PolicyRow {
  const settings = Object.fromEntries(labelled(rest, POLICY_SCHEMA));
  const spent = totalOf(status?.budget?.spent);
  return {
    name: metadata.name,
    target: targetRef,
    settings,
    budget: budget && { period: budget.period, hours: totalOf(budget.hours), spent },
  };
}
