import { meetsRequirement, tolerates, type PodSpec, type ResourceFlavor } from '@sluice/api';
import type { Demand } from '../requests/shapes.ts';
import type { Obstacle } from './misfit.ts';

/** Why these pod sets cannot run on the flavor's nodes, whatever quota it has. */
export function ruledOutBy({ metadata, spec }: ResourceFlavor, gang: readonly Demand[]): Obstacle | undefined {
  for (const { podSet } of gang) {
    const pod = podSet.template.spec ?? {};
    const taint = spec.nodeTaints?.find(
      (each) =>
        each.effect !== 'PreferNoSchedule' && !tolerates(pod.tolerations, each) && !tolerates(spec.tolerations, each),
    );
    if (taint) return { kind: 'taint', flavor: metadata.name, taint };
    if (spec.nodeLabels && !accepts(pod, spec.nodeLabels)) return { kind: 'nodeLabels', flavor: metadata.name };
  }
  return undefined;
}

/** A flavor says nothing about labels that it lacks, so only its own keys count. */
function accepts({ nodeSelector = {}, affinity }: PodSpec, labels: Readonly<Record<string, string>>): boolean {
  const isSilentOn = (key: string): boolean => !Object.hasOwn(labels, key);
  if (!Object.entries(nodeSelector).every(([key, value]) => isSilentOn(key) || labels[key] === value)) return false;
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return (
    terms.length === 0 ||
    terms.some(({ matchExpressions = [] }) =>
      matchExpressions.every((requirement) => isSilentOn(requirement.key) || meetsRequirement(requirement, labels)),
    )
  );
}
