import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import type { ConnectionOptions } from 'node:tls';

import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';

import { messageOf } from '../runtime/log.ts';
import type { Target, User } from './kubeconfig.ts';

export type TlsSettings = Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

export interface Credential {
  headers: Record<string, string>;
  tls: TlsSettings;
}

/** Reading the files for every request would be too slow. */
const reuseMs = 1000;

/** The current credential of a kubeconfig's user. It follows rotated files and expired plugin tokens. */
export class Credentials {
  readonly #target: Target;
  #plugin: Authenticator | undefined;
  #lookup: Promise<Credential> | undefined;
  #latest: Credential | undefined;
  #expiresAt = 0;

  constructor(target: Target) {
    this.#target = target;
  }

  /** The credential, unless it has to be looked up again. */
  get cached(): Credential | undefined {
    return performance.now() < this.#expiresAt ? this.#latest : undefined;
  }

  /** Concurrent callers share one lookup, and so one run of an exec plugin. A failure is cached as long as a success. */
  get(): Promise<Credential> {
    if (!this.#lookup || performance.now() >= this.#expiresAt) {
      this.#latest = undefined;
      this.#expiresAt = Infinity;
      this.#lookup = this.#read()
        .then((credential) => (this.#latest = credential))
        .finally(() => (this.#expiresAt = performance.now() + reuseMs));
    }
    return this.#lookup;
  }

  /** After a 401: a plugin's token may have been revoked before its stated expiry. */
  forgetPluginToken(): void {
    this.#plugin = undefined;
  }

  async #read(): Promise<Credential> {
    const { cluster, user } = this.#target;
    try {
      const fromPlugin: Pick<RequestOptions, 'cert' | 'key'> & { headers: Record<string, string> } = { headers: {} };
      await (this.#plugin ??= await pluginOf(user))?.applyAuthentication(user, fromPlugin);
      const tls = {
        ca: await pemOf(cluster.caFile, cluster.caData),
        cert: fromPlugin.cert ?? (await pemOf(user.certFile, user.certData)),
        key: fromPlugin.key ?? (await pemOf(user.keyFile, user.keyData)),
        servername: cluster.tlsServerName,
        rejectUnauthorized: !cluster.skipTLSVerify,
      };
      return { tls, headers: { ...fromPlugin.headers, ...(await headersOf(user)) } };
    } catch (error) {
      // A JSON parser's message quotes its input, which here is a credential.
      const cause = error instanceof SyntaxError ? 'its exec plugin did not print JSON' : messageOf(error).trim();
      throw new Error(`cannot get the credentials of user "${user.name}": ${cause}`);
    }
  }
}

async function pluginOf({ exec, authProvider }: User): Promise<Authenticator | undefined> {
  if (exec) return new (await import('@kubernetes/client-node/dist/exec_auth.js')).ExecAuth();
  if (!authProvider) return undefined;
  const { name } = authProvider as { name?: string };
  if (name === 'oidc') return new (await import('@kubernetes/client-node/dist/oidc_auth.js')).OpenIDConnectAuth();
  throw new Error(`the auth-provider "${name}" is not supported, as in kubectl; use its exec plugin`);
}

async function pemOf(file: string | undefined, data: string | undefined): Promise<Buffer | undefined> {
  if (file) return readFile(file);
  return data ? Buffer.from(data, 'base64') : undefined;
}

async function headersOf(user: User): Promise<Record<string, string>> {
  const { tokenFile, username, password = '', impersonateUser } = user;
  const token = tokenFile ? await readFile(tokenFile, 'utf8') : user.token;
  return {
    // A token file often ends in a newline.
    ...(token && { Authorization: `Bearer ${token.trim()}` }),
    ...(username && { Authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` }),
    ...(impersonateUser && { 'Impersonate-User': impersonateUser }),
  };
}
