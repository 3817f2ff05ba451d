import { readFile } from 'node:fs/promises';
import { type ConnectionOptions, createSecureContext, getCACertificates } from 'node:tls';

export type TlsSettings = Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

/** As in kubectl, each certificate of `ca` is trusted though it is no root, and without `ca` the system's are. */
export function connectionOptionsOf(tls: TlsSettings): ConnectionOptions {
  const ca = tls.ca ?? [...new Set([...getCACertificates('system'), ...getCACertificates('default')])];
  return { ...tls, secureContext: createSecureContext({ ...tls, ca, allowPartialTrustChain: true }) };
}

export async function pemOf(file: string | undefined, base64: string | undefined): Promise<Buffer | undefined> {
  if (file) return readFile(file);
  return base64 ? Buffer.from(base64, 'base64') : undefined;
}
