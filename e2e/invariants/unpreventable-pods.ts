import { findCondition, isTrue, keyOf, type Pod, type Workload } from '@sluice/api';
import type { Change, JobKind } from '@sluice/manager/cluster';

import { namesOf, payerOf, paysFor } from './ownership.ts';
import { canUseQuota, flavorOfPod, unpaid } from './pods.ts';
import { cpusOfPod, reservedOf, isCharged, type Objects, type Use } from './quota.ts';
import { ensure } from './violation.ts';

export interface Observer {
  now(): number;
  /** Whether a fault may have kept the manager from seeing what is stored, or its writes from arriving. */
  mayLag(): boolean;
}

/** How long an operator is given to acknowledge a start and a stop. */
const PATIENCE_MS = 10_000;
/** How long a manager that meets no fault may take to learn of a Pod. */
const NOTICE_MS = 1000;

/** A run that an edit or a hold ends has no eviction, and `PodsRemaining` alone records its stop. */
function endOfRun(workload: Workload): number {
  const conditions = ['Evicted', 'Finished', 'PodsRemaining'].filter((type) => isTrue(workload, type));
  const times = conditions.map((type) => findCondition(workload, type).lastTransitionTime);
  return Math.min(...times.concat(workload.metadata.deletionTimestamp ?? []).map(Date.parse));
}

/**
 * The Pods that no manager could prevent, since their operator made them with no gate:
 *
 * - A late one comes after its job was stopped, from an operator that has not answered in time or whose job is deleted.
 * - An extra one replaces a Pod that still terminates, or follows a user's edit that the manager has not seen yet.
 *
 * They count like any other Pod as soon as the manager can know of them.
 */
export class UnpreventablePods {
  readonly #objects: Objects;
  readonly #kinds: readonly JobKind[];
  readonly #observer: Observer;
  /** By the Pod's UID. */
  readonly #news = new Map<string, { at: number; isLate: boolean }>();
  /** The Workloads whose release waited out the operator's timeout. */
  readonly #waitedFor = new Set<string>();
  /** Where each Workload last held quota. */
  readonly #queues = new Map<string, string>();

  constructor(objects: Objects, kinds: readonly JobKind[], observer: Observer) {
    this.#objects = objects;
    this.#kinds = kinds;
    this.#observer = observer;
  }

  note({ plural, before, after }: Change): void {
    if (plural === 'pods' && !before && canUseQuota(after, this.#observer.now())) this.#noteBirth(after);
    if (plural !== 'workloads' || !before || !isCharged(before)) return;
    for (const name of namesOf(before)) {
      this.#queues.set(name, before.status.admission.clusterQueue);
      if (this.#isOverdue(before)) this.#waitedFor.add(name);
    }
  }

  /** The manager has now seen all that is stored. */
  noteRest(): void {
    this.#news.clear();
  }

  /** The Pods that can use quota, as far as the manager can know. Before a release it can list them, and misses only a late Pod. */
  knownPods({ hasAsked = false } = {}): Pod[] {
    const now = this.#observer.now();
    return this.#objects.list<Pod>('pods').filter((pod) => {
      const news = this.#news.get(pod.metadata.uid);
      const isUnknown = news && (news.isLate || !hasAsked) && (this.#observer.mayLag() || now - news.at < NOTICE_MS);
      return canUseQuota(pod, now) && !isUnknown;
    });
  }

  /** What the known Pods use beyond the charges of these Workloads. */
  usesBeyond(reserving: readonly Workload[]): Use[] {
    return unpaid(this.knownPods(), reserving).map((pod) => ({
      queue:
        reserving.find((one) => paysFor(one, pod))?.status.admission.clusterQueue ?? this.#queues.get(payerOf(pod)),
      flavor: flavorOfPod(pod),
      cpus: cpusOfPod(pod.spec),
    }));
  }

  #isOverdue(workload: Workload): boolean {
    return this.#observer.now() >= endOfRun(workload) + PATIENCE_MS;
  }

  #noteBirth(pod: Pod): void {
    const at = this.#observer.now();
    const reserved = reservedOf(this.#objects).find((one) => paysFor(one, pod));
    const isOwner = ({ metadata }) => pod.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid);
    const job = this.#kinds.flatMap(({ type }) => this.#objects.list(type.plural)).find(isOwner);
    const isDeleted = !job || job.metadata.deletionTimestamp !== undefined;
    const isLate =
      isDeleted || this.#waitedFor.has(payerOf(pod)) || (reserved !== undefined && this.#isOverdue(reserved));
    ensure(reserved || isLate, `${keyOf(pod)} came after a release that did not wait for its operator.`);

    const peers = this.#objects
      .list<Pod>('pods')
      .filter((one) => payerOf(one) === payerOf(pod) && canUseQuota(one, at));
    const isExtra = !reserved || unpaid(peers, [reserved]).length > 0;
    if (isExtra || (isLate && (isDeleted || endOfRun(reserved) < Infinity)))
      this.#news.set(pod.metadata.uid, { at, isLate });
  }
}
