import { getIn } from '@sluice/core';
import type { Client, KubeObject, ResourceType } from '@sluice/kube';

const DEPLOYMENT: ResourceType = { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', namespaced: true };
const CONFIG_MAP: ResourceType = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };
export const CONFIGURATION_KEY = 'controller_manager_config.yaml';

/** How the Kueue or Sluice in a cluster is configured. */
export interface Installed {
  /** Names the ConfigMap, for messages. */
  readonly source: string;
  readonly text: string;
  readonly featureGates: string | undefined;
}

interface Deployment extends KubeObject {
  spec: {
    template: { spec: { containers: { args?: string[] }[]; volumes?: { configMap?: { name: string } }[] } };
  };
}

/** Undefined if no Deployment of the namespace mounts a Configuration. */
export async function findInstalled(client: Client, namespace: string): Promise<Installed | undefined> {
  const labelSelector = 'control-plane=controller-manager';
  for (const { spec } of await client.list<Deployment>(DEPLOYMENT, { namespace, labelSelector })) {
    const { containers, volumes = [] } = spec.template.spec;
    for (const name of volumes.flatMap(({ configMap }) => configMap?.name ?? [])) {
      const text = getIn(await client.get(CONFIG_MAP, { namespace, name }), ['data', CONFIGURATION_KEY]);
      if (typeof text !== 'string') continue;
      const line = containers.flatMap(({ args = [] }) => args).join(' ');
      return {
        source: `ConfigMap ${namespace}/${name}`,
        text,
        featureGates: /--feature-gates[= ](\S+)/.exec(line)?.[1],
      };
    }
  }
  return undefined;
}
