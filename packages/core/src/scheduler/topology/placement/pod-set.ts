import type { PodSet, PodSetUpdate, Toleration } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';
import { endsAtHost, type AssignedDomains } from '../assignment.ts';
import type { PodSetConstraints } from '../constraints.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { NodeRules } from '../nodes/eligibility.ts';
import type { TreeSpec } from '../nodes/tree.ts';
import type { PodSetPlacement } from '../nodes/usage.ts';
import type { TopologyOptions } from '../options.ts';
import type { PodSetDemand } from './demand.ts';

/** A pod set that has its flavor, and needs a topology assignment. */
export interface PodSetToPlace {
  readonly podSet: PodSet;
  readonly count: number;
  readonly flavor: string;
  /** What one Pod takes of a node. */
  readonly size: Amounts;
  /** What the Ready admission checks add to its Pods. */
  readonly updates: readonly PodSetUpdate[];
  readonly constraints?: PodSetConstraints | undefined;
  /** The hostnames that its Pods must not be assigned to. */
  readonly refusedBy?: readonly string[] | undefined;
  readonly nodeRules?: NodeRules | undefined;
  /** The ranks of the Pods, unless they count from 0. */
  readonly ranks?: readonly number[] | undefined;
}

export function placementOf(toPlace: PodSetToPlace, assigned: AssignedDomains): PodSetPlacement {
  const { podSet, flavor, size, constraints } = toPlace;
  return { podSet: podSet.name, flavor, assigned, size, conflictSpec: constraints?.conflictSpec };
}

export function podSetDemandOf(
  toPlace: PodSetToPlace,
  flavor: TreeSpec,
  { capacity, options }: { capacity: NodeCapacity; options: TopologyOptions },
): PodSetDemand {
  const { podSet, count, size, updates, constraints, refusedBy = [], ranks } = toPlace;
  const { shared, byRank } = capacity.volumes.affinityFor(constraints);
  const own = ranks ? ranks.map((rank, i) => [i, byRank.get(rank)] as const) : [...byRank];
  const volumesByRank = new Map(own.flatMap(([rank, one]) => (one && rank < count ? [[rank, one] as const] : [])));
  const { nodeSelector, affinity } = podSet.template.spec ?? {};
  const tolerations = [podSet.template.spec, flavor, ...updates].flatMap((source) => source?.tolerations ?? []);
  // A node whose taint is only tolerated for a while counts as failed, so a Pod placed there would be moved at once.
  const mustLast = options.replaceOnTaints && endsAtHost(flavor.levels);
  const preferred = affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  return {
    count,
    size,
    request: podSet.topologyRequest,
    conflictSpec: constraints?.conflictSpec,
    volumesByRank: count > 1 ? volumesByRank : new Map(),
    filter: {
      tolerations: mustLast ? tolerations.filter(isLasting) : tolerations,
      nodeSelector: updates.reduce((all, update) => ({ ...all, ...update.nodeSelector }), nodeSelector ?? {}),
      required: affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
      volumes: count > 1 ? shared : [...shared, ...(volumesByRank.get(0) ?? [])],
      refusedBy,
      rules: toPlace.nodeRules,
      preferred: (options.preferredAffinity && preferred) || [],
    },
  };
}

export const isLasting = ({ tolerationSeconds }: Toleration): boolean => tolerationSeconds === undefined;
