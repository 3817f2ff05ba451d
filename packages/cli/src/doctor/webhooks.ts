import { X509Certificate } from 'node:crypto';

import { firstFew, type KubeObject } from '@sluice/api';

import { formatSpan } from '../terminal/age.ts';
import { error, type Finding, warning } from './finding.ts';

export interface WebhookConfiguration extends KubeObject {
  webhooks?: {
    name: string;
    clientConfig: { caBundle?: string; service?: { namespace: string; name: string } };
  }[];
}

/** Both Sluice and cert-manager renew well before this. */
const RENEWAL_OVERDUE_MS = 14 * 86_400_000;

/** Whether a configuration is Sluice's or Kueue's. Its name varies, but that of the webhook for Workloads does not. */
export const isOurs = ({ webhooks = [] }: WebhookConfiguration): boolean =>
  webhooks.some(({ name }) => name === 'mworkload.kb.io');

/** `probeFailure` is what the API server said to a dry run that it had to pass to the webhooks. */
export function* checkWebhooks(
  configurations: readonly WebhookConfiguration[],
  probeFailure: string | undefined,
): Iterable<Finding> {
  const names = configurations.map(({ metadata }) => metadata.name);
  if (names.length === 0)
    yield error(
      'No webhooks are configured, so jobs start without waiting for quota.',
      'Install Sluice again, with its chart or with "sluice manifests".',
    );
  if (names.length > 1)
    yield error(
      `Several installations have webhooks: ${firstFew(names)}.`,
      'Delete the webhook configurations of the one that no longer runs.',
    );
  if (probeFailure === undefined) return;
  yield error(
    `The API server cannot call the webhooks, so it refuses queued jobs: ${probeFailure}`,
    /x509|tls:/.test(probeFailure)
      ? "The caBundle does not match the manager's certificate. Restart the manager, and keep GitOps tools from reverting caBundle."
      : 'Check that a manager Pod is ready, and that no firewall or NetworkPolicy blocks its webhook port from the control plane.',
  );
}

/** In a bundle of authorities the latest expiry counts, since an old one stays beside its successor. */
export function* checkCertificate(
  what: string,
  pem: string,
  role: 'authorities' | 'chain',
  now: number,
): Iterable<Finding> {
  const fix =
    'The manager renews it unless internalCertManagement is off: read its log. Otherwise look at cert-manager, or at whatever issues it.';
  const expiries = (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).flatMap(expiryOf);
  const left = (role === 'chain' ? Math.min(...expiries) : Math.max(...expiries)) - now;
  if (expiries.length === 0) yield error(`${what} holds no certificate.`, fix);
  else if (left <= 0) yield error(`${what} expired ${formatSpan(-left)} ago.`, fix);
  else if (left < RENEWAL_OVERDUE_MS) yield warning(`${what} expires in ${formatSpan(left)}.`, fix);
}

function expiryOf(pem: string): number[] {
  try {
    return [new X509Certificate(pem).validToDate.getTime()];
  } catch {
    return [];
  }
}
