import { stat, writeFile } from 'node:fs/promises';

import { messageOf } from '../runtime/log.ts';
import type { User } from './entries.ts';
import type { Reply } from './exchange.ts';
import type { Issued, PluginLimits } from './exec-plugin.ts';
import { Fields, isMapping } from './fields.ts';
import { readDocument } from './kubeconfig.ts';
import { proxyFor } from './proxy.ts';
import { pemOf } from './tls.ts';

type Tokens = Record<string, string>;

/** A token is renewed this long before it expires, as in kubectl. */
const marginMs = 10_000;
const requestMs = 30_000;

/** The `auth-provider` named `oidc`. New tokens go back into the kubeconfig, since a refresh token may work only once. */
export class OidcProvider {
  readonly #user: User;
  #config: Fields;

  constructor(user: User, provider: Fields) {
    const name = provider.text('name');
    if (name !== 'oidc') {
      throw new Error(`the auth-provider "${name}" is not supported, as in kubectl; use its exec plugin`);
    }
    this.#user = user;
    this.#config = new Fields(provider.raw.config, "its auth-provider's config");
  }

  async issue({ signal }: PluginLimits): Promise<Issued> {
    const isFresh = (): boolean => expiryOf(this.#config.raw) > Date.now();
    if (!isFresh()) {
      // kubectl may have spent the refresh token since the file was read.
      const stored = await this.#stored().catch(() => undefined);
      if (stored && expiryOf(stored.config) > expiryOf(this.#config.raw)) this.#adopt(stored.config);
    }
    if (!isFresh()) {
      const tokens = await this.#refresh(AbortSignal.any([signal, AbortSignal.timeout(requestMs)]));
      this.#adopt(tokens);
      await this.#save(tokens).catch((error: unknown) =>
        process.emitWarning(`${this.#user.file}: cannot save the new OIDC tokens: ${messageOf(error)}`),
      );
    }
    return { token: this.#config.text('id-token'), expiresAt: expiryOf(this.#config.raw) };
  }

  #adopt(changes: object): void {
    this.#config = new Fields({ ...this.#config.raw, ...changes }, "its auth-provider's config");
  }

  async #refresh(signal: AbortSignal): Promise<Tokens> {
    const needed = (field: string): string => {
      const value = this.#config.text(field);
      if (!value) throw new Error(`its id-token is missing or has expired, and its auth-provider has no ${field}`);
      return value;
    };
    const grant = { grant_type: 'refresh_token', refresh_token: needed('refresh-token') };
    const [id, secret] = [needed('client-id'), this.#config.text('client-secret')];
    const discovery = `${needed('idp-issuer-url').replace(/\/$/, '')}/.well-known/openid-configuration`;
    const endpoint = fieldsOf(await this.#call(discovery, signal)).text('token_endpoint');
    if (!endpoint) throw new Error(`${discovery} names no token_endpoint`);

    // Providers differ in where they take the client's name and secret.
    const authorization = `Basic ${btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret ?? '')}`)}`;
    let reply = await this.#call(endpoint, signal, grant, { authorization });
    if (reply.status >= 300) {
      reply = await this.#call(endpoint, signal, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
    }
    const answer = fieldsOf(reply);
    const token = answer.text('id_token');
    if (!token) throw new Error(`${endpoint} gave no id_token: ${answer.text('error') ?? `status ${reply.status}`}`);
    return { 'id-token': token, 'refresh-token': answer.text('refresh_token') ?? grant.refresh_token };
  }

  async #call(address: string, signal: AbortSignal, form?: Tokens, headers?: object): Promise<Reply> {
    const [{ Pools }, { exchange }] = await Promise.all([import('./pools.ts'), import('./exchange.ts')]);
    const url = new URL(address);
    const config = this.#config;
    const ca = await pemOf(config.text('idp-certificate-authority'), config.text('idp-certificate-authority-data'));
    const pools = new Pools(proxyFor(url, undefined, process.env));
    const request = {
      origin: url.origin,
      path: url.pathname + url.search,
      method: form ? 'POST' : 'GET',
      headers: { ...headers, ...(form && { 'content-type': 'application/x-www-form-urlencoded' }) },
      body: form && new URLSearchParams(form).toString(),
    };
    try {
      return await exchange(pools.get('reads', { ca }), request, signal);
    } catch (error) {
      throw new Error(`cannot reach ${url.origin}: ${messageOf(error)}`);
    } finally {
      await pools.close();
    }
  }

  /** The provider's config as the file has it now. A pipe cannot be read again, or written. */
  async #stored(): Promise<{ config: Record<string, unknown>; save(tokens: Tokens): Promise<void> } | undefined> {
    const { file, name } = this.#user;
    if (!file || !(await stat(file)).isFile()) return undefined;
    const document = await readDocument(file);
    const users = new Fields(document.toJS(), 'the kubeconfig').mappings('users');
    const index = users.findIndex(({ raw }) => raw.name === name);
    const config = users[index]?.mapping('user')?.mapping('auth-provider')?.mapping('config')?.raw;
    const isSameClient = ['idp-issuer-url', 'client-id'].every((field) => config?.[field] === this.#config.raw[field]);
    if (!config || !isSameClient) return undefined;
    return {
      config,
      save(tokens) {
        for (const [field, value] of Object.entries(tokens)) {
          document.setIn(['users', index, 'user', 'auth-provider', 'config', field], value);
        }
        // A kubeconfig in JSON stays JSON.
        const isJson = (document.contents as { flow?: boolean }).flow;
        return writeFile(file, isJson ? JSON.stringify(document, null, 2) : document.toString({ lineWidth: 0 }));
      },
    };
  }

  async #save(tokens: Tokens): Promise<void> {
    await (await this.#stored())?.save(tokens);
  }
}

function mappingIn(json: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(json);
    return isMapping(value) ? value : {};
  } catch {
    return {};
  }
}

const fieldsOf = ({ text }: Reply): Fields => new Fields(mappingIn(text), "the identity provider's answer");

/** When the config's ID token is due for renewal. One that cannot be read is due at once. */
function expiryOf({ 'id-token': token }: Readonly<Record<string, unknown>>): number {
  const claims = typeof token === 'string' ? token.split('.')[1] : undefined;
  return Number(mappingIn(Buffer.from(claims ?? '', 'base64url').toString()).exp) * 1000 - marginMs || 0;
}
