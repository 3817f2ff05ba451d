// The visibility API of a manager that runs outside the cluster.
import type { Configuration, KubeObject } from '@sluice/api';
import { messageOf } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { API_SERVICE } from '../resource-types.ts';
import { GROUP, VERSION } from './pending.ts';

const NAME = `${VERSION}.${GROUP}`;
const SERVICE_NAME = 'sluice-local-visibility';

type WithSpec = KubeObject & { spec: object };

/** An APIService can only name a Service, so one of type ExternalName stands for this machine. */
export function localVisibility({ namespace, visibilityServer, webhook }: Configuration): WithSpec[] {
  const canBeNamed = (host?: string): boolean => !!host && host !== '0.0.0.0' && !host.includes(':');
  const externalName = [visibilityServer.bindAddress, webhook.host].find(canBeNamed) ?? 'localhost';
  const service = { namespace, name: SERVICE_NAME };
  const spec = {
    group: GROUP,
    version: VERSION,
    groupPriorityMinimum: 100,
    versionPriority: 100,
    service: { ...service, port: visibilityServer.bindPort },
    insecureSkipTLSVerify: true,
  };
  return [
    { apiVersion: 'v1', kind: 'Service', metadata: service, spec: { type: 'ExternalName', externalName } },
    { apiVersion: API_SERVICE.apiVersion, kind: API_SERVICE.kind, metadata: { name: NAME }, spec },
  ];
}

/** An APIService with nothing behind it keeps namespaces from being deleted, so ours goes when we do. */
export async function withdrawVisibility({ client, configuration, log }: Runtime): Promise<void> {
  type Stored = KubeObject & { spec: { service?: { name: string; port: number } } };
  const call = { timeoutMs: 2000 };
  try {
    const service = (await client.get<Stored>(API_SERVICE, { name: NAME }, call))?.spec.service;
    const isOurs = service?.name === SERVICE_NAME && service.port === configuration.visibilityServer.bindPort;
    if (isOurs) await client.delete(API_SERVICE, { name: NAME }, call);
  } catch (error) {
    log.warn(`Cannot remove the APIService ${NAME}.`, { error: messageOf(error) });
  }
}
