import type { Configuration } from '@sluice/api';

export interface TopologyOptions {
  /** If false, a flavor's `topologyName` is ignored. */
  readonly enabled: boolean;
  /** Whether the spreading annotation is followed. */
  readonly spreading: boolean;
  readonly balanced: boolean;
  readonly preferredAffinity: boolean;
  /** How many nodes of one Workload may await replacement at once. With 0, failures are ignored. */
  readonly maxFailedNodes: number;
  /** Whether a Workload is evicted when a failed node has no replacement. Otherwise it waits for one. */
  readonly failFast: boolean;
  /** Whether a taint can fail a node after admission. */
  readonly replaceOnTaints: boolean;
  /** How long a node may be unready before it fails, even if Pods still run there. */
  readonly maxUnreadyMs: number;
}

export function topologyOptions({ featureGates: gates }: Configuration): TopologyOptions {
  return {
    enabled: gates.TopologyAwareScheduling,
    spreading: gates.TASTopologySpreading,
    balanced: gates.TASBalancedPlacement,
    preferredAffinity: gates.TASRespectNodeAffinityPreferred,
    maxFailedNodes: !gates.TASFailedNodeReplacement ? 0 : gates.TASReplaceMultipleFailedNodes ? 8 : 1,
    failFast: gates.TASFailedNodeReplacementFailFast,
    replaceOnTaints: gates.TASFailedNodeReplacement && gates.TASReplaceNodeOnNodeTaints,
    maxUnreadyMs: gates.TASReplaceNodeDueToNotReadyOverFixedTime ? 30_000 : Infinity,
  };
}
