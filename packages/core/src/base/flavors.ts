// What the flavors of an admission add to the Pods of one pod set.
import { kinds, type PodSetAssignment, type Toleration } from '@sluice/api';
import type { Lookup } from './lookup.ts';

export const flavorsOf = ({ flavors }: PodSetAssignment): string[] => [...new Set(Object.values(flavors ?? {}))];

export const fromFlavorsOf = (
  assignment: PodSetAssignment,
  cluster: Lookup,
): { nodeSelector: Record<string, string>; tolerations: Toleration[] }[] =>
  flavorsOf(assignment).map((flavor) => {
    const { nodeLabels = {}, tolerations = [] } = cluster.get(kinds.ResourceFlavor, flavor)?.spec ?? {};
    return { nodeSelector: nodeLabels, tolerations };
  });
