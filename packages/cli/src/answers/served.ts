import { groupOf } from '@sluice/api';
import { typeKey } from '@sluice/core/internal';
import { ApiError, hasStatus, type Client } from '@sluice/kube';
import type { Manifest, OpenApi } from '@sluice/simulator';

interface Document {
  readonly components?: {
    readonly schemas?: Record<string, OpenApi & { 'x-kubernetes-group-version-kind'?: { kind: string }[] }>;
  };
}

/**
 * Asks the cluster about the types of these manifests, which any user may. It gives false for a type that is not served,
 * and the schema of a custom resource. A type about which the cluster does not answer is left out.
 */
export async function servedTypes(
  client: Client,
  manifests: readonly Manifest[],
): Promise<Map<string, OpenApi | false>> {
  const served = new Map<string, OpenApi | false>();
  const byVersion = Map.groupBy(manifests, ({ object }) => object.apiVersion);
  const ask = async ([apiVersion, all]: [string, Manifest[]]): Promise<void> => {
    const kinds = new Set(all.map(({ object }) => object.kind));
    const path = `/${groupOf(apiVersion) ? 'apis' : 'api'}/${apiVersion}`;
    const { resources } = await client
      .request<{ resources: { kind: string }[] }>({ method: 'GET', path })
      .catch((error: unknown) => (hasStatus(error, 404) ? { resources: [] } : Promise.reject(error)));
    const unserved = kinds.difference(new Set(resources.map(({ kind }) => kind)));
    for (const kind of unserved) served.set(typeKey({ apiVersion, kind }), false);
    if (unserved.size === kinds.size || KNOWN_SCHEMAS.test(groupOf(apiVersion))) return;
    const { components } = await client.request<Document>({ method: 'GET', path: `/openapi/v3${path}` });
    for (const schema of Object.values(components?.schemas ?? {})) {
      const kind = schema['x-kubernetes-group-version-kind']?.[0]?.kind ?? '';
      if (kinds.has(kind)) served.set(typeKey({ apiVersion, kind }), schema);
    }
  };
  const asked = [...byVersion].filter(([apiVersion]) => /^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$/.test(apiVersion));
  await Promise.all(
    asked.map((each) => ask(each).catch((error: unknown) => (error instanceof ApiError ? [] : Promise.reject(error)))),
  );
  return served;
}

/** Ours, and Kubernetes' own groups, whose documents are large. */
const KNOWN_SCHEMAS = /^([^.]*|.*\.k8s\.io|kueue\.x-k8s\.io|sluice\.dev)$/;
