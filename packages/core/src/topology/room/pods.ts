import { Keys, nanosToAmount, type Pod, type PodSpec } from '@sluice/api';
import { hasEnded } from '../../pods/activity.ts';
import { lineageOf } from '../../pods/lookup.ts';
import type { Amounts } from '../../requests/amounts.ts';
import { podRequests, type PodDefaults } from '../../requests/pod-requests.ts';
import type { Ledger } from './ledger.ts';
import { sameAmounts } from './nodes.ts';

/** A Pod that is bound to a node and has not ended. */
export interface BoundPod {
  readonly node: string;
  readonly size: Amounts;
  /** The job that it was placed for (see `lineageOf`). Any other Pod is foreign. */
  readonly lineage: string | undefined;
}

export const PLACED_BY = [
  Keys.podSetRequiredTopology,
  Keys.podSetPreferredTopology,
  Keys.podSetUnconstrainedTopology,
  Keys.podSetSliceRequiredTopology,
  Keys.podSetSliceRequiredTopologyConstraints,
];

/** What one Pod takes of a node. Unlike its charge in quota, nothing is excluded or transformed. */
export function podSize(spec: PodSpec | undefined, defaults?: PodDefaults): Amounts {
  const size = new Map([['pods', 1n]]);
  for (const [resource, nanos] of podRequests(spec ?? {}, defaults)) {
    if (nanos > 0n && resource !== 'pods') size.set(resource, nanosToAmount(resource, nanos));
  }
  return size;
}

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
  const lineage = lineageOf(pod);
  if (lineage !== lastLineage) lastLineage = lineage;
  return lastLineage;
}

export function boundPodOf(pod: Pod): BoundPod | undefined {
  const { metadata, spec } = pod;
  if (!spec.nodeName || hasEnded(pod)) return undefined;
  const isPlaced = PLACED_BY.some((key) => metadata.annotations?.[key] !== undefined);
  return {
    node: spec.nodeName,
    size: sharedSizeOf(spec),
    lineage: isPlaced ? sharedLineageOf(pod) : undefined,
  };
}

/** Charges each bound Pod to its node, unless a Workload holds places for it. */
export class BoundPods {
  readonly #ledger: Ledger;
  readonly #onFreed: (node: string) => void;
  readonly #pods = new Map<string, BoundPod>();
  readonly #byLineage = new Map<string, Set<BoundPod>>();
  /** How many Workloads of each lineage hold places. */
  readonly #workloads = new Map<string, number>();

  constructor(ledger: Ledger, onFreed: (node: string) => void) {
    this.#ledger = ledger;
    this.#onFreed = onFreed;
  }

  set(key: string, pod: BoundPod | undefined): void {
    const old = this.#pods.get(key);
    if (old) this.#leave(old);
    if (pod) this.#join(pod);
    if (pod) this.#pods.set(key, pod);
    else this.#pods.delete(key);
    const takesTheSame = old && pod && this.#isForeign(pod) && pod.node === old.node && sameAmounts(pod.size, old.size);
    if (old && this.#isForeign(old) && !takesTheSame) this.#onFreed(old.node);
  }

  /** Notes that a lineage has one Workload with places more, or one less. */
  countWorkload(lineage: string, change: 1 | -1): void {
    const before = this.#workloads.get(lineage) ?? 0;
    if (before + change > 0) this.#workloads.set(lineage, before + change);
    else this.#workloads.delete(lineage);
    if (before > 0 && before + change > 0) return;
    for (const { node, size } of this.#byLineage.get(lineage) ?? []) {
      this.#ledger.chargeNode(node, size, -change);
      if (change > 0) this.#onFreed(node);
    }
  }

  #isForeign({ lineage }: BoundPod): boolean {
    return lineage === undefined || !this.#workloads.has(lineage);
  }

  #join(pod: BoundPod): void {
    if (this.#isForeign(pod)) this.#ledger.chargeNode(pod.node, pod.size, 1);
    if (pod.lineage) this.#byLineage.set(pod.lineage, (this.#byLineage.get(pod.lineage) ?? new Set()).add(pod));
  }

  #leave(pod: BoundPod): void {
    if (this.#isForeign(pod)) this.#ledger.chargeNode(pod.node, pod.size, -1);
    const peers = this.#byLineage.get(pod.lineage ?? '');
    if (peers?.delete(pod) && peers.size === 0) this.#byLineage.delete(pod.lineage!);
  }
}
