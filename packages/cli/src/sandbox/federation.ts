import { readFile } from 'node:fs/promises';

import { Keys, kinds } from '@sluice/api';
import type { Sandbox } from '@sluice/sandbox';

import { GPU, nodeSize } from './nodes.ts';

export const QUEUE = 'user-queue';
const CHECK = 'workers';
const SECRET = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };

export const workerName = (index: number): string => `worker-${index + 1}`;

/** One queue with the quota of so many nodes. */
async function createQueue({ client }: Sandbox, nodes: number, spec: object = {}): Promise<void> {
  const quota = {
    cpu: nodeSize.cpu * nodes,
    memory: `${Number.parseInt(nodeSize.memory) * nodes}Gi`,
    [GPU]: nodeSize[GPU] * nodes,
  };
  const resources = Object.entries(quota).map(([name, nominalQuota]) => ({ name, nominalQuota }));
  const resourceGroups = [{ coveredResources: Object.keys(quota), flavors: [{ name: 'default', resources }] }];
  await client.create(kinds.ResourceFlavor, { metadata: { name: 'default' } });
  await client.create(kinds.ClusterQueue, {
    metadata: { name: 'shared' },
    spec: { namespaceSelector: {}, resourceGroups, ...spec },
  });
  await client.create(kinds.LocalQueue, {
    metadata: { name: QUEUE, namespace: 'default' },
    spec: { clusterQueue: 'shared' },
  });
}

/** Gives every cluster the same queue, and has the hub's send its jobs to the workers. */
export async function federate(
  hub: Sandbox,
  namespace: string,
  workers: readonly Sandbox[],
  nodes: number,
): Promise<void> {
  const { client } = hub;
  for (const [index, worker] of workers.entries()) {
    const name = workerName(index);
    const stringData = { kubeconfig: await readFile(worker.kubeconfig, 'utf8') };
    await createQueue(worker, nodes);
    await client.create(SECRET, { metadata: { name, namespace }, stringData });
    await client.create(kinds.MultiKueueCluster, {
      metadata: { name },
      spec: { clusterSource: { kubeConfig: { location: name } } },
    });
  }
  const metadata = { name: CHECK };
  const parameters = { apiGroup: 'kueue.x-k8s.io', kind: 'MultiKueueConfig', name: CHECK };
  await client.create(kinds.MultiKueueConfig, {
    metadata,
    spec: { clusters: workers.map((_, index) => workerName(index)) },
  });
  await client.create(kinds.AdmissionCheck, { metadata, spec: { controllerName: Keys.multiKueue, parameters } });
  await createQueue(hub, nodes * workers.length, { admissionChecksStrategy: { admissionChecks: [metadata] } });
}
