import { defined, keyOf, kinds, type QueuePolicy, type QueuePolicyStatus } from '@sluice/api';
import { NO_EFFECTS, sameJson, updateStatus, type PolicyReport, type ReconcileResult } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';
import { storeSpendingFirst } from './unstored-spending.ts';

const INTERVAL_MS = 1000;
/** Spending and history move all the time. What runs meanwhile is found again after a restart. */
const COUNTS_INTERVAL_MS = 15_000;

const withoutCounts = ({
  budget: _budget,
  history: _history,
  perUser: _perUser,
  ...rest
}: QueuePolicyStatus = {}): object => rest;

function reconcileStatus(
  policy: QueuePolicy,
  { status, hasUncountedRuns }: PolicyReport,
  writtenAt: number,
  now: number,
): ReconcileResult {
  const isUrgent = hasUncountedRuns || !sameJson(withoutCounts(status), withoutCounts(policy.status));
  const due = writtenAt + (isUrgent ? INTERVAL_MS : COUNTS_INTERVAL_MS);
  if (now < due) return { effects: [], wakeAt: due };
  const effects = updateStatus(policy, { ...policy, status });
  const counts = policy.spec.budget ?? policy.spec.history;
  return {
    effects: effects.map((effect) => ({ ...effect, urgency: hasUncountedRuns ? 'admit' : 'report' })),
    wakeAt: counts && now + COUNTS_INTERVAL_MS,
  };
}

/** Stores what the scheduler has counted and reserved for each QueuePolicy. */
export const policies: Module = (runtime) => {
  const { cache, reconcilers, scheduling, supervisor, clock } = runtime;
  const store = cache.watch(kinds.QueuePolicy);
  const writtenAt = new Map<string, number>();
  const lookedAt = new Map<string, number>();
  const isAwaited = storeSpendingFirst(runtime, (name) => enqueue(name));
  const enqueue: (name: string) => void = reconcilers.add('QueuePolicy/status', {
    reconcile(name, { now }) {
      const policy = store.get(name);
      if (!policy) return NO_EFFECTS;
      const report = (): PolicyReport =>
        supervisor.read((scheduler) =>
          defined(scheduler.policyReport(name, now), 'the scheduler lacks a cached QueuePolicy'),
        );
      if (isAwaited(name)) return { effects: updateStatus(policy, { ...policy, status: report().status }) };
      // A report is costly, so one that changed nothing is not repeated for a while. One that did is made again to be sent.
      const next = (lookedAt.get(name) ?? 0) + INTERVAL_MS;
      if (now < next) return { effects: [], wakeAt: next };
      const result = reconcileStatus(policy, report(), writtenAt.get(name) ?? 0, now);
      if (result.effects.length === 0) lookedAt.set(name, now);
      return result;
    },
  });
  scheduling.listen(({ clusterQueues, cohorts }) => {
    if (clusterQueues.size + cohorts.size > 0) for (const policy of store.values()) enqueue(keyOf(policy));
  });
  store.listen((policy, old, name) => {
    if (!policy) for (const times of [writtenAt, lookedAt]) times.delete(name);
    else if (old && !sameJson(policy.status, old.status)) writtenAt.set(name, clock.now());
    enqueue(name);
  });
};
