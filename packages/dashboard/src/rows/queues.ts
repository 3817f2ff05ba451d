import { QueuePolicySpec } from '@sluice/api';
import type { ClusterQueue, Cohort, FlavorUsage, LocalQueue, QueuePolicy, ResourceFlavor } from '@sluice/api';
import { describeTaint, getIn } from '@sluice/core/internal';
import { countsOf, ownQuotasOf } from '@sluice/simulator';
import type { ClusterQueueRow, CohortRow, FlavorQuota, FlavorRow, LocalQueueRow, PolicyRow } from '../protocol.ts';
import { unitOf, type QueueRow } from '../protocol.ts';
import { numberOf, totalOf } from './amounts.ts';

const withoutQuota = (usage: readonly FlavorUsage[] = []): FlavorQuota[] =>
  usage.flatMap(({ name: flavor, resources }) =>
    resources.map(({ name: resource, total }) => ({ flavor, resource, nominal: 0, used: numberOf(total) })),
  );

function quotasOf(object: ClusterQueue | Cohort): FlavorQuota[] {
  return ownQuotasOf(object).map(({ flavor, resource, nominal, used, borrowingLimit, lendingLimit }) => {
    const shown = (amount: bigint): number => Number(amount) / unitOf(resource);
    return {
      flavor,
      resource,
      nominal: shown(nominal),
      used: shown(used),
      borrowingLimit: borrowingLimit === undefined ? undefined : shown(borrowingLimit),
      lendingLimit: lendingLimit === undefined ? undefined : shown(lendingLimit),
    };
  });
}

function queueRow(queue: ClusterQueue | LocalQueue): Omit<QueueRow, 'quotas'> {
  const { name, namespace } = queue.metadata;
  const { inactive, waiting, admitted } = countsOf(queue);
  return { name, namespace, problem: inactive, pending: waiting, admitted };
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
  return { ...queueRow(queue), cohort: cohortName, quotas: quotasOf(queue), settings };
}

export function localQueueRow(queue: LocalQueue): LocalQueueRow {
  const quotas = withoutQuota(queue.status?.flavorsReservation);
  return { ...queueRow(queue), clusterQueue: queue.spec.clusterQueue, quotas };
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
    isDeleting: metadata.deletionTimestamp !== undefined,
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

export const labelledSettings = (settings: object): Record<string, string> =>
  Object.fromEntries(labelled(settings, POLICY_SCHEMA));

export function policyRow({ metadata, spec: { targetRef, budget, ...rest }, status }: QueuePolicy): PolicyRow {
  const settings = labelledSettings(rest);
  const spent = totalOf(status?.budget?.spent);
  return {
    name: metadata.name,
    target: targetRef,
    settings,
    budget: budget && { period: budget.period, hours: totalOf(budget.hours), spent },
  };
}
