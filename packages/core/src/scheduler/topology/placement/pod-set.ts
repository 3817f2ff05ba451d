import type { PodSet, PodSetUpdate, Toleration } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';
import { endsAtHost } from '../assignment.ts';
import type { PodSetConstraints } from '../constraints.ts';
import type { TreeSpec } from '../nodes/tree.ts';
import type { PodSetDemand } from './demand.ts';
import type { PlacementContext } from './place.ts';

/** A pod set that has its flavor, and needs a place. */
export interface PodSetToPlace {
  readonly podSet: PodSet;
  readonly count: number;
  readonly flavor: string;
  /** The size of each Pod. */
  readonly size: Amounts;
  /** What the Ready admission checks add to its Pods. */
  readonly updates: readonly PodSetUpdate[];
  readonly constraints?: PodSetConstraints | undefined;
  /** The hostnames that it is not to be sent to. */
  readonly refusedBy?: readonly string[] | undefined;
  /** The ranks of the Pods, unless they count from 0. */
  readonly ranks?: readonly number[] | undefined;
}

export function podSetDemandOf(
  toPlace: PodSetToPlace,
  flavor: TreeSpec,
  { capacity, options }: PlacementContext,
): PodSetDemand {
  const { podSet, count, size, updates, constraints, refusedBy = [], ranks } = toPlace;
  const { shared, byRank } = capacity.volumes.affinityFor(constraints);
  const own = ranks ? ranks.map((rank, i) => [i, byRank.get(rank)] as const) : [...byRank];
  const volumeAffinityByRank = new Map(
    own.flatMap(([rank, volumeAffinity]) => (volumeAffinity && rank < count ? [[rank, volumeAffinity] as const] : [])),
  );
  const { nodeSelector, affinity } = podSet.template.spec ?? {};
  const tolerations = [podSet.template.spec, flavor, ...updates].flatMap((source) => source?.tolerations ?? []);
  // A node whose taint is only tolerated for a while counts as failed, so a Pod placed there would be moved at once.
  const mustLast = options.replaceOnTaints && endsAtHost(flavor.levels);
  const preferred = affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  return {
    name: podSet.name,
    count,
    size,
    request: podSet.topologyRequest,
    conflictSpec: constraints?.conflictSpec,
    volumeAffinityByRank: count > 1 ? volumeAffinityByRank : new Map(),
    filter: {
      tolerations: mustLast ? tolerations.filter(isLasting) : tolerations,
      nodeSelector: updates.reduce((all, update) => ({ ...all, ...update.nodeSelector }), nodeSelector ?? {}),
      required: affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
      volumeAffinity: count > 1 ? shared : [...shared, ...(volumeAffinityByRank.get(0) ?? [])],
      refusedBy,
      preferred: (options.preferredAffinity && preferred) || [],
    },
  };
}

export const isLasting = ({ tolerationSeconds }: Toleration): boolean => tolerationSeconds === undefined;
