// Whoever can write a worker's kubeconfig must not thereby run programs in the manager, or make it send its own files.
import { isIP } from 'node:net';
import {
  InputError,
  describeFieldError,
  isDnsSubdomain,
  looseObject,
  parseDocuments,
  fieldErrorsOf,
} from '@sluice/api';
import { z } from 'zod';

/** A kubeconfig that is safe to use, or why there is none. */
export type Source = { readonly kubeconfig: object } | { readonly reason: string; readonly message: string };

const MOST_BYTES = 1024 * 1024;
const text = z.string().optional();

const Cluster = looseObject({
  server: text,
  'certificate-authority-data': text,
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': z.boolean().optional(),
});
const User = looseObject({
  token: text,
  'client-certificate-data': text,
  'client-key-data': text,
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).optional(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).optional(),
});

const Context = looseObject({ cluster: z.string().default(''), user: text });

const Kubeconfig = looseObject({
  'current-context': z.string(),
  contexts: z.array(looseObject({ name: z.string(), context: Context.prefault({}) })),
  clusters: z.array(looseObject({ name: z.string(), cluster: Cluster })),
  users: z.array(looseObject({ name: z.string(), user: User.default({}) })).default([]),
});

const WOULD: Readonly<Record<string, string>> = {
  tokenFile: 'read a file',
  'certificate-authority': 'read a file',
  'client-certificate': 'read a file',
  'client-key': 'read a file',
  'insecure-skip-tls-verify': 'skip TLS checks',
  exec: 'run a program',
  'auth-provider': 'run a plugin',
  username: 'send a password',
  password: 'send a password',
};

function parse(source: string): z.infer<typeof Kubeconfig> {
  let documents: unknown[];
  try {
    documents = parseDocuments(source, '', MOST_BYTES);
  } catch (error) {
    // The parser's own message may quote a credential.
    const line = /^:(\d+):/.exec(error instanceof Error ? error.message : '')?.[1];
    throw new InputError(line ? `line ${line} is not valid YAML` : 'it is not UTF-8 text of at most 1 MiB');
  }
  if (documents.length !== 1) throw new InputError(`it has ${documents.length} YAML documents, and must have one`);
  const { data, error } = Kubeconfig.safeParse(documents[0]);
  if (error) throw new InputError(fieldErrorsOf(error).map(describeFieldError).join('; '));
  return data;
}

function refuse(what: string, entry: Record<string, unknown>, fields: readonly string[]): void {
  const field = fields.find((name) => entry[name]);
  if (field) throw new InputError(`${what} has ${field}, which would ${WOULD[field]}`);
}

function named<T extends { name: string }>(entries: readonly T[], what: string, name: string): T {
  const found = entries.find((entry) => entry.name === name);
  if (!found) throw new InputError(`there is no ${what} named ${JSON.stringify(name)}`);
  return found;
}

export const SERVER_RULE = 'must be https:// and an IP address or a DNS name';

export function isAllowedServer(server: string | undefined): boolean {
  const url = URL.parse(server ?? '');
  const host = url?.hostname.replace(/^\[(.*)\]$/, '$1') ?? '';
  return url?.protocol === 'https:' && !url.username && !url.password && (isIP(host) > 0 || isDnsSubdomain(host));
}

/** A kubeconfig of only the fields that are known to be safe. Throws an `InputError` that quotes no credential. */
export function sanitizeKubeconfig(source: string): object {
  const config = parse(source);
  for (const { name, user } of config.users) refuse(`user ${JSON.stringify(name)}`, user, ['tokenFile']);
  for (const { name, cluster } of config.clusters) {
    const what = `cluster ${JSON.stringify(name)}`;
    refuse(what, cluster, ['insecure-skip-tls-verify', 'certificate-authority']);
    if (!cluster.server) throw new InputError(`${what} has no server`);
  }
  const { context } = named(config.contexts, 'context', config['current-context']);
  const { cluster } = named(config.clusters, 'cluster', context.cluster);
  const user = context.user ? named(config.users, 'user', context.user).user : {};
  refuse(`user ${JSON.stringify(context.user)}`, user, Object.keys(WOULD));
  if (!isAllowedServer(cluster.server))
    throw new InputError(`the server of cluster ${JSON.stringify(context.cluster)} ${SERVER_RULE}`);

  const known = (entry: Record<string, unknown>, shape: object): object =>
    Object.fromEntries(Object.keys(shape).map((field) => [field, entry[field]]));
  return kubeconfigOf(known(cluster, Cluster.out.shape), known(user, User.out.shape));
}

export function kubeconfigOf(cluster: object, user: object): object {
  const name = 'worker';
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}
