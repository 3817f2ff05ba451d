import type { IncomingHttpHeaders } from 'node:http';
import { isIPv4 } from 'node:net';
import { HttpError } from '@sluice/kube';

export const SECURITY_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

export const isLoopback = (host: string): boolean =>
  ['localhost', '::1', '[::1]'].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith('127.'));

/** Without a token, nothing else keeps a foreign site from reading the cluster through its visitor's browser. */
export function refuseForeignSites({ host = '', origin }: IncomingHttpHeaders): void {
  const own = URL.parse(`http://${host}`);
  if (!own || !isLoopback(own.hostname)) throw new HttpError(403, 'The Host header must name this machine.');
  if (origin !== undefined && origin !== own.origin)
    throw new HttpError(403, 'Other sites may not read the dashboard.');
}
