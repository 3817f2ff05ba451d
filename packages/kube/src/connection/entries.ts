import path from 'node:path';

import { Fields } from './fields.ts';

/** A named cluster, user or context. It is read only when used, so that a broken one harms no other. */
export interface Entry {
  name: unknown;
  content: unknown;
  /** The kubeconfig that defines it, if that is a file. */
  file?: string | undefined;
}

export interface Cluster {
  name: string;
  server: string;
  caFile?: string | undefined;
  caData?: string | undefined;
  skipTlsVerify?: boolean;
  tlsServerName?: string | undefined;
  proxyUrl?: string | undefined;
  disableCompression?: boolean;
  /** What the cluster's entry has to tell an exec plugin. */
  execConfig?: unknown;
}

export interface Exec {
  apiVersion: string | undefined;
  command: string;
  args: string[];
  env: Record<string, string>;
  installHint: string | undefined;
  interactiveMode: string | undefined;
  provideClusterInfo: boolean;
}

export interface Impersonation {
  as?: string | undefined;
  asUid?: string | undefined;
  asGroup?: string[] | undefined;
  asUserExtra?: Record<string, string[]> | undefined;
}

export interface User extends Impersonation {
  name: string;
  file?: string | undefined;
  token?: string | undefined;
  tokenFile?: string | undefined;
  username?: string | undefined;
  password?: string | undefined;
  certFile?: string | undefined;
  certData?: string | undefined;
  keyFile?: string | undefined;
  keyData?: string | undefined;
  exec?: Exec | undefined;
  authProvider?: Fields | undefined;
}

/** Paths in a kubeconfig are relative to its folder. */
export const located = ({ file = '.' }: Entry, name: string | undefined): string | undefined =>
  name && path.resolve(path.dirname(file), name);

export function clusterOf(entry: Entry): Cluster {
  const name = String(entry.name);
  const fields = new Fields(entry.content, `cluster "${name}"`);
  const server = fields.text('server') ?? '';
  const extension = fields.mappings('extensions').find(({ raw }) => raw.name === 'client.authentication.k8s.io/exec');
  return {
    name,
    server: !server || server.includes('://') ? server : `http://${server}`,
    caFile: located(entry, fields.text('certificate-authority')),
    caData: fields.text('certificate-authority-data'),
    skipTlsVerify: fields.flag('insecure-skip-tls-verify'),
    tlsServerName: fields.text('tls-server-name'),
    proxyUrl: fields.text('proxy-url'),
    disableCompression: fields.flag('disable-compression'),
    execConfig: extension?.raw.extension,
  };
}

export function userOf(entry: Entry): User {
  const name = String(entry.name);
  const fields = new Fields(entry.content, `user "${name}"`);
  const [exec, extra] = [fields.mapping('exec'), fields.mapping('as-user-extra')];
  return {
    name,
    file: entry.file,
    token: fields.text('token'),
    tokenFile: located(entry, fields.text('tokenFile')),
    username: fields.text('username'),
    password: fields.text('password'),
    certFile: located(entry, fields.text('client-certificate')),
    certData: fields.text('client-certificate-data'),
    keyFile: located(entry, fields.text('client-key')),
    keyData: fields.text('client-key-data'),
    exec: exec && execOf(exec, entry),
    authProvider: fields.mapping('auth-provider'),
    as: fields.text('as'),
    asUid: fields.text('as-uid'),
    asGroup: fields.texts('as-groups'),
    asUserExtra: extra && Object.fromEntries(Object.keys(extra.raw).map((key) => [key, extra.texts(key)])),
  };
}

function execOf(exec: Fields, entry: Entry): Exec {
  const command = exec.text('command') ?? '';
  return {
    apiVersion: exec.text('apiVersion'),
    command: (command.includes(path.sep) && located(entry, command)) || command,
    args: exec.texts('args'),
    env: Object.fromEntries(exec.mappings('env').map((pair) => [pair.text('name') ?? '', pair.text('value') ?? ''])),
    installHint: exec.text('installHint'),
    interactiveMode: exec.text('interactiveMode'),
    provideClusterInfo: exec.flag('provideClusterInfo'),
  };
}
