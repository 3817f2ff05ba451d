import { Keys, PODS_REMAINING, defined, findCondition, holdsQuota, isTrue } from '@sluice/api';
import { reclaimedCount, timestamp, transitionTime, withoutTopology } from '@sluice/api';
import type { Condition, Configuration, Pod, Workload } from '@sluice/api';
import type { Lookup } from '../../base/lookup.ts';
import { activeUntil } from '../../base/pods/activity.ts';
import type { JobPodSet } from '../../sdk/contract.ts';
import { withFormerAdmission } from './former-admission.ts';
import { isForAnotherFlavor } from './misplaced.ts';
import { isResponsibleForPods, countIn } from '../../base/pods/lookup.ts';

/** For how long after a release the admission is remembered. */
const REMEMBERED_MS = 300_000;

/** What is known of the job that owns a Workload. */
interface Jobs {
  /** If not, its Pods are held by gates, and none can start for an earlier run. */
  isHeldBySuspension(workload: Workload): boolean;
  /** Empty if the job is suspended or gone. */
  startedPodSetsOf(workload: Workload, cluster: Lookup): readonly JobPodSet[];
}

interface Charge {
  /** The Workload as it was while it held the quota. */
  readonly run: Workload;
  readonly uids: ReadonlySet<string | undefined>;
  readonly since: number;
}

/**
 * Charges Pods whose Workload holds no quota, or none on their flavors: an operator made them after the release, or
 * someone else finished the Workload or took it away. So are those that still terminate beside their replacements.
 * Each such run gets a stand-in Workload, which only the scheduler sees.
 */
export class LatePods {
  /** By `firstWorkloadKeyOf`, as every `key` here is. Oldest first. */
  readonly #released = new Map<string, { readonly run: Workload; readonly until: number }>();
  readonly #charges = new Map<string, Charge>();
  readonly #configuration: Configuration;
  readonly #jobs: Jobs;
  /** No release before this time has been seen. */
  readonly #since: number;

  constructor(configuration: Configuration, jobs: Jobs, now: number) {
    this.#configuration = configuration;
    this.#jobs = jobs;
    this.#since = now;
  }

  remembers(key: string): boolean {
    return this.#released.has(key);
  }

  forget(key: string): void {
    this.#charges.delete(key);
  }

  /** Takes the last version of a Workload that held quota. */
  noteRelease(key: string, run: Workload, now: number): void {
    this.#released.delete(key);
    if (isResponsibleForPods(run)) this.#released.set(key, { run, until: now + REMEMBERED_MS });
  }

  /** Forgets old releases, and returns when to call again, if ever. */
  prune(now: number): number | undefined {
    for (const [key, { until }] of this.#released) {
      if (until > now) return until;
      this.#released.delete(key);
    }
    return undefined;
  }

  /** Those of the Pods that were made for an earlier run, on other flavors than the ones that are now reserved. */
  misplacedAmong(key: string, workloads: readonly Workload[], pods: readonly Pod[], cluster: Lookup): Pod[] {
    const former = this.#released.get(key)?.run;
    const reserving = workloads.filter(holdsQuota);
    // With no sign of an earlier run, it was another webhook that changed the Pod's selector, and it would again.
    if (pods.length === 0 || reserving.length === 0 || !(former || reserving.some(this.#mayFollowUnseenRun))) return [];
    const tests = reserving.map((one) =>
      isForAnotherFlavor(one, () => this.#jobs.startedPodSetsOf(one, cluster), cluster),
    );
    return pods.filter(
      (pod) =>
        tests.every((isMisplaced) => isMisplaced(pod)) &&
        !(former && isForAnotherFlavor(former, () => [], cluster)(pod)) &&
        reserving.every((one) => this.#jobs.isHeldBySuspension(one)),
    );
  }

  readonly #mayFollowUnseenRun = (workload: Workload): boolean =>
    Math.abs(transitionTime(workload, 'QuotaReserved') - this.#since) < REMEMBERED_MS;

  /** Whether the operator of a job that runs on may make a Pod, with no gate, beside one of these that still terminates. */
  mayReplaceAny(pods: readonly Pod[], workloads: readonly Workload[], now: number): boolean {
    const runsOn = (one: Workload): boolean =>
      holdsQuota(one) && !isTrue(one, PODS_REMAINING) && this.#jobs.isHeldBySuspension(one);
    return pods.some((pod) => this.terminates(pod, now)) && workloads.some(runsOn);
  }

  terminates(pod: Pod, now: number): boolean {
    return !!pod.metadata.deletionTimestamp && activeUntil(pod, this.#configuration) > now;
  }

  /** The stand-in for a key's managed Workloads and Pods, and when to call again if no object changes. */
  update(
    key: string,
    workloads: readonly Workload[],
    pods: readonly Pod[],
    cluster: Lookup,
    now: number,
  ): { standIn: Workload; until: number } | undefined {
    const [last, reserving] = [this.#charges.get(key), workloads.find(holdsQuota)];
    this.#charges.delete(key);
    const known = last && reserving && isSameRun(reserving, last.run) ? undefined : last;
    // Once the Workload has quota again, that quota covers any further Pod on its flavors.
    const misplaced = new Set(this.misplacedAmong(key, workloads, pods, cluster));
    const isUncovered = (pod: Pod): boolean => !reserving || misplaced.has(pod) || !!known?.uids.has(pod.metadata.uid);
    const active = pods.filter((pod) => activeUntil(pod, this.#configuration) > now);
    const late = active.filter(isUncovered);
    if (late.length === 0) {
      // The slices of an elastic job share its Pods, and those wait at a gate anyway.
      const replaced = reserving && workloads.filter(holdsQuota).length === 1 ? replacedAmong(active, reserving) : [];
      if (!reserving || replaced.length === 0) return undefined;
      return this.#charge(key, reserving, replaced, (known ? undefined : last)?.since ?? now);
    }
    const context = { cluster, configuration: this.#configuration };
    const run =
      known?.run ??
      (reserving ? undefined : workloads.find(wasAdmitted)) ??
      this.#released.get(key)?.run ??
      (reserving ? [reserving] : workloads.filter((workload) => isTrue(workload, 'Evicted')))
        .map((workload) => withFormerAdmission(workload, late, context))
        .find(Boolean);
    return run && this.#charge(key, run, late, known?.since ?? now);
  }

  #charge(key: string, run: Workload, pods: readonly Pod[], since: number): { standIn: Workload; until: number } {
    const charge = { run, uids: new Set(pods.map(({ metadata }) => metadata.uid)), since };
    this.#charges.set(key, charge);
    const until = pods.reduce((first, pod) => Math.min(first, activeUntil(pod, this.#configuration)), Infinity);
    return { standIn: standInFor(charge, pods), until };
  }
}

/** The terminating Pods that the Workload is not charged for, since their replacements have come. */
function replacedAmong(active: readonly Pod[], workload: Workload): Pod[] {
  const byPodSet = Map.groupBy(active, ({ metadata }) => metadata.labels?.[Keys.podSet]);
  return workload.spec.podSets.flatMap(({ name, count }) => {
    const admitted = workload.status?.admission?.podSetAssignments.find((each) => each.name === name)?.count ?? count;
    const members = byPodSet.get(name) ?? [];
    const excess = members.length - Math.min(admitted, count - reclaimedCount(workload, name));
    return members.filter(({ metadata }) => metadata.deletionTimestamp).slice(0, Math.max(0, excess));
  });
}

const wasAdmitted = (workload: Workload): boolean => !!workload.status?.admission && isResponsibleForPods(workload);

const reservedAt = (workload: Workload): string | undefined =>
  findCondition(workload, 'QuotaReserved')?.lastTransitionTime;

const isSameRun = (a: Workload, b: Workload): boolean =>
  a.metadata.uid === b.metadata.uid && reservedAt(a) === reservedAt(b);

/** The stand-in has no topology assignment, so its Pods use node capacity as unmanaged Pods do. */
function standInFor({ run, since }: Charge, pods: readonly Pod[]): Workload {
  const { name, namespace, uid, creationTimestamp } = run.metadata;
  const admission = defined(run.status?.admission, 'Late Pods are charged to a run with no admission');
  const conditions = ['QuotaReserved', 'Admitted', 'PodsReady', PODS_REMAINING].map((type): Condition => ({
    type,
    status: 'True',
    reason: 'Stopping',
    message: '',
    lastTransitionTime: timestamp(since),
  }));
  return {
    ...run,
    // No stored Workload can have this name.
    metadata: { name: `${name} (late Pods)`, namespace, uid: `${uid}-${since}`, creationTimestamp },
    status: {
      conditions,
      admission: withoutTopology(admission),
      reclaimablePods: run.spec.podSets.map(({ name, count }) => ({
        name,
        count: Math.max(0, count - countIn(name, pods)),
      })),
    },
  };
}
