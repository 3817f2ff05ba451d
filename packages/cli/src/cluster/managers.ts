import type { KubeObject } from '@sluice/api';
import type { Client } from '@sluice/kube';

import { harmless } from '../terminal/text.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { openCluster } from './open.ts';

export interface Deployment extends KubeObject {
  spec: { replicas?: number; template: { spec: { containers: { name: string; image?: string }[] } } };
  status?: { readyReplicas?: number };
}

const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', namespaced: true };

/** The Deployments of Sluice's manager and of Kueue's, in any namespace. */
export function listManagers(client: Client): Promise<Deployment[]> {
  const labelSelector = 'control-plane=controller-manager,app.kubernetes.io/name in (kueue, sluice)';
  return client.list<Deployment>(DEPLOYMENT, { labelSelector });
}

export async function printManagerImages(flags: ConnectionFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const containers = (await listManagers(cluster.client)).flatMap(({ spec }) => spec.template.spec.containers);
  const images = containers.filter(({ name }) => name === 'manager').map(({ image }) => image);
  for (const image of images) console.log(harmless(`Kueue Controller Manager Image: ${image}`));
  if (images.length === 0) console.error('The cluster has no Deployment of a manager.');
}
