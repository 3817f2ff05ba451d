// Builders for the manifests that scenarios use. Each returns plain JSON; its last argument is merged into `spec`.
import { nodeManifest } from '@sluice/sandbox';

export const KUEUE = 'kueue.x-k8s.io/v1beta2';
export const QUEUE = 'kueue.x-k8s.io/queue-name';
export const HOSTNAME = 'kubernetes.io/hostname';

export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const timestamp = () => new Date().toISOString().replace(/\.\d+/, '');

export const Pod = { apiVersion: 'v1', kind: 'Pod' };
export const Event = { apiVersion: 'v1', kind: 'Event' };
export const Job = { apiVersion: 'batch/v1', kind: 'Job' };
export const Workload = { apiVersion: KUEUE, kind: 'Workload' };

/** Any kueue.x-k8s.io object with a spec. */
export const kueue = (kind, name, spec = {}) => ({ apiVersion: KUEUE, kind, metadata: { name }, spec });

export const flavor = (name, spec) => kueue('ResourceFlavor', name, spec);
export const localQueue = (name, clusterQueue, spec) => kueue('LocalQueue', name, { clusterQueue, ...spec });
export const topology = (name, labels) =>
  kueue('Topology', name, { levels: labels.map((nodeLabel) => ({ nodeLabel })) });
export const priorityClass = (name, value) => ({
  apiVersion: KUEUE,
  kind: 'WorkloadPriorityClass',
  metadata: { name },
  value,
});

/** One resource group from { flavor: { resource: nominalQuota or { nominalQuota, borrowingLimit, lendingLimit } } }. */
function resourceGroup(quotas) {
  const flavors = Object.entries(quotas).map(([name, resources]) => ({
    name,
    resources: Object.entries(resources).map(([resource, quota]) => ({
      name: resource,
      ...(typeof quota === 'object' ? quota : { nominalQuota: quota }),
    })),
  }));
  return { coveredResources: flavors[0].resources.map((r) => r.name), flavors };
}

export const clusterQueue = (name, quotas, spec) =>
  kueue('ClusterQueue', name, { namespaceSelector: {}, resourceGroups: [quotas].flat().map(resourceGroup), ...spec });

export const cohort = (name, quotas, spec) =>
  kueue('Cohort', name, { ...(quotas && { resourceGroups: [quotas].flat().map(resourceGroup) }), ...spec });

/** Extended resources also get the equal limit that Kubernetes demands. */
export function podTemplate(requests, { labels, annotations, ...spec } = {}) {
  const limits = Object.fromEntries(Object.entries(requests).filter(([name]) => name.includes('/')));
  const container = { name: 'main', image: 'example.invalid/work:1', resources: { requests, limits } };
  return { metadata: { labels, annotations }, spec: { restartPolicy: 'Never', containers: [container], ...spec } };
}

export const job = (name, queue, requests, { pods = 1, labels, annotations, template, ...spec } = {}) => ({
  ...Job,
  metadata: { name, labels: { ...(queue && { [QUEUE]: queue }), ...labels }, annotations },
  spec: { parallelism: pods, completions: pods, template: podTemplate(requests, template), ...spec },
});

export const pod = (name, queue, requests, { labels, annotations, ...spec } = {}) => ({
  ...Pod,
  metadata: { name, labels: { ...(queue && { [QUEUE]: queue }), ...labels }, annotations },
  spec: podTemplate(requests, spec).spec,
});

export const podSet = (name, count, requests, { template, ...rest } = {}) => ({
  name,
  count,
  template: podTemplate(requests, template),
  ...rest,
});

export const workload = (name, queueName, podSets, spec) => kueue('Workload', name, { queueName, podSets, ...spec });

export const node = (name, labels, resources, spec) => ({ ...nodeManifest({ name, labels, resources }), spec });

export const condition = (object, type) => object?.status?.conditions?.find((c) => c.type === type);
export const holds = (object, type) => condition(object, type)?.status === 'True';

/** A compact topologyAssignment as [{ values: [one per level], count }], in its stored order. */
export function domainsOf({ slices }) {
  const valueAt = ({ universal, individual }, i) =>
    universal ?? `${individual.prefix ?? ''}${individual.roots[i]}${individual.suffix ?? ''}`;
  return slices.flatMap(({ domainCount, valuesPerLevel, podCounts }) =>
    Array.from({ length: domainCount }, (_, i) => ({
      values: valuesPerLevel.map((level) => valueAt(level, i)),
      count: podCounts.universal ?? podCounts.individual[i],
    })),
  );
}
