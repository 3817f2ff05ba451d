import type { KubeObject } from '@sluice/api';
import type { Client } from '@sluice/kube';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { CONFIGURATION_KEY, type ConfigSource } from '../files/configuration.ts';
import { sanitize } from '../terminal/text.ts';
import { openCluster } from './open.ts';
import { DEPLOYMENT, resourceType } from './resource-types.ts';

interface PodTemplateSpec {
  containers: { name: string; image?: string; args?: string[] }[];
  volumes?: { configMap?: { name: string } }[];
}

export interface Deployment extends KubeObject {
  spec: { replicas?: number; template: { spec: PodTemplateSpec } };
  status?: { readyReplicas?: number };
}

const CONFIG_MAP = resourceType('v1', 'ConfigMap');

/** The Deployments of Sluice's manager and of Kueue's, in any namespace. */
export function listManagers(client: Client): Promise<Deployment[]> {
  const labelSelector = 'control-plane=controller-manager,app.kubernetes.io/name in (kueue, sluice)';
  return client.list<Deployment>(DEPLOYMENT, { labelSelector });
}

/** The Configuration of the Kueue or Sluice in a namespace. Undefined if no Deployment there mounts one. */
export async function findInstalled(client: Client, namespace: string | undefined): Promise<ConfigSource | undefined> {
  const labelSelector = 'control-plane=controller-manager';
  for (const { spec } of await client.list<Deployment>(DEPLOYMENT, { namespace, labelSelector })) {
    const { containers, volumes = [] } = spec.template.spec;
    const featureGates = /--feature-gates[= ](\S+)/.exec(containers.flatMap(({ args = [] }) => args).join(' '))?.[1];
    for (const name of volumes.flatMap(({ configMap }) => configMap?.name ?? [])) {
      const configMap = await client.get<{ data?: Record<string, string> }>(CONFIG_MAP, { namespace, name });
      const text = configMap?.data?.[CONFIGURATION_KEY];
      if (text !== undefined) return { source: `ConfigMap ${namespace}/${name}`, text, featureGates };
    }
  }
  return undefined;
}

export async function printManagerImages(flags: ConnectionFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const containers = (await listManagers(cluster.client)).flatMap(({ spec }) => spec.template.spec.containers);
  const images = containers.filter(({ name }) => name === 'manager').map(({ image }) => image);
  for (const image of images) console.log(sanitize(`Kueue Controller Manager Image: ${image}`));
  if (images.length === 0) console.error('The cluster has no Deployment of a manager.');
}
