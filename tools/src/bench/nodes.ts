// The cluster of the topology benchmarks: 20 blocks of 50 racks of 20 nodes, each with 8 GPUs.
import { HOSTNAME_LABEL, type Container, type KubeObject, type Node, type Pod } from '@sluice/api';

export const NODES = 20_000;
export const [BLOCK, RACK, GPU] = ['example.com/block', 'example.com/rack', 'nvidia.com/gpu'];

const hostname = (index: number): string => `gpu-pool-${String(index).padStart(5, '0')}`;
const kueue = (kind: string, spec: object, namespace?: string): KubeObject & { spec: object } => ({
  apiVersion: 'kueue.x-k8s.io/v1beta2',
  kind,
  metadata: { name: 'gpu', namespace, resourceVersion: '1' },
  spec,
});

const resources = ['cpu', 'memory', GPU].map((name) => ({ name, nominalQuota: '1E' }));

/** A Topology, a flavor and queues, all called `gpu`. Quota is ample, so only node capacity decides. */
export const SETTINGS = [
  kueue('Topology', { levels: [BLOCK, RACK, HOSTNAME_LABEL].map((nodeLabel) => ({ nodeLabel })) }),
  kueue('ResourceFlavor', { topologyName: 'gpu', nodeLabels: { pool: 'gpu' } }),
  kueue('ClusterQueue', {
    namespaceSelector: {},
    preemption: { withinClusterQueue: 'LowerPriority' },
    resourceGroups: [{ coveredResources: resources.map(({ name }) => name), flavors: [{ name: 'gpu', resources }] }],
  }),
  kueue('LocalQueue', { clusterQueue: 'gpu' }, 'bench'),
];

export function node(index: number, ready = true): Node {
  const name = hostname(index);
  const [block, rack] = [`block-${Math.floor(index / 1000)}`, `rack-${Math.floor(index / 20)}`];
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      name,
      resourceVersion: '1',
      labels: { pool: 'gpu', [BLOCK]: block, [RACK]: rack, [HOSTNAME_LABEL]: name },
    },
    spec: {},
    status: {
      allocatable: { cpu: '95690m', memory: '1143252876Ki', 'ephemeral-storage': '3Ti', pods: '110', [GPU]: '8' },
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    },
  };
}

/** The Pod of a DaemonSet on that node, with about as much besides as a real one has. */
export function foreignPod(index: number, gpus = 0): Pod {
  const uid = `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
  const container = (name: string, more = {}): Container => ({
    name,
    image: `example.com/${name}:1.2.3`,
    env: Array.from({ length: 10 }, (_, i) => ({ name: `SETTING_${i}`, value: `${uid}/${i}` })),
    resources: {
      requests: { cpu: `${100 + (index % 5) * 50}m`, memory: '200Mi', ...more },
      limits: { memory: '400Mi' },
    },
  });
  const conditions = ['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((type) => ({
    type,
    status: 'True',
  }));
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace: 'monitoring',
      name: `node-exporter-${index}`,
      uid,
      resourceVersion: '1',
      labels: { app: 'node-exporter' },
    },
    spec: {
      nodeName: hostname(index),
      containers: [container('exporter', gpus > 0 ? { [GPU]: gpus } : {}), container('proxy')],
    },
    status: { phase: 'Running', conditions },
  };
}
