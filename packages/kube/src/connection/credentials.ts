import { readFile } from 'node:fs/promises';

import { messageOf } from '../runtime/log.ts';
import type { Impersonation } from './entries.ts';
import { type Issued, runPlugin } from './exec-plugin.ts';
import { OidcProvider } from './oidc.ts';
import type { Target } from './target.ts';
import { pemOf, type TlsSettings } from './tls.ts';

export interface Credential {
  headers: Record<string, string | string[]>;
  tls: TlsSettings;
}

/** Reading the files for every request would be too slow. */
const reuseMs = 1000;

/** The current credential of a kubeconfig's user. It follows rotated files and expired plugin tokens. */
export class Credentials {
  readonly #target: Target;
  readonly #pluginTimeoutMs: number;
  readonly #closing = new AbortController();
  #oidc: OidcProvider | undefined;
  #issued: Issued | undefined;
  #token: string | undefined;
  #lookup: Promise<Credential> | undefined;
  #latest: Credential | undefined;
  #expiresAt = 0;

  constructor(target: Target, pluginTimeoutMs: number) {
    this.#target = target;
    this.#pluginTimeoutMs = pluginTimeoutMs;
    this.#token = target.user.token;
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
    this.#issued = undefined;
  }

  /** Ends a plugin that is still running. */
  close(): void {
    this.#closing.abort();
  }

  async #read(): Promise<Credential> {
    const { cluster, user } = this.#target;
    try {
      const own = await this.#ownAuthorization();
      const issued = own ? undefined : await this.#issue();
      const authorization = own ?? (issued?.token && `Bearer ${issued.token}`);
      const cert = issued?.cert ?? (await pemOf(user.certFile, user.certData));
      const tls = {
        ca: await pemOf(cluster.caFile, cluster.caData),
        cert,
        key: cert && (issued?.key ?? (await pemOf(user.keyFile, user.keyData))),
        servername: cluster.tlsServerName,
        rejectUnauthorized: !cluster.skipTlsVerify,
      };
      return { tls, headers: { ...(authorization && { authorization }), ...impersonationHeaders(user) } };
    } catch (error) {
      throw new Error(`cannot get the credentials of user "${user.name}": ${messageOf(error).trim()}`);
    }
  }

  /** While a token's file cannot be read, the last token serves. */
  async #ownAuthorization(): Promise<string | undefined> {
    const { tokenFile, username, password = '' } = this.#target.user;
    try {
      if (tokenFile) this.#token = (await readFile(tokenFile, 'utf8')).trim() || this.#token;
    } catch (error) {
      if (!this.#token) throw error;
    }
    if (this.#token) return `Bearer ${this.#token.trim()}`;
    return username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  }

  async #issue(): Promise<Issued | undefined> {
    if (this.#issued && Date.now() + reuseMs < this.#issued.expiresAt) return this.#issued;
    const { cluster, user } = this.#target;
    const limits = { timeoutMs: this.#pluginTimeoutMs, signal: this.#closing.signal };
    if (user.authProvider) {
      this.#oidc ??= new OidcProvider(user, user.authProvider);
      this.#issued = await this.#oidc.issue(limits);
    } else if (user.exec && !user.certFile && !user.certData) {
      this.#issued = await runPlugin(user.exec, cluster, limits);
    }
    return this.#issued;
  }
}

function impersonationHeaders({ as, asUid, asGroup = [], asUserExtra = {} }: Impersonation): Credential['headers'] {
  if (!as) return {};
  // Node writes headers as Latin-1, and Kubernetes reads names as UTF-8.
  const bytesOf = (text: string): string => Buffer.from(text).toString('latin1');
  const escaped = (key: string): string =>
    bytesOf(key).replaceAll(/[^\w!#$&'*+.^`|~-]/g, (byte) => `%${Buffer.from(byte, 'latin1').toString('hex')}`);
  const extras = Object.entries(asUserExtra).map(
    ([key, values]) => [`impersonate-extra-${escaped(key)}`, values] as const,
  );
  const headers = [
    ['impersonate-user', [as]],
    ['impersonate-uid', asUid ? [asUid] : []],
    ['impersonate-group', asGroup],
    ...extras,
  ] as const;
  return Object.fromEntries(
    headers.filter(([, values]) => values.length > 0).map(([name, values]) => [name, values.map(bytesOf)]),
  );
}
