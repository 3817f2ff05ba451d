// Runs the manager as a Pod of the chart would: under its ServiceAccount, behind its Services, with its Secret.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { type ManagerOptions, type Sandbox, startManager } from '@sluice/sandbox';

import type { Api } from './api.ts';
import { sluice, succeed } from './cli.ts';

const NAMESPACE = 'kueue-system';

/** Flags for the API server, under which `forbidden` works and owner references need the rights that OpenShift asks for. */
export const strictFlags = {
  'audit-policy-file': join(import.meta.dirname, 'audit-policy.yaml'),
  'audit-log-path': '-',
  'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement',
};

/** Only the manager's own objects and cluster-scoped ones are granted by name. */
function rightOf({ verb, requestURI, objectRef }): string {
  const { apiGroup, resource = requestURI, subresource, namespace = NAMESPACE, name } = objectRef ?? {};
  return [verb, apiGroup, resource, subresource, namespace === NAMESPACE && name].join(' ');
}

async function isAllowedNow({ client }: Sandbox, { user, verb, objectRef, requestURI }): Promise<boolean> {
  const attributes = objectRef
    ? { resourceAttributes: { ...objectRef, verb, group: objectRef.apiGroup } }
    : { nonResourceAttributes: { verb, path: requestURI.split('?')[0] } };
  const body = { spec: { user: user.username, groups: user.groups, ...attributes } };
  const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
  return (await client.request({ method: 'POST', path, body })).status.allowed;
}

/** The manager's requests that RBAC has denied. */
export async function forbidden(sandbox: Sandbox): Promise<string[]> {
  const requests = readFileSync(sandbox.components.get('kube-apiserver')!.log, 'utf8')
    .split('\n')
    .filter((line) => line.startsWith('{"kind":"Event"') && line.endsWith('}'))
    .map((line) => JSON.parse(line))
    .filter(({ userAgent }) => userAgent?.startsWith('sluice'))
    .filter(({ user }) => user.username.startsWith(`system:serviceaccount:${NAMESPACE}:`));
  const decisionOf = ({ annotations }) => annotations?.['authorization.k8s.io/decision'];
  // An API server that restarts denies everything until it has read the roles and their bindings.
  const granted = new Set(requests.filter((request) => decisionOf(request) === 'allow').map(rightOf));
  const isMissing = async (request) =>
    decisionOf(request) === 'forbid'
      ? !granted.has(rightOf(request)) && !(await isAllowedNow(sandbox, request))
      : request.responseStatus.message?.includes('cannot set');
  const refused = requests.filter(({ responseStatus }) => responseStatus?.code === 403);
  const missing = await Promise.all(refused.map(isMissing));
  const messages = refused
    .filter((_, i) => missing[i])
    .map(({ responseStatus }) => responseStatus.message)
    // For up to 30 s after a CRD arrives, the API server refuses an owner of that kind. The manager tries again.
    .filter((message) => !message.includes('cannot find RESTMapping'))
    .filter((message) => !/clusterrole\S* "system:[\w-]+" not found/.test(message));
  return [...new Set(messages)];
}

/** Services carry no traffic in the sandbox, but the API server follows one that names a host. */
export const onLoopback = (service) => ({ ...service, spec: { type: 'ExternalName', externalName: 'localhost' } });

function rerouted(object, { webhook, visibilityServer }) {
  if (object.kind === 'Service') return onLoopback(object);
  if (object.kind === 'APIService') object.spec.service.port = visibilityServer.bindPort;
  for (const { clientConfig } of object.webhooks ?? []) clientConfig.service.port = webhook.port;
  return object;
}

/** Applies what `sluice manifests` prints for a Configuration, less the Deployment. */
export async function applyManifests(api: Api, configFile: string, { command = sluice, webhookPort = 0 } = {}) {
  const stdout = await succeed([...command, 'manifests', '--config', configFile, '--output', 'json']);
  const config = JSON.parse(readFileSync(configFile, 'utf8'));
  if (webhookPort) config.webhook.port = webhookPort;
  const [namespace, ...objects] = JSON.parse(stdout).items.filter(({ kind }) => kind !== 'Deployment');
  await api.apply(namespace);
  await Promise.all(objects.map((object) => api.apply(rerouted(object, config))));
}

/** Writes a kubeconfig with a token of the installed ServiceAccount. */
async function writeKubeconfig(sandbox: Sandbox, file: string, server?: string) {
  const path = `/api/v1/namespaces/${NAMESPACE}/serviceaccounts/kueue-controller-manager/token`;
  const { status } = await sandbox.client.request({ method: 'POST', path, body: { spec: {} } });
  const config = JSON.parse(readFileSync(sandbox.kubeconfig, 'utf8'));
  config.users[0].user = { token: status.token };
  config.clusters[0].cluster.server = server ?? sandbox.server;
  writeFileSync(file, JSON.stringify(config));
}

export interface InstalledOptions extends Partial<ManagerOptions> {
  /** Another address of the API server, such as a proxy's. */
  server?: string;
}

/** Starts `sluice run` under the ServiceAccount, which `beforeStart` may install. */
export function startInstalled(sandbox: Sandbox, { name = 'manager', server, ...options }: InstalledOptions) {
  const kubeconfig = join(sandbox.directory, `${name}.service-account`);
  let installed: string | undefined;
  return startManager(sandbox, {
    command: [...sluice, 'run'],
    ...options,
    name,
    kubeconfig,
    async beforeStart(configFile) {
      const wanted = readFileSync(configFile, 'utf8');
      if (wanted !== installed) await options.beforeStart?.(configFile);
      installed = wanted;
      await writeKubeconfig(sandbox, kubeconfig, server);
    },
  });
}
