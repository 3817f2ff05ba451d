import type { PodSet, PodSetUpdate, Toleration } from '@sluice/api';
import type { Amounts } from '../../requests/amounts.ts';
import { endsAtHost } from '../assignment.ts';
import type { TopologyOptions } from '../options.ts';
import type { TreeSpec } from '../room/tree.ts';
import type { Member } from './demand.ts';

/** A pod set that has its flavor, and needs a place. */
export interface Applicant {
  readonly podSet: PodSet;
  readonly count: number;
  readonly flavor: string;
  /** The size of each Pod. */
  readonly size: Amounts;
  /** What the Ready admission checks add to its Pods. */
  readonly updates: readonly PodSetUpdate[];
}

export function memberOf(applicant: Applicant, flavor: TreeSpec, options: TopologyOptions): Member {
  const { podSet, count, size, updates } = applicant;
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
    filter: {
      tolerations: mustLast ? tolerations.filter(isLasting) : tolerations,
      nodeSelector: updates.reduce((all, update) => ({ ...all, ...update.nodeSelector }), nodeSelector ?? {}),
      required: affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
      preferred: (options.preferredAffinity && preferred) || [],
    },
  };
}

export const isLasting = ({ tolerationSeconds }: Toleration): boolean => tolerationSeconds === undefined;
