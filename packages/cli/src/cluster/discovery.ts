import { InputError } from '@sluice/api';
import { ApiError, type Client, type KubeObject, type ResourceType } from '@sluice/kube';

import type { Cluster } from './open.ts';

interface Resource {
  name: string;
  singularName?: string;
  shortNames?: string[];
  kind: string;
  namespaced: boolean;
}

/** The kinds that a cluster serves. Each group is asked once, when it is first needed. */
export class Discovery {
  readonly #client: Client;
  readonly #resources = new Map<string, Promise<Resource[]>>();

  constructor(client: Client) {
    this.#client = client;
  }

  /** Where a kind is served, if it is. */
  async typeOf({ apiVersion, kind }: { apiVersion: string; kind: string }): Promise<ResourceType | undefined> {
    const resource = (await this.#resourcesOf(apiVersion)).find((candidate) => candidate.kind === kind);
    return resource && typeFrom(apiVersion, resource);
  }

  /** The kind that a user means by `job`, `jobs.batch`, `Job.v1.batch` or a short name, as kubectl finds it. */
  async resolve(text: string): Promise<ResourceType> {
    const [, name = '', version, group] =
      /^([^.]*)(?:\.(v\d+(?:(?:alpha|beta)\d+)?)(?=\.|$))?(?:\.(.*))?$/s.exec(text.toLowerCase()) ?? [];
    type Groups = { groups: { name: string; preferredVersion: { version: string } }[] };
    const { groups } = await this.#client.request<Groups>({ method: 'GET', path: '/apis' });
    const apiVersions = [
      ...(group ? [] : ['v1']),
      ...groups
        .filter((served) => !group || `${served.name}.`.startsWith(`${group}.`))
        .map((served) => `${served.name}/${version ?? served.preferredVersion.version}`),
    ];
    const isMeant = (resource: Resource): boolean =>
      [resource.name, resource.singularName, resource.kind.toLowerCase(), ...(resource.shortNames ?? [])].includes(
        name,
      );
    for (const apiVersion of apiVersions) {
      const resource = (await this.#resourcesOf(apiVersion)).find(isMeant);
      if (resource) return typeFrom(apiVersion, resource);
    }
    throw new InputError(`the cluster has no kind called ${JSON.stringify(text)}`);
  }

  #resourcesOf(apiVersion: string): Promise<Resource[]> {
    const path = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
    const resources =
      this.#resources.get(path) ??
      this.#client.request<{ resources: Resource[] }>({ method: 'GET', path }).then(
        (list) => list.resources.filter(({ name }) => !name.includes('/')),
        (error: unknown) => {
          // One aggregated API that is down must not hide the other groups.
          if (error instanceof ApiError) return [];
          throw error;
        },
      );
    this.#resources.set(path, resources);
    return resources;
  }
}

function typeFrom(apiVersion: string, { kind, name, namespaced }: Resource): ResourceType {
  return { apiVersion, kind, plural: name, namespaced };
}

/** The kind and name in an argument such as `job/train` or `jobset.jobset.x-k8s.io/train`. */
async function resolveTarget(client: Client, text: string): Promise<{ type: ResourceType; name: string }> {
  const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(text) ?? [];
  if (!kind || !name) throw new InputError(`${JSON.stringify(text)} must have the form TYPE/NAME, such as job/train`);
  return { type: await new Discovery(client).resolve(kind), name };
}

/** The object that such an argument names, in the command's namespace. */
export async function getTarget(cluster: Cluster, text: string): Promise<KubeObject> {
  const { type, name } = await resolveTarget(cluster.client, text);
  return getObject(cluster, type, name);
}

/** An object of the command's namespace. That there is none is the user's mistake. */
export async function getObject<T = KubeObject>(
  { client, namespace }: Cluster,
  type: ResourceType,
  name: string,
): Promise<T> {
  const object = /^\.{0,2}$/.test(name) ? undefined : await client.get<T>(type, { namespace, name });
  if (object) return object;
  throw new InputError(`there is no ${type.kind} "${name}"${type.namespaced ? ` in namespace "${namespace}"` : ''}`);
}
