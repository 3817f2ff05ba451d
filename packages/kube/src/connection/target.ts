import { messageOf } from '../runtime/log.ts';
import { type Cluster, clusterOf, type Entry, type User, userOf } from './entries.ts';
import { Fields } from './fields.ts';
import { KubeconfigError } from './kubeconfig-error.ts';
import { type Kubeconfig, loadKubeconfig } from './kubeconfig.ts';
import { proxyFor } from './proxy.ts';

/** The cluster and the user that a connection is for. */
export interface Target {
  userEntries: readonly string[];
  cluster: Cluster;
  user: User;
  proxy: URL | undefined;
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
  disableCompression?: boolean;
  as?: string;
  asGroup?: string[];
  asUid?: string;
  /** Each as `key=value`. */
  asUserExtra?: string[];
}

export async function loadTarget(
  kubeconfig: string | object | undefined,
  context: string | undefined,
  overrides: Overrides = {},
): Promise<Target> {
  const { config, source } = await loadKubeconfig(kubeconfig, Boolean(overrides.server));
  try {
    return {
      ...select(config, context || config.currentContext, overrides),
      source,
      userEntries: config.users.map(({ name }) => String(name)),
    };
  } catch (error) {
    throw new KubeconfigError(`${source}: ${messageOf(error)}.`);
  }
}

function select(
  config: Kubeconfig,
  name: string | undefined,
  overrides: Overrides,
): Omit<Target, 'source' | 'userEntries'> {
  if (!name && !overrides.server && !overrides.cluster) throw new Error('current-context is not set');
  const entry = name ? config.contexts.find((one) => one.name === name) : undefined;
  if (name && !entry) throw new Error(`there is no context named "${name}"`);
  const context = new Fields(entry?.content, `context "${name}"`);
  const find = (role: 'cluster' | 'user', isNeeded: boolean): Entry | undefined => {
    const wanted = overrides[role] || context.text(role);
    if (!wanted) return undefined;
    const found = config[`${role}s`].find((one) => one.name === wanted);
    if (found || !(isNeeded || overrides[role])) return found;
    const namer = overrides[role] ? `--${role}` : `context "${name}"`;
    throw new Error(`${namer} names the ${role} "${wanted}", which is not defined`);
  };
  const cluster = overrideCluster(find('cluster', !overrides.server), overrides);
  const server = URL.parse(cluster.server);
  if (!server || !/^https?:$/.test(server.protocol)) {
    throw new Error(`the server of cluster "${cluster.name}" is not an http or https URL`);
  }
  const isSecure = server.protocol === 'https:';
  const user = overrideUser(find('user', isSecure && !overrides.token && !overrides.clientCertificate), overrides);
  const { as, asUid, asGroup, asUserExtra } = user;
  if (!as && (asUid || asGroup?.length || Object.keys(asUserExtra ?? {}).length > 0)) {
    throw new Error('--as-group, --as-uid and --as-user-extra need --as, and in a kubeconfig their like need "as"');
  }
  return {
    cluster,
    // Anyone on the way could read a credential that is sent without TLS.
    user: isSecure ? user : { name: user.name, as, asUid, asGroup, asUserExtra },
    proxy: proxyFor(server, cluster.proxyUrl, process.env),
    context: name ?? '',
    namespace: context.text('namespace')?.trim() || 'default',
  };
}

function overrideCluster(entry: Entry | undefined, overrides: Overrides): Cluster {
  const { server, certificateAuthority: caFile, insecureSkipTlsVerify, tlsServerName, disableCompression } = overrides;
  return {
    ...(entry ? clusterOf(entry) : { name: server ?? '', server: '' }),
    // The stored name is that of the stored server.
    ...(server && { server: server.includes('://') ? server : `https://${server}`, tlsServerName: undefined }),
    ...(caFile && { caFile, caData: undefined, skipTlsVerify: false }),
    ...(insecureSkipTlsVerify && { caFile: undefined, caData: undefined, skipTlsVerify: true }),
    ...(tlsServerName && { tlsServerName }),
    ...(disableCompression && { disableCompression }),
  };
}

function overrideUser(entry: Entry | undefined, overrides: Overrides): User {
  const { token, clientCertificate, clientKey, as, asUid, asGroup, asUserExtra } = overrides;
  const stored = entry ? userOf(entry) : { name: 'anonymous' };
  return {
    ...stored,
    ...(token && { token, tokenFile: undefined }),
    ...(clientCertificate && { certFile: clientCertificate, certData: undefined }),
    ...(clientKey && { keyFile: clientKey, keyData: undefined }),
    ...(as && { as }),
    ...(asUid && { asUid }),
    ...(asGroup && { asGroup }),
    ...(asUserExtra && { asUserExtra: { ...stored.asUserExtra, ...extrasOf(asUserExtra) } }),
  };
}

function extrasOf(pairs: readonly string[]): Record<string, string[]> {
  const extras = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, key, value = ''] = /^([^=]+)=(.*)$/.exec(pair) ?? [];
    if (!key) throw new Error(`--as-user-extra: ${JSON.stringify(pair)} must have the form key=value`);
    extras.set(key, [...(extras.get(key) ?? []), value]);
  }
  return Object.fromEntries(extras);
}
