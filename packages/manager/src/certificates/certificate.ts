import { createAuthority, issueCertificate, type KeyPair } from '@sluice/kube';

/** What a server presents, and the authorities that vouch for it if they are our own, in PEM. */
export interface Credentials extends KeyPair {
  readonly authorities: string;
}

/** A server's certificate, which may be replaced while it runs. */
export class Certificate {
  #current: Credentials;
  readonly #listeners: ((credentials: Credentials) => void)[] = [];

  constructor(credentials: Credentials) {
    this.#current = credentials;
  }

  get current(): Credentials {
    return this.#current;
  }

  listen(listener: (credentials: Credentials) => void): void {
    this.#listeners.push(listener);
  }

  /** Returns whether anything changed. */
  replace(credentials: Credentials): boolean {
    const { cert, key, authorities } = this.#current;
    if (credentials.cert === cert && credentials.key === key && credentials.authorities === authorities) return false;
    this.#current = credentials;
    for (const listener of this.#listeners) listener(credentials);
    return true;
  }
}

/** A certificate for a year, under an authority of its own. */
export async function selfIssued(hosts: readonly string[]): Promise<Credentials> {
  const authority = await createAuthority({ days: 366 });
  return { ...(await issueCertificate(authority, { hosts, days: 365 })), authorities: authority.cert };
}
