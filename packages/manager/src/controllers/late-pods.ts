import { defined, holdsQuota, findCondition, kinds, type Pod, type Workload } from '@sluice/api';
import { LatePods, NO_EFFECTS, byWorkloadLink, evictForMisplacedPods } from '@sluice/core/internal';
import { firstWorkloadKeyOf, isManaged } from '@sluice/core/internal';
import { Alarm } from '@sluice/kube';
import { OwningJobs } from '../pods/owning-jobs.ts';
import { firstKeyOf } from '../pods/workload-pods.ts';
import { keptMs } from '../reconcile/kept-plans.ts';
import type { Module } from '../runtime.ts';
import { View } from '../cache/view.ts';

/** A Workload that finishes by itself keeps its admission, and its operator makes no more Pods. */
const hasCompleted = (workload: Workload): boolean =>
  ['Succeeded', 'Failed'].includes(findCondition(workload, 'Finished')?.reason ?? '');

const reservationOf = (workload: Workload | undefined): string =>
  `${workload?.metadata.uid} ${holdsQuota(workload) && findCondition(workload, 'QuotaReserved')?.lastTransitionTime}`;

/** Makes the scheduler charge the Pods that run although their Workload holds no quota for them. */
export const latePods: Module = (runtime) => {
  const { cache, clock, configuration, pods, reconcilers, supervisor, signal } = runtime;
  const jobs = new OwningJobs(runtime);
  const late = new LatePods(configuration, jobs, clock.now());
  const standIns = new Map<string, { standIn: Workload; alarm: Alarm }>();
  supervisor.addSource(() => standIns.values().map(({ standIn }) => standIn));
  // Watches go on for a moment after the manager is told to stop, and a timer would then keep its process alive.
  const setAlarm = (alarm: Alarm, time = Infinity): void =>
    alarm.set(signal.aborted ? Infinity : clock.monotonic() + time - clock.now());
  const pruning: Alarm = new Alarm(clock, () => setAlarm(pruning, late.prune(clock.now())));
  /** The large jobs that have just been reviewed, and whether a Pod has changed since. */
  const resting = new Map<string, boolean>();

  /** The jobs in which a new Pod may replace one that still terminates. */
  const replacing = new Set<string>();

  const enqueueMisplaced = reconcilers.add('misplaced-pods', {
    exists: (firstKey) => pods.workloadsOf(firstKey).length > 0,
    reconcile(firstKey, { cluster, now }) {
      const workloads = pods.workloadsOf(firstKey);
      const misplaced = late.misplacedAmong(firstKey, workloads, pods.watch.list(byWorkloadLink, firstKey), cluster);
      const reserving = misplaced.length > 0 ? workloads.find(holdsQuota) : undefined;
      // Reading it through `cluster` has the reconcile repeated when it changes.
      const workload = reserving && cluster.get(kinds.Workload, reserving.metadata.name, reserving.metadata.namespace);
      // The operator of a suspended job deletes them by itself.
      if (!workload || jobs.startedPodSetsOf(workload, cluster).length === 0) return NO_EFFECTS;
      return { effects: evictForMisplacedPods(workload, misplaced, now) };
    },
  });

  /** A review reads all of a job's Pods, so one for each change of each would take quadratic time. */
  function rest(firstKey: string, ms: number): void {
    if (ms === 0 || resting.has(firstKey) || signal.aborted) return;
    resting.set(firstKey, false);
    clock.after(ms, () => {
      const hasChanged = resting.get(firstKey);
      resting.delete(firstKey);
      if (hasChanged) review(firstKey);
    });
  }

  /** While the job holds quota, only `changed` can newly be late. Without it, any of its Pods can. */
  function review(firstKey: string, changed?: readonly Pod[]): void {
    const workloads = pods.workloadsOf(firstKey);
    const before = standIns.get(firstKey);
    const view = new View(cache);
    const suspects = changed ?? pods.watch.list(byWorkloadLink, firstKey);
    const hasMisplaced = late.misplacedAmong(firstKey, workloads, suspects, view).length > 0;
    if (hasMisplaced) enqueueMisplaced(firstKey);
    const mayBeLate = workloads.length > 0 ? !workloads.some(holdsQuota) || hasMisplaced : late.remembers(firstKey);
    if (late.mayReplaceAny(suspects, workloads, clock.now())) replacing.add(firstKey);
    if (!before && !mayBeLate && !replacing.has(firstKey)) return;
    const members = pods.watch.list(byWorkloadLink, firstKey);
    if (!members.some((pod) => late.terminates(pod, clock.now()))) replacing.delete(firstKey);
    rest(firstKey, keptMs(members.length));
    const charge = late.update(firstKey, workloads, members, view, clock.now());
    if (charge) {
      const alarm = before?.alarm ?? new Alarm(clock, () => review(firstKey));
      standIns.set(firstKey, { standIn: charge.standIn, alarm });
      setAlarm(alarm, charge.until);
      supervisor.put(charge.standIn);
    } else if (before) {
      standIns.delete(firstKey);
      setAlarm(before.alarm);
      supervisor.put(before.standIn, false);
    }
  }

  pods.watch.listen((pod, old) => {
    for (const firstKey of new Set([pod, old].map((side) => side && firstWorkloadKeyOf(side)))) {
      if (firstKey && resting.has(firstKey)) resting.set(firstKey, true);
      else if (firstKey) review(firstKey, pod && firstWorkloadKeyOf(pod) === firstKey ? [pod] : []);
    }
  });
  cache.watch(kinds.Workload).listen((workload, old) => {
    const firstKey = firstKeyOf(defined(workload ?? old, 'a change has neither a new nor an old object'));
    const isReleased = old && holdsQuota(old) && !holdsQuota(workload) && isManaged(old, pods.isOurs);
    if (isReleased && !(workload && hasCompleted(workload))) {
      late.noteRelease(firstKey, old, clock.now());
      setAlarm(pruning, late.prune(clock.now()));
    }
    review(firstKey, reservationOf(workload) === reservationOf(old) ? [] : undefined);
  });
  runtime.whileLeading({
    start() {
      // A follower's watch of Workloads may lag behind that of Pods, so what looked late may be a new run's.
      for (const firstKey of [...standIns.keys()].filter((one) => pods.workloadsOf(one).some(holdsQuota))) {
        late.forget(firstKey);
        review(firstKey);
      }
      // Their queues may have been listed after them.
      for (const firstKey of new Set(pods.watch.values().map(firstWorkloadKeyOf))) if (firstKey) review(firstKey);
    },
  });
  signal.addEventListener('abort', () => {
    for (const alarm of [pruning, ...standIns.values().map((each) => each.alarm)]) setAlarm(alarm);
  });
};
