import { sameJson } from '../../../base/json.ts';
import { setOrDelete } from '../../../base/maps.ts';
import { conflictsBetween, hasPortsOrAntiAffinity, type ConflictSpec, type Namespaces } from '../conflicts.ts';
import type { AntiAffinities } from './anti-affinities.ts';
import { sameAmounts } from './nodes.ts';
import type { Conflict } from './placed-pod-sets.ts';
import type { BoundPod } from './pods.ts';
import type { CapacityTable } from './table.ts';

type SpecLookup = (pod: BoundPod) => ConflictSpec | undefined;

/** Charges each foreign Pod to its node. A Pod is foreign unless its Workload's assignment is charged for it. */
export class BoundPods {
  readonly #table: CapacityTable;
  readonly #antiAffinities: AntiAffinities;
  readonly #onFreed: (pod: BoundPod) => void;
  readonly #pods = new Map<string, BoundPod>();
  readonly #byLineage = new Map<string, Set<BoundPod>>();
  /** How many Workloads of each job have a topology assignment. */
  readonly #workloads = new Map<string, number>();
  /** The foreign Pods that have anti-affinity. */
  readonly #withAntiAffinity = new Set<BoundPod>();
  /** Cached, since a preemption search asks many times for the same Pod. */
  #conflicts: WeakMap<ConflictSpec, readonly Conflict[]> | undefined;

  constructor(table: CapacityTable, antiAffinities: AntiAffinities, onFreed: (pod: BoundPod) => void) {
    this.#table = table;
    this.#antiAffinities = antiAffinities;
    this.#onFreed = onFreed;
  }

  set(key: string, pod: BoundPod | undefined): void {
    const old = this.#pods.get(key);
    if (old) this.#index(old, -1);
    if (pod) this.#index(pod, 1);
    setOrDelete(this.#pods, key, pod);
    if (!old || !this.#isForeign(old)) return;
    const isSame = pod && this.#isForeign(pod) && pod.node === old.node && sameAmounts(pod.size, old.size);
    if (!isSame || !sameJson(old.conflictSpec, pod.conflictSpec)) this.#onFreed(old);
  }

  /** The foreign Pods that a Pod conflicts with. */
  conflictingPods(spec: ConflictSpec, namespaces: Namespaces, specOf: SpecLookup): readonly Conflict[] {
    if (!hasPortsOrAntiAffinity(spec) && this.#withAntiAffinity.size === 0) return [];
    const known = this.#conflicts?.get(spec);
    if (known) return known;
    const conflicts: Conflict[] = [];
    for (const pod of hasPortsOrAntiAffinity(spec) ? this.#pods.values() : this.#withAntiAffinity) {
      const other = pod.conflictSpec && this.#isForeign(pod) ? specOf(pod) : undefined;
      const keys = other ? conflictsBetween(spec, other, namespaces) : [];
      if (keys.length > 0) conflicts.push({ keys, node: pod.node });
    }
    (this.#conflicts ??= new WeakMap()).set(spec, conflicts);
    return conflicts;
  }

  /** Call this when the labels of a namespace have changed. */
  forgetConflicts(): void {
    this.#conflicts = undefined;
  }

  /** Counts a Workload of a job as it gains or loses a topology assignment. Without any, the job's Pods are foreign. */
  countWorkload(lineage: string, change: 1 | -1): void {
    const before = this.#workloads.get(lineage) ?? 0;
    setOrDelete(this.#workloads, lineage, before + change > 0 ? before + change : undefined);
    if (before > 0 && before + change > 0) return;
    for (const pod of this.#byLineage.get(lineage) ?? []) {
      this.#charge(pod, change > 0 ? -1 : 1);
      if (change > 0) this.#onFreed(pod);
    }
  }

  #charge(pod: BoundPod, sign: 1 | -1): void {
    this.#table.chargeNode(pod.node, pod.size, sign);
    this.#antiAffinities.count(pod.conflictSpec, sign);
    if (pod.conflictSpec?.terms.length) this.#withAntiAffinity[sign > 0 ? 'add' : 'delete'](pod);
    this.forgetConflicts();
  }

  #index(pod: BoundPod, sign: 1 | -1): void {
    if (this.#isForeign(pod)) this.#charge(pod, sign);
    if (!pod.lineage) return;
    const peers = this.#byLineage.get(pod.lineage) ?? new Set();
    peers[sign > 0 ? 'add' : 'delete'](pod);
    setOrDelete(this.#byLineage, pod.lineage, peers.size > 0 ? peers : undefined);
  }

  #isForeign({ lineage }: BoundPod): boolean {
    return lineage === undefined || !this.#workloads.has(lineage);
  }
}
