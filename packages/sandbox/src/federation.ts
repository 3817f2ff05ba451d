import { readFile } from 'node:fs/promises';

import { Keys, kinds, type ResourceList } from '@sluice/api';

import type { Sandbox } from './sandbox.ts';

const SECRET = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };

export interface FederationOptions {
  /** The name of the LocalQueue that each cluster gets in the namespace `default`. */
  readonly queue: string;
  /** The total quota of this many workers. */
  quotaOf(workers: number): ResourceList;
  /** The namespace of the hub's manager. */
  readonly namespace?: string;
}

/** The flavor `default`, a ClusterQueue with this quota of it, and a LocalQueue of the same name in the namespace `default`. */
export async function createQueue(
  { client }: Sandbox,
  name: string,
  quota: ResourceList,
  spec: object = {},
): Promise<void> {
  const resources = Object.entries(quota).map(([resource, nominalQuota]) => ({ name: resource, nominalQuota }));
  const resourceGroups = [{ coveredResources: Object.keys(quota), flavors: [{ name: 'default', resources }] }];
  await client.create(kinds.ResourceFlavor, { metadata: { name: 'default' } });
  await client.create(kinds.ClusterQueue, {
    metadata: { name },
    spec: { namespaceSelector: {}, resourceGroups, ...spec },
  });
  await client.create(kinds.LocalQueue, { metadata: { name, namespace: 'default' }, spec: { clusterQueue: name } });
}

/** Makes one sandbox the MultiKueue hub of others, `worker-1` and so on. Each must have a manager running. */
export async function federate(hub: Sandbox, workers: readonly Sandbox[], options: FederationOptions): Promise<void> {
  const { queue, namespace = 'kueue-system' } = options;
  const { client } = hub;
  const clusters: string[] = [];
  for (const worker of workers) {
    const name = `worker-${clusters.length + 1}`;
    const stringData = { kubeconfig: await readFile(worker.kubeconfig, 'utf8') };
    await createQueue(worker, queue, options.quotaOf(1));
    await client.create(SECRET, { metadata: { name, namespace }, stringData });
    await client.create(kinds.MultiKueueCluster, {
      metadata: { name },
      spec: { clusterSource: { kubeConfig: { location: name } } },
    });
    clusters.push(name);
  }
  const metadata = { name: 'workers' };
  const parameters = { apiGroup: 'kueue.x-k8s.io', kind: 'MultiKueueConfig', ...metadata };
  await client.create(kinds.MultiKueueConfig, { metadata, spec: { clusters } });
  await client.create(kinds.AdmissionCheck, { metadata, spec: { controllerName: Keys.multiKueue, parameters } });
  await createQueue(hub, queue, options.quotaOf(workers.length), {
    admissionChecksStrategy: { admissionChecks: [metadata] },
  });
}
