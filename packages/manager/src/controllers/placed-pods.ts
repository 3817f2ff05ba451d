import { keyOf, kinds, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  byWorkloadLink,
  earliest,
  hasTopologyAssignment,
  firstWorkloadKeyOf,
  presentAmong,
  checkPods,
  currentWorkload,
  type Index,
  type ReconcileResult,
  type PodCheck,
} from '@sluice/core/internal';
import { firstKeyOf } from '../pods/workload-pods.ts';
import type { Runtime } from '../runtime.ts';

interface LastCheck extends PodCheck {
  readonly workload: Workload;
  readonly nextAt: number;
}

/** A check reads all of a job's Pods, so a large job is checked less often: one of 10,000 Pods every 200 ms. */
const PODS_PER_MS = 50;

const placedByFirstKey: Index<Workload> = (workload) =>
  hasTopologyAssignment(workload.status?.admission) ? [firstKeyOf(workload)] : [];

/**
 * Ungates Pods onto their topology domains, and reports failed nodes to the scheduler. Each Pod's write is reconciled by itself,
 * so that sending one does not cost another check. Returns the function that has every job checked.
 */
export function ungatePlacedPods(runtime: Runtime, isListed: () => boolean): () => void {
  const { cache, configuration, reconcilers, scheduling, supervisor } = runtime;
  const pods = runtime.pods.watch;
  const workloads = cache.watch(kinds.Workload);
  const lastChecks = new Map<string, LastCheck>();

  const enqueuePod: (key: string) => void = reconcilers.add('placed-pod', {
    writesTo: pods.kindOf,
    exists: (key) => pods.get(key) !== undefined,
    reconcile(key, { now }) {
      const pod = pods.get(key);
      const lastCheck = pod && lastChecks.get(firstWorkloadKeyOf(pod) ?? '');
      const write =
        lastCheck && workloads.get(keyOf(lastCheck.workload)) === lastCheck.workload && lastCheck.due.get(pod);
      // A write that lowers the Workload's charge counts on the Pods that there were when it was sent.
      return write && !reconcilers.isWriting(lastCheck.workload, () => enqueuePod(key))
        ? { effects: [write(now)] }
        : NO_EFFECTS;
    },
  });

  const enqueue = reconcilers.add('placed-job', {
    exists: (firstKey) => workloads.list(placedByFirstKey, firstKey).length > 0,
    reconcile(firstKey, { now }): ReconcileResult {
      const last = lastChecks.get(firstKey);
      if (last?.effects.length === 0 && now < last.nextAt)
        return { effects: [], warnings: last.warnings, wakeAt: last.nextAt };
      const workload = isListed() && currentWorkload(workloads.list(placedByFirstKey, firstKey));
      lastChecks.delete(firstKey);
      if (!workload) return NO_EFFECTS;

      const { present: members, wakeAt } = presentAmong(pods.list(byWorkloadLink, firstKey), configuration, now);
      const check = supervisor.change((scheduler) => {
        const found = checkPods(workload, members, last?.pendingUngates ?? new Map(), scheduler.nodes, now);
        scheduler.notePodFindings(workload, found, now);
        return found;
      }, workload);
      if (!check) return NO_EFFECTS;
      lastChecks.set(firstKey, { ...check, workload, nextAt: now + Math.floor(members.length / PODS_PER_MS) });
      const { due, effects, warnings, wakeAt: checkAt } = check;
      for (const pod of due.keys()) if (!last?.due.has(pod) || last.workload !== workload) enqueuePod(keyOf(pod));
      return { effects, warnings, wakeAt: earliest(wakeAt, checkAt) };
    },
  });

  const enqueueJobOf = (workload: Workload | undefined): void => {
    if (workload) placedByFirstKey(workload).forEach((key) => enqueue(key));
  };
  workloads.listen((workload, old) => [workload, old].forEach(enqueueJobOf));
  scheduling.listen((changes) => changes.workloads.forEach((key) => enqueueJobOf(workloads.get(key))));
  pods.listen((pod, old) => {
    for (const firstKey of [pod, old].flatMap((side) => (side ? byWorkloadLink(side) : [])))
      if (lastChecks.has(firstKey)) enqueue(firstKey);
  });
  const enqueueAll = (): void => workloads.values().forEach(enqueueJobOf);
  cache.watch(kinds.ResourceFlavor).listen((flavor, old) => {
    if (old && flavor?.metadata.generation !== old.metadata.generation && lastChecks.size > 0) enqueueAll();
  });
  supervisor.observe({ onRebuilt: enqueueAll });
  return enqueueAll;
}
