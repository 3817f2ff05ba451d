import type { ConfigurationInput } from '@sluice/api';

/**
 * Settings whose values are easy to find and replace. The chart's parts are derived with them, and the chart's own
 * objects are rendered with them for `sluice manifests`. Each side then puts in the real values.
 */
export const PLACEHOLDERS = {
  namespace: 'placeholder-namespace',
  internalCertManagement: {
    webhookServiceName: 'placeholder-prefix-webhook-service',
    webhookSecretName: 'placeholder-secret',
  },
  leaderElection: { resourceName: 'placeholder-lease-name', resourceNamespace: 'placeholder-lease-home' },
  webhook: { port: 61_001 },
  visibilityServer: { bindPort: 61_002 },
  metrics: { bindAddress: ':61003' },
  health: {
    healthProbeBindAddress: ':61004',
    livenessEndpointName: 'placeholder-liveness',
    readinessEndpointName: 'placeholder-readiness',
  },
} as const satisfies ConfigurationInput;
