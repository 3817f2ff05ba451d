import { holdsQuota, isTrue, keyOf, kinds, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  byWorkloadLink,
  clearRemainingPods,
  inSequence,
  getIn,
  isManaged,
  firstWorkloadKeyOf,
  setIn,
  inSequenceSkippingRefused,
  reconcileOrphan,
  reconcileRemainingPods,
  reconcileWorkload,
  type ReconcileResult,
  type PodContext,
} from '@sluice/core/internal';
import { firstKeyOf } from '../pods/workload-pods.ts';
import type { Enqueue } from '../reconcile/loop.ts';
import type { Module } from '../runtime.ts';
import { isDone } from './inputs.ts';
import { followPriorityClass } from './priority-class.ts';

/** Stores the scheduler's decisions, and runs each Workload's life cycle. */
export const workloads: Module = (runtime) => {
  const { cache, reconcilers, scheduling, supervisor, pods } = runtime;
  const store = cache.watch(kinds.Workload);
  const updatePriority = followPriorityClass(runtime, (key) => enqueue(key));

  function reconcileEnd(workload: Workload, hasManagedJob: boolean, context: PodContext): ReconcileResult {
    if (!isTrue(workload, 'Finished')) return reconcileOrphan(workload, pods.isOurs, context);
    if (holdsQuota(workload))
      return hasManagedJob ? reconcileRemainingPods(workload, context) : clearRemainingPods(workload, context.now);
    // Finished Workloads are many, so only one that has Pods asks about them.
    if (hasManagedJob && pods.watch.list(byWorkloadLink, firstKeyOf(workload)).length > 0) {
      const remaining = reconcileRemainingPods(workload, context);
      if (remaining.effects.length > 0) return remaining;
    }
    return isDone(workload) ? NO_EFFECTS : reconcileOrphan(workload, pods.isOurs, context);
  }

  const enqueue: Enqueue = reconcilers.add('workload', {
    writesTo: pods.watch.kindOf,
    exists: (key) => store.get(key) !== undefined,
    mayKeepPlan: () => true,
    reconcile(key, context) {
      const workload = store.get(key);
      if (!workload) return NO_EFFECTS;
      const standing = supervisor.read((scheduler) => scheduler.standingOf(key), workload) ?? { queue: {} };
      // A write that pins a Pod to the present topology assignment must be stored, or refused, before that changes.
      const isEarly = standing.secondPass?.newAdmission && pods.isUngating(workload, context.cluster);
      const state = {
        standing: isEarly ? setIn(standing, ['secondPass', 'newAdmission'], undefined) : standing,
        configuration: context.configuration,
        hasManagedJob: isManaged(workload, pods.isOurs),
      };
      const withPods = { ...context, pods: pods.lookup(context.cluster) };
      return inSequence(
        () => reconcileEnd(workload, state.hasManagedJob, withPods),
        () =>
          inSequenceSkippingRefused(
            () => updatePriority(workload, context.cluster),
            () => reconcileWorkload(workload, state, context.now),
          ),
      );
    },
    onRefused(key, effect) {
      const reserves = getIn(effect, ['status', 'admission']) && !isTrue(store.get(key), 'QuotaReserved');
      if (reserves) supervisor.change((scheduler) => scheduler.retract(key));
    },
  });

  // After a start, or an edit of a queue, thousands of Workloads wait to be reconciled.
  scheduling.observe({
    onCycle(decisions) {
      for (const { kind, workload } of decisions)
        reconcilers.hasten('workload', workload, kind === 'reserve' ? 'admit' : 'act');
    },
  });
  scheduling.listen((changes) => changes.workloads.forEach((key) => enqueue(key)));
  store.listen((workload, old, key) => {
    pods.noteWorkload(workload, old);
    enqueue(key);
  });
  pods.watch.listen((pod, old) => {
    const firstKey = pod && firstWorkloadKeyOf(pod);
    for (const workload of firstKey ? pods.workloadsOf(firstKey) : [])
      if (isTrue(workload, 'Finished')) enqueue(keyOf(workload), [pod, old]);
  });
};
