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
import type { Runtime } from '../runtime.ts';

/** The last look at the Pods of one job. */
interface Round extends PodCheck {
  readonly workload: Workload;
  readonly nextAt: number;
}

/** A survey reads all of a job's Pods, so a large job is surveyed less often: one of 10,000 Pods every 200 ms. */
const PODS_PER_MS = 50;

const placedByLineage: Index<Workload> = (workload) =>
  hasTopologyAssignment(workload.status?.admission) ? [firstWorkloadKeyOf(workload)!] : [];

/**
 * Ungates Pods onto their places, and reports failed nodes to the scheduler. Each Pod's write is a subject of its own,
 * so that sending one does not cost another survey. Returns a way to have every job surveyed.
 */
export function ungatePlacedPods(runtime: Runtime, isListed: () => boolean): () => void {
  const { cache, configuration, reconcilers, scheduling, supervisor } = runtime;
  const pods = runtime.pods.watch;
  const workloads = cache.watch(kinds.Workload);
  const rounds = new Map<string, Round>();

  const enqueuePod: (key: string) => void = reconcilers.add('placed-pod', {
    writesTo: pods.kindOf,
    exists: (key) => pods.get(key) !== undefined,
    reconcile(key, { now }) {
      const pod = pods.get(key);
      const round = pod && rounds.get(firstWorkloadKeyOf(pod) ?? '');
      const write = round && workloads.get(keyOf(round.workload)) === round.workload && round.due.get(pod);
      // A write that lowers the Workload's charge counts on the Pods that there were when it was sent.
      return write && !reconcilers.isWriting(round.workload, () => enqueuePod(key))
        ? { effects: [write(now)] }
        : NO_EFFECTS;
    },
  });

  const enqueue = reconcilers.add('placed-job', {
    exists: (lineage) => workloads.list(placedByLineage, lineage).length > 0,
    reconcile(lineage, { now }): ReconcileResult {
      const last = rounds.get(lineage);
      if (last?.effects.length === 0 && now < last.nextAt)
        return { effects: [], warnings: last.warnings, wakeAt: last.nextAt };
      const workload = isListed() && currentWorkload(workloads.list(placedByLineage, lineage));
      rounds.delete(lineage);
      if (!workload) return NO_EFFECTS;

      const { present: members, wakeAt } = presentAmong(pods.list(byWorkloadLink, lineage), configuration, now);
      const check = supervisor.change((scheduler) => {
        const found = checkPods(workload, members, last?.pendingUngates ?? new Map(), scheduler.nodes, now);
        scheduler.notePodFindings(workload, found, now);
        return found;
      }, workload);
      if (!check) return NO_EFFECTS;
      rounds.set(lineage, { ...check, workload, nextAt: now + Math.floor(members.length / PODS_PER_MS) });
      const { due, effects, warnings, wakeAt: patientUntil } = check;
      for (const pod of due.keys()) if (!last?.due.has(pod) || last.workload !== workload) enqueuePod(keyOf(pod));
      return { effects, warnings, wakeAt: earliest(wakeAt, patientUntil) };
    },
  });

  const enqueueJobOf = (workload: Workload | undefined): void => {
    if (workload) placedByLineage(workload).forEach(enqueue);
  };
  workloads.listen((workload, old) => [workload, old].forEach(enqueueJobOf));
  scheduling.listen((changes) => changes.workloads.forEach((key) => enqueueJobOf(workloads.get(key))));
  pods.listen((pod, old) => {
    for (const lineage of [pod, old].flatMap((side) => (side ? byWorkloadLink(side) : [])))
      if (rounds.has(lineage)) enqueue(lineage);
  });
  const enqueueAll = (): void => workloads.values().forEach(enqueueJobOf);
  cache.watch(kinds.ResourceFlavor).listen((flavor, old) => {
    if (old && flavor?.metadata.generation !== old.metadata.generation && rounds.size > 0) enqueueAll();
  });
  supervisor.observe({ onRebuilt: enqueueAll });
  return enqueueAll;
}
