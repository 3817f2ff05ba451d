import type { SimulatedNode } from '@sluice/sandbox';

export const GPU = 'nvidia.com/gpu';
export const BLOCK = 'cloud.provider.com/topology-block';
export const RACK = 'cloud.provider.com/topology-rack';
export const NODE_GROUP = { 'cloud.provider.com/node-group': 'tas-group' };

export const nodeSize = { cpu: 32, memory: '256Gi', [GPU]: 4 };

/** Equal nodes, two to a rack and two racks to a block, labelled as the manifests in Kueue's documentation expect. */
export function gpuNodes(count: number): SimulatedNode[] {
  return Array.from({ length: count }, (_, index) => ({
    name: `node-${index + 1}`,
    resources: nodeSize,
    labels: {
      ...NODE_GROUP,
      [BLOCK]: `block-${Math.floor(index / 4) + 1}`,
      [RACK]: `rack-${Math.floor(index / 2) + 1}`,
    },
  }));
}
