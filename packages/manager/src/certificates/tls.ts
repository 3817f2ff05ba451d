import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { InputError, type Configuration } from '@sluice/api';

export type TlsOptions = Pick<SecureContextOptions, 'minVersion' | 'ciphers' | 'ecdhCurve'>;

/** OpenSSL's names of the groups that Kueue offers, by IANA number. */
const GROUPS: Readonly<Record<number, string>> = {
  23: 'P-256',
  24: 'P-384',
  25: 'P-521',
  29: 'X25519',
  4587: 'SecP256r1MLKEM768',
  4588: 'X25519MLKEM768',
  4589: 'SecP384r1MLKEM1024',
};

/** OpenSSL's name of a suite. Those of TLS 1.3 keep IANA's. */
function cipherOf(suite: string): string {
  if (!suite.includes('_WITH_')) return suite;
  return suite
    .replace(/^TLS_(RSA_)?|WITH_|CBC_/g, '')
    .replace('AES_', 'AES')
    .replace('POLY1305_SHA256', 'POLY1305')
    .replaceAll('_', '-');
}

function checked(path: string, value: string | number, options: TlsOptions): void {
  try {
    createSecureContext(options);
  } catch {
    throw new InputError(`${path}: ${value} is not supported`);
  }
}

/** The Configuration's `tls`, for every server. Give it to `setSecureContext` again, which forgets what it was told. */
export function tlsOptions({ tls }: Pick<Configuration, 'tls'>): TlsOptions {
  const ciphers = tls.cipherSuites.map(cipherOf);
  const groups = tls.curvePreferences.map((id) => GROUPS[id] ?? String(id));
  tls.cipherSuites.forEach((suite, at) => checked(`tls.cipherSuites[${at}]`, suite, { ciphers: ciphers[at] }));
  tls.curvePreferences.forEach((id, at) => checked(`tls.curvePreferences[${at}]`, id, { ecdhCurve: groups[at] }));
  return {
    minVersion: tls.minVersion === 'VersionTLS13' ? 'TLSv1.3' : 'TLSv1.2',
    ciphers: ciphers.join(':') || undefined,
    ecdhCurve: groups.join(':') || undefined,
  };
}
