// A 404 for a kind proves nothing, since a gateway or a server that is starting may send one. These ask for proof, and
// reject if they get none.
import type { Client } from './client.ts';
import type { ResourceType } from './objects.ts';
import { hasStatus } from './transport.ts';

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

interface GroupList {
  groups: { versions: { groupVersion: string }[] }[];
}

export const definitions: ResourceType = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};

/** The kinds that are served at one group and version. */
export async function servedAt(client: Client, apiVersion: string): Promise<ResourceType[]> {
  const isCore = !apiVersion.includes('/');
  try {
    const path = `/${isCore ? 'api' : 'apis'}/${apiVersion}`;
    const { resources } = await client.request<ResourceList>({ method: 'GET', path });
    return resources
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  } catch (error) {
    if (isCore || !hasStatus(error, 404)) throw error;
    const { groups } = await client.request<GroupList>({ method: 'GET', path: '/apis' });
    if (groups.some(({ versions }) => versions.some(({ groupVersion }) => groupVersion === apiVersion))) throw error;
    return [];
  }
}

export async function isServed(client: Client, { apiVersion, plural }: ResourceType): Promise<boolean> {
  return (await servedAt(client, apiVersion)).some((type) => type.plural === plural);
}

/** Whether no object of the kind can exist. While it has a CRD they may, even if the version is not served. */
export async function isUninstalled(client: Client, type: ResourceType): Promise<boolean> {
  if (await isServed(client, type)) return false;
  const [group] = type.apiVersion.split('/');
  return (await client.get(definitions, { name: `${type.plural}.${group}` })) === undefined;
}
