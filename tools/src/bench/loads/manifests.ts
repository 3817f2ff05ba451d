// The objects that the loads create.
import { Keys, kinds, timestamp } from '@sluice/api';
import type { ResourceType } from '@sluice/kube';

export interface Manifest {
  readonly type: ResourceType;
  readonly object: { metadata: { name: string; namespace?: string }; [field: string]: unknown };
}

type Amounts = Record<string, string | number>;

export const JOB: ResourceType = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };
export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

export function manifest(type: ResourceType, name: string, spec?: object, labels?: Record<string, string>): Manifest {
  const metadata = { name, namespace: type.namespaced ? 'default' : undefined, labels };
  return { type, object: { metadata, spec } };
}

export const flavor = (spec?: object): Manifest => manifest(kinds.ResourceFlavor, 'default', spec);

/** ClusterQueues q0, q1 and so on, each with a LocalQueue of its name. */
export function queues(
  count: number,
  quotas: Record<string, number | object>,
  spec: (i: number) => object,
): Manifest[] {
  const resources = Object.entries(quotas).map(([name, quota]) =>
    typeof quota === 'number' ? { name, nominalQuota: quota } : { name, ...quota },
  );
  const resourceGroups = [{ coveredResources: Object.keys(quotas), flavors: [{ name: 'default', resources }] }];
  return range(count).flatMap((i) => [
    manifest(kinds.ClusterQueue, `q${i}`, { namespaceSelector: {}, resourceGroups, ...spec(i) }),
    manifest(kinds.LocalQueue, `q${i}`, { clusterQueue: `q${i}` }),
  ]);
}

function template(requests: Amounts): object {
  const limits = Object.fromEntries(Object.entries(requests).filter(([name]) => name.includes('/')));
  const containers = [{ name: 'main', image: 'example.invalid/work:1', resources: { requests, limits } }];
  return { spec: { restartPolicy: 'Never', containers } };
}

export function workload(name: string, queueName: string, requests: Amounts, podSet = {}, spec = {}): Manifest {
  const podSets = [{ name: 'main', count: 1, template: template(requests), ...podSet }];
  return manifest(kinds.Workload, name, { queueName, podSets, ...spec });
}

export const job = (name: string, queue: string): Manifest =>
  manifest(
    JOB,
    name,
    { parallelism: 1, completions: 1, template: template({ cpu: '1' }) },
    { [Keys.queueName]: queue },
  );

export const condition = (type: string, status: 'True' | 'False', reason: string): { type: string } & Amounts => ({
  type,
  status,
  reason,
  message: reason,
  lastTransitionTime: timestamp(Date.now()),
});
