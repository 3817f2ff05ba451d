// Pods that kube-scheduler will not put where they are pinned, for a cause that placement does not know.
import { defined, findCondition, type Pod, type Workload } from '@sluice/api';
import { update, type Effect } from '../../base/effects.ts';
import { getOrCreate } from '../../base/maps.ts';
import { controllerOf, withAnnotations } from '../../base/metadata.ts';
import { REFUSED_BY, admittedAt, readRefusedBy, type PodFindings } from '../../scheduler/topology/repair/findings.ts';
import { PINNED_AT, isGated, isUnbound, slotsByLeaf, targetOf, type PodSetState } from './ungating.ts';

const GRACE_MS = 60_000;
/** If this many nodes have refused a pod set, yet another would not help. */
const MAX_REFUSING_NODES = 64;

/** A Pod that has been unschedulable for a minute. */
interface Stuck {
  readonly pod: Pod;
  readonly leaf: string;
  readonly cause: string;
}

/** Finds the unschedulable Pods of one Workload, a pod set at a time. */
export class UnschedulableFinder {
  /** When the next Pod will have waited for a minute. */
  wakeAt: number | undefined;
  readonly #workload: Workload;
  readonly #now: number;
  readonly #refusedBy: Map<string, readonly string[]>;
  readonly #slots = new Map<string, Map<string, number>>();
  #stuck: readonly Stuck[] = [];
  #hasNewNodes = false;

  constructor(workload: Workload, now: number) {
    this.#workload = workload;
    this.#now = now;
    this.#refusedBy = readRefusedBy(workload);
  }

  get findings(): Pick<PodFindings, 'refusedSlots' | 'unschedulable'> {
    const [first] = this.#stuck.toSorted((a, b) => (a.pod.metadata.name < b.pod.metadata.name ? -1 : 1));
    if (!first) return { refusedSlots: this.#slots, unschedulable: undefined };
    const cause = `Pod ${first.pod.metadata.name} is pinned to ${first.leaf}, where kube-scheduler does not put it: ${first.cause}`;
    // No slot moves before the annotation lists its node, so that a restart cannot assign that node again.
    return { refusedSlots: this.#hasNewNodes ? new Map() : this.#slots, unschedulable: cause };
  }

  get effects(): Effect[] {
    if (!this.#hasNewNodes) return [];
    const record = JSON.stringify({
      admittedAt: admittedAt(this.#workload),
      nodes: Object.fromEntries(this.#refusedBy),
    });
    return update(this.#workload, withAnnotations(this.#workload, { [REFUSED_BY]: record }));
  }

  /** `mayMove` says whether a leaf's slots could be replaced. Returns the Pods whose slots have already moved. */
  examine(state: PodSetState, mayMove: (leaf: string) => boolean): Pod[] {
    const { podSet, assigned, pods } = state;
    const unbound = pods.filter(isUnbound);
    if (unbound.length === 0) return [];
    const stuck = unbound.flatMap((pod) => this.#stuckOf(pod, state) ?? []);
    this.#stuck = [...this.#stuck, ...stuck];

    const slots = slotsByLeaf(assigned);
    const pinned = Map.groupBy(pods, (pod) => (isGated(pod) ? undefined : targetOf(pod, assigned)));
    const refusedBy = new Set(this.#refusedBy.get(podSet.name));
    const surplus = [...refusedBy].flatMap((leaf) => {
      const here = pinned.get(leaf) ?? [];
      return here.length > (slots.get(leaf) ?? 0) ? here.filter((pod) => unbound.includes(pod)) : [];
    });
    for (const { pod, leaf, cause } of stuck) {
      // A Pod moves by being failed, so it needs a controller to make another.
      if (!mayMove(leaf) || !dependsOnNode(cause) || !controllerOf(pod) || surplus.includes(pod)) continue;
      if (!refusedBy.has(leaf) && refusedBy.size >= MAX_REFUSING_NODES) continue;
      this.#hasNewNodes ||= !refusedBy.has(leaf);
      this.#refusedBy.set(podSet.name, [...refusedBy.add(leaf)]);
      const peers = defined(pinned.get(leaf), 'An unschedulable Pod is not pinned to its leaf');
      const idle = (slots.get(leaf) ?? 0) - peers.filter(({ spec }) => spec.nodeName).length;
      if (idle > 0) getOrCreate(this.#slots, leaf, () => new Map()).set(podSet.name, idle);
    }
    return surplus;
  }

  #stuckOf(pod: Pod, { assigned, since }: PodSetState): Stuck | undefined {
    const scheduled = findCondition(pod, 'PodScheduled');
    if (scheduled?.status !== 'False' || scheduled.reason !== 'Unschedulable') return undefined;
    const times = [scheduled.lastTransitionTime, pod.metadata.annotations?.[PINNED_AT]];
    const dueAt = Math.max(since, ...times.map((time) => Date.parse(time ?? '') || 0)) + GRACE_MS;
    if (dueAt > this.#now) return void (this.wakeAt = Math.min(this.wakeAt ?? Infinity, dueAt));
    const cause = (scheduled.message ?? '').replace(/\s*preemption: .*/s, '').slice(0, 1000);
    return { pod, leaf: targetOf(pod, assigned), cause };
  }
}

/** kube-scheduler's message counts the nodes for each cause, except for the Pod's own, such as a missing claim. */
const dependsOnNode = (cause: string): boolean => !/nodes are available: \D/.test(cause);
