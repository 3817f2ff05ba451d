import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';

import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';

import { messageOf } from '../runtime/log.ts';

/** A kubeconfig that cannot be used. The message names the file and the cause, and quotes no credential. */
export class KubeconfigError extends Error {
  override readonly name = 'KubeconfigError';
}

export interface Target {
  config: KubeConfig;
  cluster: Cluster;
  context: string;
  namespace: string;
  /** Where all this came from, for messages. */
  source: string;
}

/** Settings that outrank the kubeconfig's, named as kubectl's flags are. */
export interface Overrides {
  cluster?: string;
  user?: string;
  server?: string;
  token?: string;
  certificateAuthority?: string;
  clientCertificate?: string;
  clientKey?: string;
  insecureSkipTlsVerify?: boolean;
  tlsServerName?: string;
}

interface ExecPlugin {
  apiVersion?: string;
  command?: string;
  env?: { name: string; value: string }[] | null;
}

/** Looks where kubectl does: the given file, `$KUBECONFIG`, `~/.kube/config`, and then the Pod's service account. */
export async function loadTarget(
  kubeconfig: string | object | undefined,
  contextName: string | undefined,
  overrides: Overrides = {},
): Promise<Target> {
  // This import costs more than half a second, so only a command that connects pays for it.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  if (typeof kubeconfig === 'object') {
    config.loadFromString(JSON.stringify(kubeconfig));
    return select(config, contextName ?? config.currentContext, 'The kubeconfig', overrides);
  }
  const files = kubeconfig ? [kubeconfig] : defaultFiles();
  if (files.length > 0) {
    for (const file of files) mergeInto(config, await load(new KubeConfig(), file));
  } else if (overrides.server) {
    return select(config, undefined, '--server', overrides);
  } else if (process.env.KUBERNETES_SERVICE_HOST) {
    config.loadFromCluster();
  } else {
    throw new KubeconfigError('There is no kubeconfig: name one, set KUBECONFIG, or create ~/.kube/config.');
  }
  return select(
    config,
    contextName ?? config.currentContext,
    files.join(path.delimiter) || 'The service account',
    overrides,
  );
}

function defaultFiles(): string[] {
  const listed = process.env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
  const present = (listed.length > 0 ? listed : [path.join(homedir(), '.kube', 'config')]).filter(existsSync);
  // A list may name files that do not exist. If none does, reading the first gives the right message.
  return present.length > 0 ? present : listed.slice(0, 1);
}

/** The first file to define a name wins, and lookups find the first entry. */
function mergeInto(config: KubeConfig, next: KubeConfig): void {
  config.clusters.push(...next.clusters);
  config.users.push(...next.users);
  config.contexts.push(...next.contexts);
  config.currentContext ||= next.currentContext;
}

async function load(config: KubeConfig, file: string): Promise<KubeConfig> {
  const { parseDocument } = await import('yaml');
  const directory = path.resolve(path.dirname(file));
  try {
    const document = parseDocument(readFileSync(file, 'utf8'));
    const [fault] = document.errors;
    // The parser's own message quotes the text, which may hold a credential.
    if (fault) throw new Error(`line ${fault.linePos?.[0].line ?? 1} is not valid YAML (${fault.code})`);
    const content: unknown = document.toJS() ?? {};
    if (typeof content !== 'object') throw new Error('it is not a YAML mapping');
    config.loadFromString(JSON.stringify(content));
    config.makePathsAbsolute(directory);
    config.users = config.users.map((user, index) =>
      complete(user, document.getIn(['users', index, 'user', 'tokenFile']), directory),
    );
    return config;
  } catch (error) {
    throw new KubeconfigError(`${file}: cannot read this kubeconfig: ${messageOf(error)}`);
  }
}

/** Adds what kubectl does and client-node does not. */
function complete(user: User, tokenFile: unknown, directory: string): User {
  if (typeof tokenFile === 'string') {
    const authProvider = { name: 'tokenFile', config: { tokenFile: path.resolve(directory, tokenFile) } };
    return { ...user, token: undefined, authProvider };
  }
  const exec = user.exec as ExecPlugin | null | undefined;
  if (!exec?.command) return user;
  const info = { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } };
  const command = exec.command.includes(path.sep) ? path.resolve(directory, exec.command) : exec.command;
  const env = [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }];
  return { ...user, exec: { ...exec, command, env } };
}

function select(config: KubeConfig, name: string | undefined, source: string, overrides: Overrides): Target {
  const refusal = (cause: string): Error => new KubeconfigError(`${source}: ${cause}.`);
  if (!name && !overrides.server && !overrides.cluster) throw refusal('current-context is not set');
  const context = name ? config.getContextObject(name) : undefined;
  if (name && !context) throw refusal(`there is no context named "${name}"`);
  const find = <T extends { name: string }>(entries: T[], role: 'cluster' | 'user'): T | undefined => {
    const wanted = overrides[role] ?? context?.[role];
    const found = entries.find((entry) => entry.name === wanted);
    if (found || !wanted) return found;
    const namer = overrides[role] ? `--${role}` : `context "${name}"`;
    throw refusal(`${namer} names the ${role} "${wanted}", which is not defined`);
  };
  const cluster = overrideCluster(find(config.clusters, 'cluster'), overrides);
  const user = overrideUser(find(config.users, 'user'), overrides);
  if (!/^https?:$/.test(URL.parse(cluster.server)?.protocol ?? '')) {
    throw refusal(`the server of cluster "${cluster.name}" is not an http or https URL`);
  }
  // client-node takes plain HTTP, as `kubectl proxy` serves, only with this flag.
  const skipTLSVerify = cluster.skipTLSVerify || cluster.server.startsWith('http:');
  config.loadFromClusterAndUser({ ...cluster, skipTLSVerify }, user);
  return { config, cluster, context: name ?? '', namespace: context?.namespace?.trim() || 'default', source };
}

function overrideCluster(stored: Cluster | undefined, overrides: Overrides): Cluster {
  const { server, certificateAuthority: caFile, insecureSkipTlsVerify: skipTLSVerify, tlsServerName } = overrides;
  return {
    ...(stored ?? { name: server ?? '', server: '', skipTLSVerify: false }),
    ...(server && { server: server.includes('://') ? server : `https://${server}` }),
    ...(caFile && { caFile, caData: undefined, skipTLSVerify: false }),
    ...(skipTLSVerify && { skipTLSVerify }),
    ...(tlsServerName && { tlsServerName }),
  };
}

function overrideUser(stored: User | undefined, { token, clientCertificate, clientKey }: Overrides): User {
  return {
    // client-node applies a cluster's TLS settings only if there is a user.
    ...(stored ?? { name: 'anonymous' }),
    ...(token && { token, exec: undefined, authProvider: undefined }),
    ...(clientCertificate && { certFile: clientCertificate, certData: undefined }),
    ...(clientKey && { keyFile: clientKey, keyData: undefined }),
  };
}
