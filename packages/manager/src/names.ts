import type { Configuration } from '@sluice/api';

export interface InstalledNames {
  /** What all the names begin with: `kueue`, or a Helm release's full name. */
  readonly prefix: string;
  readonly serviceAccount: string;
  readonly mutatingWebhooks: string;
  readonly validatingWebhooks: string;
}

/** The names of the installed objects. As in Kueue, that of the webhook Service gives away the others. */
export function namesOf({ internalCertManagement }: Configuration): InstalledNames {
  const prefix = /^(.+)-webhook-service$/.exec(internalCertManagement.webhookServiceName)?.[1] ?? 'kueue';
  return {
    prefix,
    serviceAccount: `${prefix}-controller-manager`,
    mutatingWebhooks: `${prefix}-mutating-webhook-configuration`,
    validatingWebhooks: `${prefix}-validating-webhook-configuration`,
  };
}
