// The aggregated APIs of a manager that runs outside the cluster.
import type { Configuration, KubeObject } from '@sluice/api';
import { messageOf } from '@sluice/kube';
import { QUERY_GROUP, QUERY_VERSION } from '../query/api.ts';
import type { Runtime } from '../runtime.ts';
import { API_SERVICE } from '../resource-types.ts';
import { GROUP, VERSION } from './pending.ts';

const APIS = [
  { group: GROUP, version: VERSION },
  { group: QUERY_GROUP, version: QUERY_VERSION },
];
const SERVICE_NAME = 'sluice-local-visibility';

type WithSpec = KubeObject & { spec: object };

/** An APIService can only name a Service, so one of type ExternalName stands for this machine. */
export function localVisibility({ namespace, visibilityServer, webhook }: Configuration): WithSpec[] {
  const canBeNamed = (host?: string): boolean => !!host && host !== '0.0.0.0' && !host.includes(':');
  const externalName = [visibilityServer.bindAddress, webhook.host].find(canBeNamed) ?? 'localhost';
  const service = { namespace, name: SERVICE_NAME };
  const apiServices = APIS.map(({ group, version }) => ({
    apiVersion: API_SERVICE.apiVersion,
    kind: API_SERVICE.kind,
    metadata: { name: `${version}.${group}` },
    spec: {
      group,
      version,
      groupPriorityMinimum: 100,
      versionPriority: 100,
      service: { ...service, port: visibilityServer.bindPort },
      insecureSkipTLSVerify: true,
    },
  }));
  return [
    { apiVersion: 'v1', kind: 'Service', metadata: service, spec: { type: 'ExternalName', externalName } },
    ...apiServices,
  ];
}

/** An APIService with nothing behind it keeps namespaces from being deleted, so ours go when we do. */
export async function withdrawVisibility({ client, configuration, log }: Runtime): Promise<void> {
  type Stored = KubeObject & { spec: { service?: { name: string; port: number } } };
  const call = { timeoutMs: 2000 };
  async function withdraw(name: string): Promise<void> {
    try {
      const service = (await client.get<Stored>(API_SERVICE, { name }, call))?.spec.service;
      const isOurs = service?.name === SERVICE_NAME && service.port === configuration.visibilityServer.bindPort;
      if (isOurs) await client.delete(API_SERVICE, { name }, call);
    } catch (error) {
      log.warn(`Cannot remove the APIService ${name}.`, { error: messageOf(error) });
    }
  }
  await Promise.all(APIS.map(({ group, version }) => withdraw(`${version}.${group}`)));
}
