// How the manager runs: its servers, its certificates, its Lease and its connection.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { dnsLabel, objectName } from '../schema/fields.ts';
import {
  MINUTE,
  SECOND,
  bindAddress,
  count,
  duration,
  labelKey,
  port,
  positiveDuration,
  section,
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

/** Kueue takes this one duration as a number of nanoseconds. */
const nanoseconds = z
  .number()
  .min(0)
  .transform((value) => value / 1e6);

export const processSettings = {
  namespace: dnsLabel.optional(),
  pprofBindAddress: textOr('0', bindAddress),
  health: section({
    healthProbeBindAddress: textOr(':8081', bindAddress),
    livenessEndpointName: textOr('healthz'),
    readinessEndpointName: textOr('readyz'),
  }),
  webhook: section({
    host: z.string().optional(),
    port: port.default(9443),
    certDir: textOr(join(tmpdir(), 'k8s-webhook-server', 'serving-certs')),
  }),
  visibilityServer: section({
    bindAddress: z.union([z.ipv4(), z.ipv6()], 'must be an IP address').default('0.0.0.0'),
    bindPort: port.default(8082),
  }),
  metrics: section({
    bindAddress: textOr(':8443', bindAddress),
    enableClusterQueueResources: z.boolean().default(false),
    localQueueMetrics: z
      .strictObject({ enable: z.boolean().default(false), localQueueSelector: selector.default({}) })
      .prefault({ enable: true }),
    customLabels: z.array(CustomLabel).max(20).default([]),
  }),
  tls: section({
    minVersion: z.enum(['VersionTLS12', 'VersionTLS13']).default('VersionTLS12'),
    cipherSuites: z.array(z.string().regex(/^TLS_[A-Z0-9_]+$/, 'must be the IANA name of a cipher suite')).default([]),
    /** IANA numbers of groups, such as 29 for X25519. */
    curvePreferences: z.array(z.int().min(1).max(65_535)).default([]),
  }),
  internalCertManagement: section({
    enable: z.boolean().default(true),
    webhookServiceName: dnsLabel.regex(/^\D/, 'must begin with a letter').default('kueue-webhook-service'),
    webhookSecretName: objectName.default('kueue-webhook-server-cert'),
  }),
  leaderElection: section({
    leaderElect: z.boolean().default(true),
    resourceName: textOr('c1f6bfd2.kueue.x-k8s.io', objectName),
    resourceNamespace: dnsLabel.or(z.literal('')).optional(),
    resourceLock: z.literal(['leases', ''], 'must be leases').default('leases'),
    leaseDuration: positiveDuration(15 * SECOND),
    renewDeadline: positiveDuration(10 * SECOND),
    retryPeriod: positiveDuration(2 * SECOND),
  }),
  controller: section({
    groupKindConcurrency: z.record(z.string(), count).default({}),
    cacheSyncTimeout: z.union([duration, nanoseconds], 'must be a duration such as 2m').default(2 * MINUTE),
  }),
  clientConnection: section({
    /** A negative rate means no limit. */
    qps: z.number().default(1000),
    burst: count.default(1000),
  }),
};
