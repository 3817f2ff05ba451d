import { isIPv6 } from 'node:net';
import { Certificate, selfIssued } from '../certificates/certificate.ts';
import { certificateInFiles } from '../certificates/files.ts';
import { CertificateRotator } from '../certificates/rotator.ts';
import type { Runtime } from '../runtime.ts';

/** Where Kueue's chart mounts the certificates that cert-manager makes for the other two servers. */
const MOUNTED = { metrics: '/etc/kueue/metrics/certs', visibility: '/visibility' };

/** How the API server reaches the manager, and what it trusts there. */
export interface Endpoint {
  /** That of the webhook server. */
  readonly certificate: Certificate;
  certificateOf(server: keyof typeof MOUNTED): Promise<Certificate>;
  /** Set where it is for the manager to install its webhooks. */
  readonly clientConfig?: (path: string) => object;
}

/** On this machine, under an authority that lasts as long as the process. */
export async function localEndpoint({ configuration: { webhook } }: Runtime): Promise<Endpoint> {
  const host = !webhook.host || webhook.host === '0.0.0.0' || webhook.host === '::' ? '127.0.0.1' : webhook.host;
  const certificate = new Certificate(await selfIssued([host, 'localhost']));
  const caBundle = Buffer.from(certificate.current.authorities).toString('base64');
  const origin = `https://${isIPv6(host) ? `[${host}]` : host}:${webhook.port}`;
  return {
    certificate,
    certificateOf: async () => certificate,
    clientConfig: (path) => ({ url: origin + path, caBundle }),
  };
}

/** Behind the installed Service, with the built-in authority's certificate or those that are mounted. */
export async function serviceEndpoint(runtime: Runtime): Promise<Endpoint> {
  const { webhook, internalCertManagement } = runtime.configuration;
  const isBuiltIn = internalCertManagement.enable;
  const certificate = await (isBuiltIn
    ? new CertificateRotator(runtime).start()
    : certificateInFiles(webhook.certDir, runtime));
  return {
    certificate,
    certificateOf: async (server) => (isBuiltIn ? certificate : certificateInFiles(MOUNTED[server], runtime)),
  };
}
