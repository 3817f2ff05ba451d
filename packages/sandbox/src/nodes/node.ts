import type { KubeObject } from '@sluice/kube';

export interface SimulatedNode {
  name: string;
  /** What Pods may request on it. It takes 110 Pods unless `pods` says otherwise. */
  resources: Record<string, string | number>;
  labels?: Record<string, string>;
  taints?: { key: string; value?: string; effect: string }[];
}

/** A node is only an object that says it is ready. */
export function nodeManifest(node: SimulatedNode): KubeObject & { spec: object; status: object } {
  const { name, resources, labels, taints } = node;
  const allocatable = { pods: 110, ...resources };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels } },
    spec: { taints },
    status: { allocatable, capacity: allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}
