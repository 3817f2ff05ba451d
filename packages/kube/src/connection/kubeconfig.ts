import { existsSync, readFileSync, statSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import path from 'node:path';

// client-node's own KubeConfig imports all its generated clients, which costs 70 MiB and half a second.
import { newClusters, newContexts, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import type { Cluster, Context, User as LibraryUser } from '@kubernetes/client-node/dist/config_types.js';

import { messageOf } from '../runtime/log.ts';

/** A kubeconfig that cannot be used. The message names the file and the cause, and quotes no credential. */
export class KubeconfigError extends Error {
  override readonly name = 'KubeconfigError';
}

export type User = LibraryUser & { readonly tokenFile?: string | undefined };

export interface Target {
  cluster: Cluster;
  user: User;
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

interface Kubeconfig {
  clusters: Cluster[];
  users: User[];
  contexts: Context[];
  currentContext: string | undefined;
}

interface Content {
  clusters?: unknown;
  users?: { user?: { tokenFile?: unknown } | null }[];
  contexts?: unknown;
  'current-context'?: string;
}

const serviceAccount = '/var/run/secrets/kubernetes.io/serviceaccount';

interface ExecPlugin {
  apiVersion?: string;
  command?: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
}

/** Looks where kubectl does: the given file, `$KUBECONFIG`, `~/.kube/config`, and then the Pod's service account. */
export async function loadTarget(
  kubeconfig: string | object | undefined,
  contextName: string | undefined,
  overrides: Overrides = {},
): Promise<Target> {
  const from = (config: Kubeconfig, source: string): Target =>
    select(config, contextName ?? config.currentContext, source, overrides);
  if (typeof kubeconfig === 'object') return from(parse(kubeconfig, '.'), 'The kubeconfig');
  const files = kubeconfig ? [kubeconfig] : defaultFiles();
  if (files.length > 0) return from(merge(await Array.fromAsync(files, load)), files.join(path.delimiter));
  if (overrides.server) return select(merge([]), undefined, '--server', overrides);
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (host) return from(inCluster(host, port), 'The service account');
  throw new KubeconfigError('There is no kubeconfig: name one, set KUBECONFIG, or create ~/.kube/config.');
}

/** The given kubeconfig, the default ones, and all that they name which may be a file, in any context. */
export async function kubeconfigFiles(kubeconfig?: string): Promise<string[]> {
  const files = [...(kubeconfig ? [kubeconfig] : []), ...defaultFiles()];
  // A pipe can be read only once, and a kubeconfig that cannot be read names nothing.
  const regular = files.filter((file) => existsSync(file) && statSync(file).isFile());
  const { clusters, users } = merge(await Array.fromAsync(regular, (file) => load(file).catch(() => merge([]))));
  const named = users.flatMap(({ certFile, keyFile, tokenFile, exec }) => {
    const { command, args } = (exec ?? {}) as ExecPlugin;
    return [certFile, keyFile, tokenFile, command, args].flat();
  });
  return [...files, ...clusters.map(({ caFile }) => caFile), ...named].filter((file) => typeof file === 'string');
}

function inCluster(host: string, port: string): Kubeconfig {
  const name = 'in-cluster';
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespaceFile = `${serviceAccount}/namespace`;
  const namespace = existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8') : undefined;
  return {
    clusters: [{ name, server, caFile: `${serviceAccount}/ca.crt`, skipTLSVerify: false }],
    users: [{ name, tokenFile: `${serviceAccount}/token` }],
    contexts: [{ name, cluster: name, user: name, namespace }],
    currentContext: name,
  };
}

function defaultFiles(): string[] {
  const listed = process.env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
  const present = (listed.length > 0 ? listed : [path.join(homedir(), '.kube', 'config')]).filter(existsSync);
  // A list may name files that do not exist. If none does, reading the first gives the right message.
  return present.length > 0 ? present : listed.slice(0, 1);
}

/** The first file to define a name wins, and lookups find the first entry. */
function merge(configs: readonly Kubeconfig[]): Kubeconfig {
  return {
    clusters: configs.flatMap(({ clusters }) => clusters),
    users: configs.flatMap(({ users }) => users),
    contexts: configs.flatMap(({ contexts }) => contexts),
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext,
  };
}

async function load(file: string): Promise<Kubeconfig> {
  const { parseDocument } = await import('yaml');
  try {
    const document = parseDocument(readFileSync(file, 'utf8'));
    const [fault] = document.errors;
    // The parser's own message quotes the text, which may hold a credential.
    if (fault) throw new Error(`line ${fault.linePos?.[0].line ?? 1} is not valid YAML (${fault.code})`);
    const content = (document.toJS() ?? {}) as Content;
    if (typeof content !== 'object') throw new Error('it is not a YAML mapping');
    return parse(content, path.dirname(file));
  } catch (error) {
    throw new KubeconfigError(`${file}: cannot read this kubeconfig: ${messageOf(error)}`);
  }
}

/** Paths in a kubeconfig are relative to its folder. */
function parse(content: Content, directory: string): Kubeconfig {
  const located = (file: unknown): string | undefined =>
    typeof file === 'string' && file ? path.resolve(directory, file) : undefined;
  return {
    clusters: newClusters(content.clusters).map((cluster) => ({ ...cluster, caFile: located(cluster.caFile) })),
    users: newUsers(content.users).map((user, index) => ({
      ...withExecInfo(user, directory),
      certFile: located(user.certFile),
      keyFile: located(user.keyFile),
      tokenFile: located(content.users?.[index]?.user?.tokenFile),
    })),
    contexts: newContexts(content.contexts),
    currentContext: content['current-context'],
  };
}

/** Adds what kubectl tells a plugin and client-node does not. */
function withExecInfo(user: User, directory: string): User {
  const exec = user.exec as ExecPlugin | null | undefined;
  if (!exec?.command) return user;
  const info = { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } };
  const command = exec.command.includes(path.sep) ? path.resolve(directory, exec.command) : exec.command;
  const env = [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }];
  return { ...user, exec: { ...exec, command, env } };
}

function select(config: Kubeconfig, name: string | undefined, source: string, overrides: Overrides): Target {
  const refusal = (cause: string): Error => new KubeconfigError(`${source}: ${cause}.`);
  if (!name && !overrides.server && !overrides.cluster) throw refusal('current-context is not set');
  const context = config.contexts.find((entry) => entry.name === name);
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
  return { cluster, user, context: name ?? '', namespace: context?.namespace?.trim() || 'default', source };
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
    ...(stored ?? { name: 'anonymous' }),
    ...(token && { token, tokenFile: undefined, exec: undefined, authProvider: undefined }),
    ...(clientCertificate && { certFile: clientCertificate, certData: undefined }),
    ...(clientKey && { keyFile: clientKey, keyData: undefined }),
  };
}
