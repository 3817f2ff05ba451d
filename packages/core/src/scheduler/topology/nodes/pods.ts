import { HOSTNAME_LABEL, Keys, type Pod, type PodSpec } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';
import { sameJson } from '../../../base/json.ts';
import { hasEnded } from '../../../base/pods/activity.ts';
import { firstWorkloadKeyOf } from '../../../base/pods/lookup.ts';
import { podSize } from '../../../base/requests/pod-sets.ts';
import { reuseLast } from '../collections.ts';
import { antiAffinityOf, hostPortsOf, type ConflictSpec } from '../conflicts.ts';
import { sameAmounts } from './nodes.ts';

/** A Pod that is bound to a node and has not ended. */
export interface BoundPod {
  readonly node: string;
  /** The hostname that it is pinned to, which need not be its node's name. If it has no pin, that name. */
  readonly host: string;
  readonly size: Amounts;
  /** What its ResourceClaims hold. See `NodeDevices`. */
  readonly devices?: Amounts | undefined;
  /** For a Pod with topology annotations, the key of its job's first Workload (see `firstWorkloadKeyOf`). */
  readonly lineage: string | undefined;
  readonly podSet?: string | undefined;
  /** Left out for a Pod with topology annotations that has neither host ports nor anti-affinity. */
  readonly conflictSpec?: ConflictSpec;
  /** The Workload whose pod set has the Pod's labels. The watch drops those of managed Pods. */
  readonly workload?: string | undefined;
}

export const TOPOLOGY_ANNOTATIONS = [
  Keys.podSetRequiredTopology,
  Keys.podSetPreferredTopology,
  Keys.podSetUnconstrainedTopology,
  Keys.podSetSliceRequiredTopology,
  Keys.podSetSliceRequiredTopologyConstraints,
];

/** Watched Pods share their `containers` arrays. Keyed by those, this lets them share their sizes too. */
const lastSizes = new WeakMap<object, Amounts>();

function sharedSizeOf(spec: PodSpec): Amounts {
  const [size, last] = [podSize(spec), spec.containers && lastSizes.get(spec.containers)];
  if (last && sameAmounts(last, size)) return last;
  if (spec.containers) lastSizes.set(spec.containers, size);
  return size;
}

// The Pods of one job tend to arrive together.
const reuseKey = reuseLast<string | undefined>((a, b) => a === b);
const reuseSpec = reuseLast<ConflictSpec>(sameJson);

export function boundPodOf(pod: Pod): BoundPod | undefined {
  const { metadata, spec } = pod;
  if (!spec.nodeName || hasEnded(pod)) return undefined;
  const isPlaced = TOPOLOGY_ANNOTATIONS.some((key) => metadata.annotations?.[key] !== undefined);
  const [node, size, workload] = [spec.nodeName, sharedSizeOf(spec), reuseKey(firstWorkloadKeyOf(pod))];
  const [lineage, ports, terms] = [isPlaced ? workload : undefined, hostPortsOf(spec), antiAffinityOf(spec)];
  const host = spec.nodeSelector?.[HOSTNAME_LABEL] ?? node;
  const podSet = metadata.labels?.[Keys.podSet];
  if (isPlaced && ports.length + terms.length === 0) return { node, host, size, lineage, podSet };
  const { namespace = '', labels = {} } = metadata;
  return { node, host, size, lineage, podSet, conflictSpec: reuseSpec({ namespace, labels, ports, terms }), workload };
}
