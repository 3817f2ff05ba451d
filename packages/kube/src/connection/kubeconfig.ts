import { existsSync, readFileSync, statSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import path from 'node:path';

import type { Document } from 'yaml';

import { messageOf } from '../runtime/log.ts';
import { type Entry, located } from './entries.ts';
import { Fields, isMapping } from './fields.ts';
import { KubeconfigError } from './kubeconfig-error.ts';

export interface Kubeconfig {
  clusters: Entry[];
  users: Entry[];
  contexts: Entry[];
  currentContext: string | undefined;
}

const serviceAccount = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Looks where kubectl does: the given file, `$KUBECONFIG`, `~/.kube/config`, and then the Pod's service account. */
export async function loadKubeconfig(
  kubeconfig: string | object | undefined,
  hasServer: boolean,
): Promise<{ config: Kubeconfig; source: string }> {
  if (typeof kubeconfig === 'object') return { config: parse(kubeconfig), source: 'The kubeconfig' };
  const files = kubeconfig ? [kubeconfig] : defaultFiles();
  if (files.length > 0)
    return { config: merge(await Array.fromAsync(files, load)), source: files.join(path.delimiter) };
  if (hasServer) return { config: merge([]), source: '--server' };
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (host) return { config: inCluster(host, port), source: 'The service account' };
  throw new KubeconfigError('There is no kubeconfig: name one, set KUBECONFIG, or create ~/.kube/config.');
}

/** The given kubeconfig, the default ones, and all that they name which may be a file, in any context. */
export async function kubeconfigFiles(kubeconfig?: string): Promise<string[]> {
  const files = [...(kubeconfig ? [kubeconfig] : []), ...defaultFiles()];
  // A pipe can be read only once, and a kubeconfig that cannot be read names nothing.
  const regular = files.filter((file) => existsSync(file) && statSync(file).isFile());
  const { clusters, users } = merge(await Array.fromAsync(regular, (file) => load(file).catch(() => merge([]))));
  return [...files, ...[...clusters, ...users].flatMap(filesNamedBy)];
}

function filesNamedBy(entry: Entry): string[] {
  const within = (value: unknown): Record<string, unknown> => (isMapping(value) ? value : {});
  const texts = (...values: unknown[]): string[] => values.flat().filter((value) => typeof value === 'string');
  const content = within(entry.content);
  const { command, args } = within(content.exec);
  const issuer = within(within(content['auth-provider']).config)['idp-certificate-authority'];
  const own = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'].map((name) => content[name]);
  return texts(
    texts(own, command).map((name) => located(entry, name)),
    args,
    issuer,
  ).filter(Boolean);
}

/** As kubectl does, it reads the first document, expands `<<`, and takes the last of a repeated key. */
export async function readDocument(file: string): Promise<Document> {
  const { parseDocument } = await import('yaml');
  const document = parseDocument(readFileSync(file, 'utf8'), { merge: true, uniqueKeys: false });
  document.errors = document.errors.filter(({ code }) => code !== 'MULTIPLE_DOCS');
  const [fault] = document.errors;
  // The parser's own message quotes the text, which may hold a credential.
  if (fault) throw new Error(`line ${fault.linePos?.[0].line ?? 1} is not valid YAML (${fault.code})`);
  return document;
}

function inCluster(host: string, port: string): Kubeconfig {
  const name = 'in-cluster';
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespaceFile = `${serviceAccount}/namespace`;
  const namespace = existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8') : undefined;
  return {
    clusters: [{ name, content: { server, 'certificate-authority': `${serviceAccount}/ca.crt` } }],
    users: [{ name, content: { tokenFile: `${serviceAccount}/token` } }],
    contexts: [{ name, content: { cluster: name, user: name, namespace } }],
    currentContext: name,
  };
}

function defaultFiles(): string[] {
  const listed = process.env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
  // As for kubectl, only HOME counts. A container's user may have no other home.
  const present = (listed.length > 0 ? listed : [path.join(process.env.HOME ?? '', '.kube', 'config')]).filter(
    existsSync,
  );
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
  try {
    const content: unknown = (await readDocument(file)).toJS() ?? {};
    if (!isMapping(content)) throw new Error('it is not a YAML mapping');
    return parse(content, file);
  } catch (error) {
    throw new KubeconfigError(`${file}: cannot read this kubeconfig: ${messageOf(error)}`);
  }
}

function parse(content: object, file?: string): Kubeconfig {
  const fields = new Fields(content, 'the kubeconfig');
  const entries = (role: string): Entry[] =>
    fields.mappings(`${role}s`).map(({ raw }) => ({ name: raw.name, content: raw[role], file }));
  return {
    clusters: entries('cluster'),
    users: entries('user'),
    contexts: entries('context'),
    currentContext: fields.text('current-context'),
  };
}
