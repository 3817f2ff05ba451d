import type { Client } from './client.ts';
import { resourceType, type ResourceType } from './objects.ts';
import { ApiError, hasStatus } from './transport.ts';

interface Resource {
  name: string;
  singularName?: string;
  shortNames?: string[];
  kind: string;
  namespaced: boolean;
}

interface GroupList {
  groups: { name: string; preferredVersion: { version: string }; versions: { groupVersion: string }[] }[];
}

export const definitions = resourceType('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

/** A 404 proves nothing, since a gateway or a server that is starting may send one. Without proof this rejects. */
async function resourcesAt(client: Client, apiVersion: string): Promise<Resource[]> {
  const isCore = !apiVersion.includes('/');
  try {
    const path = `/${isCore ? 'api' : 'apis'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
    const { resources } = await client.request<{ resources: Resource[] }>({ method: 'GET', path });
    return resources.filter(({ name }) => !name.includes('/'));
  } catch (error) {
    if (isCore || !hasStatus(error, 404)) throw error;
    const { groups } = await client.request<GroupList>({ method: 'GET', path: '/apis' });
    if (groups.some(({ versions }) => versions.some(({ groupVersion }) => groupVersion === apiVersion))) throw error;
    return [];
  }
}

export async function isServed(client: Client, { apiVersion, plural }: ResourceType): Promise<boolean> {
  return (await resourcesAt(client, apiVersion)).some(({ name }) => name === plural);
}

/** Whether no object of the kind can exist. While it has a CRD they may, even if the version is not served. */
export async function isUninstalled(client: Client, type: ResourceType): Promise<boolean> {
  if (await isServed(client, type)) return false;
  const [group] = type.apiVersion.split('/');
  return (await client.get(definitions, { name: `${type.plural}.${group}` })) === undefined;
}

/** Finds where kinds are served. A kind that was not found is looked for again, since it may be installed later. */
export class Discovery {
  readonly #client: Client;
  readonly #bestEffort: boolean;
  readonly #resources = new Map<string, Resource[]>();

  /** `bestEffort` suits a short command: each group is asked once, and one that answers with an error counts as empty. */
  constructor(client: Client, { bestEffort = false } = {}) {
    this.#client = client;
    this.#bestEffort = bestEffort;
  }

  typeOf({ apiVersion, kind }: { apiVersion: string; kind: string }): Promise<ResourceType | undefined> {
    return this.#find(apiVersion, (resource) => resource.kind === kind);
  }

  /** The kind that a user means by `job`, `jobs.batch`, `Job.v1.batch` or a short name, as kubectl finds it. */
  async resolve(text: string): Promise<ResourceType | undefined> {
    const [, wanted = '', version, group] =
      /^([^.]*)(?:\.(v\d+(?:(?:alpha|beta)\d+)?)(?=\.|$))?(?:\.(.*))?$/s.exec(text.toLowerCase()) ?? [];
    const { groups } = await this.#client.request<GroupList>({ method: 'GET', path: '/apis' });
    const apiVersions = groups
      .filter(({ name }) => !group || `${name}.`.startsWith(`${group}.`))
      .map(({ name, preferredVersion }) => `${name}/${version ?? preferredVersion.version}`);
    const isMeant = ({ name, singularName, kind, shortNames = [] }: Resource): boolean =>
      [name, singularName, kind.toLowerCase(), ...shortNames].includes(wanted);
    for (const apiVersion of group ? apiVersions : ['v1', ...apiVersions]) {
      const type = await this.#find(apiVersion, isMeant);
      if (type) return type;
    }
    return undefined;
  }

  async #find(apiVersion: string, isMeant: (resource: Resource) => boolean): Promise<ResourceType | undefined> {
    let resources = this.#resources.get(apiVersion);
    if (!resources || !(this.#bestEffort || resources.some(isMeant))) {
      resources = await resourcesAt(this.#client, apiVersion).catch((error: unknown) => {
        if (this.#bestEffort && error instanceof ApiError) return [];
        throw error;
      });
      this.#resources.set(apiVersion, resources);
    }
    const found = resources.find(isMeant);
    return found && { apiVersion, kind: found.kind, plural: found.name, namespaced: found.namespaced };
  }
}
