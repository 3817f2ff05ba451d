import { ApiError, Client, connect, pathOf, type ResourceType } from '@sluice/kube';

/** A client that takes whole manifests, as kubectl does, and looks up where their kinds are served. */
export async function connectApi(kubeconfig: string) {
  const connection = await connect({ kubeconfig, userAgent: 'e2e' });
  const client = new Client(connection);
  const types = new Map<string, ResourceType>();
  const request = (method, path: string, body?, contentType?: string) =>
    client.request({ method, path, body, contentType });

  async function typeOf({ apiVersion, kind }): Promise<ResourceType> {
    const key = `${apiVersion} ${kind}`;
    if (!types.has(key)) {
      const { resources } = await request('GET', `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`);
      const found = resources.find((resource) => resource.kind === kind && !resource.name.includes('/'));
      if (!found) throw new ApiError(404, 'NotFound', `${apiVersion} has no kind ${kind}.`);
      types.set(key, { apiVersion, kind, plural: found.name, namespaced: found.namespaced });
    }
    return types.get(key)!;
  }

  return {
    client,
    request,
    typeOf,
    close: () => connection.close(),
    pathOf: async (object) => pathOf(await typeOf(object), object.metadata),
    create: async (object) => client.create(await typeOf(object), object),
    apply: async (object) => client.apply(await typeOf(object), object, { fieldManager: 'e2e' }),
    /** The stored object, or undefined. */
    get: async (object) => client.get(await typeOf(object), object.metadata),
    list: async (type, namespace?: string, labelSelector?: string) =>
      client.list(await typeOf(type), { namespace, labelSelector }),
    patch: async (object, patch) => client.patch(await typeOf(object), object.metadata, patch),
    patchStatus: async (object, status) =>
      client.patch(await typeOf(object), object.metadata, { status }, { subresource: 'status' }),
    putStatus: async (object) => client.replace(await typeOf(object), object, { subresource: 'status' }),
    delete: async (object, options?) => client.delete(await typeOf(object), object.metadata, options),
  };
}

export type Api = Awaited<ReturnType<typeof connectApi>>;
