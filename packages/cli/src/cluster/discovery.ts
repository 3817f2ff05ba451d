import { InputError } from '@sluice/api/errors';
import { Discovery, type Client, type KubeObject, type ResourceType } from '@sluice/kube';

import type { Cluster } from './open.ts';

/** One aggregated API that is down must not hide the other groups. */
export const discoveryOf = (client: Client): Discovery => new Discovery(client, { bestEffort: true });

/** Discovery takes a request for each API group that comes before the right one. */
const USUAL = new Map<string, ResourceType>([
  ['job', { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true }],
  ['workload', { apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'Workload', plural: 'workloads', namespaced: true }],
]);

/** The object that an argument such as `job/train` or `jobset.jobset.x-k8s.io/train` names, in the command's namespace. */
export async function getTarget(cluster: Cluster, text: string): Promise<KubeObject> {
  const { type, name } = await resolveTarget(cluster, text);
  return getObject(cluster, type, name);
}

export async function resolveTarget(cluster: Cluster, text: string): Promise<{ type: ResourceType; name: string }> {
  const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(text) ?? [];
  if (!kind || !name) throw new InputError(`${JSON.stringify(text)} must have the form TYPE/NAME, such as job/train`);
  const type = USUAL.get(kind) ?? (await discoveryOf(cluster.client).resolve(kind));
  if (!type) throw new InputError(`the cluster has no kind called ${JSON.stringify(kind)}`);
  return { type, name };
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
