// The gate MultiKueueManagerQuotaAutomation: a hub's ClusterQueue gets the total quota of the workers' queues behind it.
import { findCondition, formatAmount, kinds, toAmount, withCondition } from '@sluice/api';
import type { ClusterQueue, LocalQueue, ResourceQuota } from '@sluice/api';
import { addTo, larger } from '../../base/amounts.ts';
import { firstEffects, update, updateStatus, type Effect, type ReconcileResult } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import type { Index } from '../../base/lookup.ts';
import type { ActiveState } from '../workloads/check-results.ts';
import { multiKueueChecksOf } from '../workloads/multikueue-check.ts';
import { configOf } from './checks.ts';
import type { MultiKueueContext, WorkerCluster } from './worker-cluster.ts';

const CONDITION = 'MultiKueueManagerQuotaAutomation';

type QuotaContext = Pick<MultiKueueContext, 'cluster' | 'now' | 'workerOf'>;

interface Outcome {
  readonly state: ActiveState;
  /** The quotas of the queue's only flavor. */
  readonly quotas?: readonly ResourceQuota[];
}

const byClusterQueue: Index<LocalQueue> = ({ spec }) => [spec.clusterQueue ?? ''];

const unsupported = (message: string): Outcome => ({
  state: { status: 'False', reason: 'UnsupportedConfiguration', message },
});

export function reconcileHubQuota(queue: ClusterQueue, context: QuotaContext): ReconcileResult {
  const { state, quotas } = outcomeFor(queue, context) ?? {};
  const path = ['spec', 'resourceGroups', 0, 'flavors', 0, 'resources'];
  const effects = firstEffects(
    () => (quotas ? update(queue, setIn(queue, path, quotas)) : []),
    () => setCondition(queue, state, context.now),
  );
  return { effects };
}

function setCondition(queue: ClusterQueue, state: ActiveState | undefined, now: number): Effect[] {
  if (!state && !findCondition(queue, CONDITION)) return [];
  const [stored, observedGeneration] = [queue.status?.conditions, queue.metadata.generation];
  const conditions = state
    ? withCondition(stored, { type: CONDITION, ...state, observedGeneration }, now)
    : stored?.filter(({ type }) => type !== CONDITION);
  return updateStatus(queue, setIn(queue, ['status', 'conditions'], conditions));
}

/** Undefined for a queue that dispatches nothing. */
function outcomeFor(queue: ClusterQueue, { cluster, workerOf }: QuotaContext): Outcome | undefined {
  const [check] = multiKueueChecksOf(queue, cluster);
  if (!check) return undefined;
  const config = configOf(check, cluster);
  if (typeof config === 'string') return unsupported(config);
  if (config.spec.quotaManagement !== 'Automated') {
    const message = `MultiKueueConfig ${config.metadata.name} does not set quotaManagement to Automated`;
    return { state: { status: 'False', reason: 'NotRequested', message } };
  }
  const [flavor, ...others] = queue.spec.resourceGroups?.flatMap(({ flavors }) => flavors) ?? [];
  if (!flavor || others.length > 0) return unsupported('The ClusterQueue must have exactly one flavor');

  // The jobs on a worker hold the hub's quota until it is lost, so its own quota counts for as long.
  const workers = [...new Set(config.spec.clusters)]
    .filter((name) => cluster.get(kinds.MultiKueueCluster, name))
    .map((name) => workerOf(name))
    .filter(({ connectivity }) => connectivity !== 'lost');
  const totals = totalsOf(workers, cluster.list(kinds.LocalQueue, byClusterQueue, queue.metadata.name));
  const uncovered = [...totals.keys()].filter((resource) => !flavor.resources.some(({ name }) => name === resource));
  if (uncovered.length > 0)
    return unsupported(`coveredResources lacks what the workers have quota for: ${uncovered.sort().join(', ')}`);

  // A worker that has not been read yet, as after a restart, may have any quota.
  const mayFall = workers.every((worker) => worker.cluster);
  const quotas = flavor.resources.map((quota) => {
    const total = totals.get(quota.name) ?? 0n;
    return withNominal(quota, mayFall ? total : larger(total, toAmount(quota.name, quota.nominalQuota)));
  });
  const message = "Its nominal quota is the total of the workers' queues";
  return { state: { status: 'True', reason: 'QuotaAutomated', message }, quotas };
}

/** By resource, the nominal quota of each ClusterQueue to which a worker's namesake of one of the LocalQueues points. */
function totalsOf(workers: readonly WorkerCluster[], localQueues: readonly LocalQueue[]): Map<string, bigint> {
  const totals = new Map<string, bigint>();
  for (const { cluster } of workers) {
    const namesakes = localQueues.map(({ metadata }) =>
      cluster?.get(kinds.LocalQueue, metadata.name, metadata.namespace),
    );
    const names = new Set(namesakes.flatMap((namesake) => namesake?.spec.clusterQueue ?? []));
    const groups = [...names].flatMap((name) => cluster?.get(kinds.ClusterQueue, name)?.spec.resourceGroups ?? []);
    for (const { name, nominalQuota } of groups.flatMap(({ flavors }) => flavors.flatMap((each) => each.resources)))
      addTo(totals, name, toAmount(name, nominalQuota));
  }
  return totals;
}

/** A queue cannot lend more than it has, so its lending limit falls with the quota. */
function withNominal(quota: ResourceQuota, amount: bigint): ResourceQuota {
  const { name, lendingLimit } = quota;
  if (toAmount(name, quota.nominalQuota) === amount) return quota;
  const nominalQuota = formatAmount(name, amount);
  const lendsTooMuch = lendingLimit !== undefined && toAmount(name, lendingLimit) > amount;
  return { ...quota, nominalQuota, ...(lendsTooMuch && { lendingLimit: nominalQuota }) };
}
