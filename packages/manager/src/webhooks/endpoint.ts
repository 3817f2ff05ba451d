import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { InputError, type Configuration } from '@sluice/api';
import { createAuthority, issueCertificate, messageOf, type KeyPair } from '@sluice/kube';

/** How the API server reaches the webhooks, and what it trusts there. */
export interface Endpoint {
  readonly certificate: KeyPair;
  clientConfig(path: string): object;
}

/** On this machine, under an authority that lasts as long as the process. */
export async function localEndpoint({ webhook }: Configuration): Promise<Endpoint> {
  const host = !webhook.host || webhook.host === '0.0.0.0' || webhook.host === '::' ? '127.0.0.1' : webhook.host;
  const authority = await createAuthority();
  const caBundle = Buffer.from(authority.cert).toString('base64');
  const origin = `https://${isIPv6(host) ? `[${host}]` : host}:${webhook.port}`;
  return {
    certificate: await issueCertificate(authority, { hosts: [host, 'localhost'] }),
    clientConfig: (path) => ({ url: origin + path, caBundle }),
  };
}

/** Behind the installed Service, with the certificate that is mounted in `webhook.certDir`. */
export async function serviceEndpoint({
  webhook,
  namespace,
  internalCertManagement,
}: Configuration): Promise<Endpoint> {
  const read = (file: string): Promise<string> =>
    readFile(join(webhook.certDir, file), 'utf8').catch((error: unknown) => {
      throw new InputError(`webhook.certDir: ${messageOf(error)}. Outside a cluster, use "sluice run --local".`);
    });
  const [cert, key, authority] = [await read('tls.crt'), await read('tls.key'), await read('ca.crt')];
  const caBundle = Buffer.from(authority).toString('base64');
  return {
    certificate: { cert, key },
    clientConfig: (path) => ({
      service: { namespace, name: internalCertManagement.webhookServiceName, path },
      caBundle,
    }),
  };
}
