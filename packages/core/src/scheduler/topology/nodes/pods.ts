import { Keys, type Pod, type PodSpec } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';
import { sameJson } from '../../../base/json.ts';
import { hasEnded } from '../../../base/pods/activity.ts';
import { firstWorkloadKeyOf } from '../../../base/pods/lookup.ts';
import { podSize } from '../../../base/requests/pod-sets.ts';
import {
  antiAffinityOf,
  conflictsBetween,
  hasPortsOrAntiAffinity,
  hostPortsOf,
  type ConflictSpec,
  type Namespaces,
} from '../conflicts.ts';
import type { AntiAffinities } from './anti-affinities.ts';
import { sameAmounts } from './nodes.ts';
import type { ConflictingPods } from './placed-pod-sets.ts';
import type { CapacityTable } from './table.ts';

/** A Pod that is bound to a node and has not ended. */
export interface BoundPod {
  readonly node: string;
  readonly size: Amounts;
  /** The job that it was placed for (see `lineageOf`). Any other Pod is foreign. */
  readonly lineage: string | undefined;
  /** A Pod that was placed has none unless it is choosy. */
  readonly conflictSpec?: ConflictSpec;
  /** The Workload that knows its labels, which the watch does not keep of managed Pods. */
  readonly workload?: string | undefined;
}

export const TOPOLOGY_ANNOTATIONS = [
  Keys.podSetRequiredTopology,
  Keys.podSetPreferredTopology,
  Keys.podSetUnconstrainedTopology,
  Keys.podSetSliceRequiredTopology,
  Keys.podSetSliceRequiredTopologyConstraints,
];

/** By the containers that watched Pods share, the size of the last Pod that had them. */
const lastSizes = new WeakMap<object, Amounts>();

function sharedSizeOf(spec: PodSpec): Amounts {
  const [size, last] = [podSize(spec), spec.containers && lastSizes.get(spec.containers)];
  if (last && sameAmounts(last, size)) return last;
  if (spec.containers) lastSizes.set(spec.containers, size);
  return size;
}

/** The Pods of one job tend to come together. */
let lastLineage: string | undefined;

function sharedLineageOf(pod: Pod): string | undefined {
  const lineage = firstWorkloadKeyOf(pod);
  if (lineage !== lastLineage) lastLineage = lineage;
  return lastLineage;
}

let lastConflictSpec: ConflictSpec | undefined;

function sharedConflictSpecOf({ metadata: { namespace = '', labels = {} }, spec }: Pod): ConflictSpec {
  const conflictSpec = { namespace, labels, ports: hostPortsOf(spec), terms: antiAffinityOf(spec) };
  if (!sameJson(conflictSpec, lastConflictSpec)) lastConflictSpec = conflictSpec;
  return lastConflictSpec!;
}

export function boundPodOf(pod: Pod): BoundPod | undefined {
  const { metadata, spec } = pod;
  if (!spec.nodeName || hasEnded(pod)) return undefined;
  const isPlaced = TOPOLOGY_ANNOTATIONS.some((key) => metadata.annotations?.[key] !== undefined);
  const [node, size, lineage] = [spec.nodeName, sharedSizeOf(spec), isPlaced ? sharedLineageOf(pod) : undefined];
  const needsConflictSpec = !isPlaced || hostPortsOf(spec).length + antiAffinityOf(spec).length > 0;
  return needsConflictSpec
    ? { node, size, lineage, conflictSpec: sharedConflictSpecOf(pod), workload: sharedLineageOf(pod) }
    : { node, size, lineage };
}

/** Charges each bound Pod to its node, unless a Workload holds places for it. */
export class BoundPods {
  readonly #table: CapacityTable;
  readonly #antiAffinities: AntiAffinities;
  readonly #onFreed: (pod: BoundPod) => void;
  readonly #pods = new Map<string, BoundPod>();
  readonly #byLineage = new Map<string, Set<BoundPod>>();
  /** How many Workloads of each lineage hold places. */
  readonly #workloads = new Map<string, number>();
  /** The foreign Pods that have anti-affinity. */
  readonly #withAntiAffinity = new Set<BoundPod>();
  /** A search for victims asks again and again. */
  #conflicts: WeakMap<ConflictSpec, readonly ConflictingPods[]> | undefined;

  constructor(table: CapacityTable, antiAffinities: AntiAffinities, onFreed: (pod: BoundPod) => void) {
    this.#table = table;
    this.#antiAffinities = antiAffinities;
    this.#onFreed = onFreed;
  }

  set(key: string, pod: BoundPod | undefined): void {
    const old = this.#pods.get(key);
    if (old) this.#leave(old);
    if (pod) this.#join(pod);
    if (pod) this.#pods.set(key, pod);
    else this.#pods.delete(key);
    const takesTheSame = old && pod && this.#isForeign(pod) && pod.node === old.node && sameAmounts(pod.size, old.size);
    if (old && this.#isForeign(old) && !(takesTheSame && sameJson(old.conflictSpec, pod.conflictSpec)))
      this.#onFreed(old);
  }

  /** The foreign Pods that a Pod conflicts with. */
  conflictingPods(
    conflictSpec: ConflictSpec,
    namespaces: Namespaces,
    conflictSpecOf: (pod: BoundPod) => ConflictSpec | undefined,
  ): readonly ConflictingPods[] {
    if (!hasPortsOrAntiAffinity(conflictSpec) && this.#withAntiAffinity.size === 0) return [];
    const known = this.#conflicts?.get(conflictSpec);
    if (known) return known;
    const conflicts: ConflictingPods[] = [];
    for (const pod of hasPortsOrAntiAffinity(conflictSpec) ? this.#pods.values() : this.#withAntiAffinity) {
      const other = pod.conflictSpec && this.#isForeign(pod) ? conflictSpecOf(pod) : undefined;
      const keys = other ? conflictsBetween(conflictSpec, other, namespaces) : [];
      if (keys.length > 0) conflicts.push({ keys, node: pod.node });
    }
    (this.#conflicts ??= new WeakMap()).set(conflictSpec, conflicts);
    return conflicts;
  }

  /** Call it when the labels of a namespace have changed. */
  forgetConflicts(): void {
    this.#conflicts = undefined;
  }

  /** Notes that a lineage has one Workload with places more, or one less. */
  countWorkload(lineage: string, change: 1 | -1): void {
    const before = this.#workloads.get(lineage) ?? 0;
    if (before + change > 0) this.#workloads.set(lineage, before + change);
    else this.#workloads.delete(lineage);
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

  #isForeign({ lineage }: BoundPod): boolean {
    return lineage === undefined || !this.#workloads.has(lineage);
  }

  #join(pod: BoundPod): void {
    if (this.#isForeign(pod)) this.#charge(pod, 1);
    if (pod.lineage) this.#byLineage.set(pod.lineage, (this.#byLineage.get(pod.lineage) ?? new Set()).add(pod));
  }

  #leave(pod: BoundPod): void {
    if (this.#isForeign(pod)) this.#charge(pod, -1);
    const peers = this.#byLineage.get(pod.lineage ?? '');
    if (peers?.delete(pod) && peers.size === 0) this.#byLineage.delete(pod.lineage!);
  }
}
