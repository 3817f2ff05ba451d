// How the manager runs: its servers, its certificates, its Lease and its connection.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { dnsLabel, objectName } from '../schema/fields.ts';
import {
  bindAddress,
  count,
  duration,
  labelKey,
  MINUTE,
  port,
  positiveDuration,
  SECOND,
  selector,
  textOr,
} from './fields.ts';

const CustomLabel = z.strictObject({
  name: z.string().regex(/^[a-zA-Z]\w*$/, 'must be a letter followed by letters, digits or "_"'),
  sourceKind: z.enum(['ClusterQueue', 'LocalQueue', 'Cohort', 'Workload']).default('ClusterQueue'),
  sourceLabelKey: labelKey.optional(),
  sourceAnnotationKey: labelKey.optional(),
  trackedValues: z.array(z.string()).max(16).default([]),
});

const Metrics = z.strictObject({
  bindAddress: textOr(':8443', bindAddress),
  enableClusterQueueResources: z.boolean().default(false),
  localQueueMetrics: z
    .strictObject({ enable: z.boolean().default(false), localQueueSelector: selector.default({}) })
    .prefault({ enable: true }),
  customLabels: z.array(CustomLabel).max(20).default([]),
});

const Tls = z.strictObject({
  minVersion: z.enum(['VersionTLS12', 'VersionTLS13']).default('VersionTLS12'),
  cipherSuites: z.array(z.string().regex(/^TLS_[A-Z0-9_]+$/, 'must be the IANA name of a cipher suite')).default([]),
  /** IANA numbers of groups, such as 29 for X25519. */
  curvePreferences: z.array(z.int().min(1).max(65_535)).default([]),
});

const LeaderElection = z.strictObject({
  leaderElect: z.boolean().default(true),
  resourceName: textOr('c1f6bfd2.kueue.x-k8s.io', objectName),
  resourceNamespace: dnsLabel.or(z.literal('')).optional(),
  resourceLock: z.literal(['leases', ''], 'must be leases').default('leases'),
  leaseDuration: positiveDuration(15 * SECOND),
  renewDeadline: positiveDuration(10 * SECOND),
  retryPeriod: positiveDuration(2 * SECOND),
});

/** Kueue takes this one duration as a number of nanoseconds. */
const nanoseconds = z
  .number()
  .min(0)
  .transform((value) => value / 1e6);

export const processSettings = {
  namespace: dnsLabel.optional(),
  pprofBindAddress: textOr('0', bindAddress),
  health: z
    .strictObject({
      healthProbeBindAddress: textOr(':8081', bindAddress),
      livenessEndpointName: textOr('healthz'),
      readinessEndpointName: textOr('readyz'),
    })
    .prefault({}),
  webhook: z
    .strictObject({
      host: z.string().optional(),
      port: port.default(9443),
      certDir: textOr(join(tmpdir(), 'k8s-webhook-server', 'serving-certs')),
    })
    .prefault({}),
  visibilityServer: z
    .strictObject({
      bindAddress: z.union([z.ipv4(), z.ipv6()], 'must be an IP address').default('0.0.0.0'),
      bindPort: port.default(8082),
    })
    .prefault({}),
  metrics: Metrics.prefault({}),
  tls: Tls.prefault({}),
  internalCertManagement: z
    .strictObject({
      enable: z.boolean().default(true),
      webhookServiceName: dnsLabel.regex(/^\D/, 'must begin with a letter').default('kueue-webhook-service'),
      webhookSecretName: objectName.default('kueue-webhook-server-cert'),
    })
    .prefault({}),
  leaderElection: LeaderElection.prefault({}),
  controller: z
    .strictObject({
      groupKindConcurrency: z.record(z.string(), count).default({}),
      cacheSyncTimeout: z.union([duration, nanoseconds], 'must be a duration such as 2m').default(2 * MINUTE),
    })
    .prefault({}),
  clientConnection: z
    .strictObject({
      /** A negative rate means no limit. */
      qps: z.number().default(1000),
      burst: count.default(1000),
    })
    .prefault({}),
};
