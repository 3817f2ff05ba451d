import type { RequestOptions } from 'node:https';
import type { ConnectionOptions } from 'node:tls';

import type { KubeConfig } from '@kubernetes/client-node';

import { messageOf } from '../runtime/log.ts';

export type TlsSettings = Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

export interface Credential {
  headers: Record<string, string>;
  tls: TlsSettings;
}

/** client-node reads certificate files each time it is asked, which is too slow for every request. */
const reuseMs = 1000;

/** The current credential of a kubeconfig's user. It follows rotated files and expired plugin tokens. */
export class Credentials {
  readonly #config: KubeConfig;
  #current: Promise<Credential> | undefined;
  #expiresAt = 0;

  constructor(config: KubeConfig) {
    this.#config = config;
  }

  /** Concurrent callers share one lookup, and so one run of an exec plugin. */
  get(): Promise<Credential> {
    if (!this.#current || performance.now() >= this.#expiresAt) {
      this.#expiresAt = Infinity;
      this.#current = this.#read().finally(() => (this.#expiresAt = performance.now() + reuseMs));
    }
    return this.#current;
  }

  /** After a 401: a plugin's token may have been revoked before its stated expiry. */
  forgetPluginToken(): void {
    // Setting the policy is client-node's one public way to empty that cache.
    this.#config.setExecCredentialPluginPolicy(undefined);
  }

  async #read(): Promise<Credential> {
    const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
    try {
      await this.#config.applyToHTTPSOptions(options);
    } catch (error) {
      // A JSON parser's message quotes its input, which here is a credential.
      const cause = error instanceof SyntaxError ? 'its exec plugin did not print JSON' : messageOf(error).trim();
      throw new Error(`cannot get the credentials of user "${this.#config.getCurrentUser()?.name}": ${cause}`);
    }
    const { headers, auth, ca, cert, key, servername, rejectUnauthorized = true } = options;
    if (auth) headers.Authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
    // A token file often ends in a newline.
    if (headers.Authorization) headers.Authorization = headers.Authorization.trim();
    return { headers, tls: { ca, cert, key, servername, rejectUnauthorized } };
  }
}
