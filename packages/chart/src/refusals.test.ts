// The chart checks a Configuration in templates, and the manager in TypeScript. Both must come to the same.
import { readFileSync } from 'node:fs';

import { parseConfiguration } from '@sluice/api';
import { expect, test } from 'vitest';

import { renderText } from './helm.ts';

const textOf = (fields) =>
  JSON.stringify({ apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration', ...fields });
const withText = (controllerManagerConfigYaml) => ({ managerConfig: { controllerManagerConfigYaml } });
const withSettings = (settings, others = {}) => ({ managerConfig: { settings }, ...others });
const withGates = (...featureGates) => ({ controllerManager: { featureGates } });
const withManager = (manager) => ({ controllerManager: { manager } });
const withBudget = (budget) => ({ controllerManager: { podDisruptionBudget: { enabled: true, ...budget } } });
const unelected = (controllerManager) =>
  withSettings({ leaderElection: { leaderElect: false } }, { controllerManager });

// Each row has several faults, since every run of Helm takes a while.
test.each([
  {
    fields: {
      kind: 'ConfigMap',
      waitForPodReady: {},
      webhook: { prot: 1, port: 65_536 },
      waitForPodsReady: { timeout: '1d', recoveryTimeout: 300, unscheduledTimeout: 'soon', enable: true },
      metrics: { bindAddress: '8080', customLabels: [{ sourceLabelKey: 'a b' }] },
      manageJobsWithoutQueueName: false,
      clientConnection: { burst: 1.5 },
    },
    paths: [
      'waitForPodReady',
      'webhook.prot',
      'webhook.port',
      'waitForPodsReady.timeout',
      'waitForPodsReady.recoveryTimeout',
      'waitForPodsReady.unscheduledTimeout',
      'waitForPodsReady.enable',
      'metrics.bindAddress',
      'metrics.customLabels[0].name',
      'metrics.customLabels[0].sourceLabelKey',
      'clientConnection.burst',
    ],
  },
  {
    fields: {
      tls: { minVersion: 'VersionTLS11' },
      visibilityServer: { bindAddress: 'localhost' },
      multiKueue: { workerLostTimeout: '-1s' },
      fairSharing: { preemptionStrategies: ['LessThanInitialShare', 'LessThanOrEqualToFinalShare'] },
      admissionFairSharing: { resourceWeights: { cpu: -1 } },
      resources: { transformations: [{ input: 'a', outputs: { b: 'lots' } }] },
    },
    paths: [
      'tls.minVersion',
      'visibilityServer.bindAddress',
      'multiKueue.workerLostTimeout',
      'fairSharing.preemptionStrategies',
      'admissionFairSharing.resourceWeights.cpu',
      'resources.transformations[0].outputs.b',
    ],
  },
  {
    fields: {
      featureGates: {
        NoSuchGate: true,
        SchedulerLibraryIntegration: true,
        TopologyAwareScheduling: false,
        TASBalancedPlacement: true,
      },
      managedJobsNamespaceSelector: {},
      leaderElection: { leaseDuration: '1m', renewDeadline: '59s1000ms', retryPeriod: '1.5m' },
      tls: { minVersion: 'VersionTLS13', cipherSuites: ['TLS_AES_128_GCM_SHA256'] },
      integrations: { frameworks: ['pod', 'pod'] },
      multiKueue: { incrementalDispatcherConfig: { stepSize: 1 } },
      metrics: { customLabels: [{ name: 'a', sourceKind: 'Workload', sourceLabelKey: 'a', sourceAnnotationKey: 'a' }] },
      resources: {
        quotaCheckStrategy: 'IgnoreUndeclared',
        excludeResourcePrefixes: ['a'],
        transformations: [{ input: 'pods' }],
      },
    },
    paths: [
      'featureGates.NoSuchGate',
      'featureGates.SchedulerLibraryIntegration',
      'featureGates.TASBalancedPlacement',
      'managedJobsNamespaceSelector',
      'leaderElection.renewDeadline',
      'leaderElection.retryPeriod',
      'tls.cipherSuites',
      'integrations.frameworks[1]',
      'multiKueue.incrementalDispatcherConfig',
      'metrics.customLabels[0]',
      'metrics.customLabels[0].trackedValues',
      'resources.quotaCheckStrategy',
      'resources.transformations[0].input',
    ],
  },
  { fields: { waitForPodsReady: { unscheduledTimeout: '1m' } }, paths: ['waitForPodsReady.unscheduledTimeout'] },
  {
    fields: {
      featureGates: { WaitForPodsReadyUnscheduledTimeout: true, DisableWaitForPodsReady: true },
      waitForPodsReady: { unscheduledTimeout: '31m' },
    },
    paths: ['featureGates.WaitForPodsReadyUnscheduledTimeout', 'waitForPodsReady.unscheduledTimeout'],
  },
])('the chart and the manager both refuse $paths.0 and others', ({ fields, paths }) => {
  const pathsOf = (check) => {
    try {
      check();
      return [];
    } catch ({ message }) {
      return paths.filter((path) => message.includes(`${path}: `));
    }
  };
  expect(pathsOf(() => renderText(withText(textOf(fields))))).toEqual(paths);
  expect(pathsOf(() => parseConfiguration(textOf({ ...fields, kind: 'Configuration' }), 'c.yaml'))).toEqual(paths);
});

const sample = readFileSync(new URL('../../api/test/configuration.yaml', import.meta.url), 'utf8');

test.each([
  ['many settings', sample],
  ['a byte order mark and CRLF', `\uFEFF${sample}`.replaceAll('\n', '\r\n')],
  [
    'empty and null settings',
    textOf({
      metrics: { bindAddress: '' },
      resources: null,
      leaderElection: { leaseDuration: '0s', resourceNamespace: '' },
      waitForPodsReady: { timeout: '1h0.5m', requeuingStrategy: { backoffLimitCount: null } },
      controller: { cacheSyncTimeout: 5e9 },
      featureGates: { TopologyAwareScheduling: false, TASProfileMixed: false, AdmissionGatedBy: true },
    }),
  ],
  [
    'v1beta1',
    textOf({
      apiVersion: 'config.kueue.x-k8s.io/v1beta1',
      queueVisibility: {},
      waitForPodsReady: { enable: true },
      fairSharing: { enable: true },
      integrations: { frameworks: ['pod'], podOptions: {} },
    }),
  ],
])('both take a Configuration with %s', (_, text) => {
  const { namespace } = parseConfiguration(text, 'c.yaml');
  expect(renderText(withText(text), { namespace })).toContain('kind: Deployment');
});

test.each([
  [withSettings({ integration: {} }), 'integration: unknown field'],
  [withSettings({ integrations: { frameworks: ['sparkoperator.k8s.io/sparkapplication'] } }), 'needs the feature gate'],
  [withSettings({ health: { healthProbeBindAddress: '127.0.0.1:8081' } }), 'the kubelet can probe'],
  [withSettings({ metrics: { bindAddress: '0' } }, { enablePrometheus: true }), 'Prometheus can scrape'],
  [
    withSettings({ webhook: { port: 10_250 } }, { webhookService: { ports: [{ port: 443, targetPort: 9443 }] } }),
    'targetPort',
  ],
  [withText('kind: Configuration\nintegrations: {}\nintegrations: {}'), 'integrations: is written twice'],
  [withGates({ name: 'SchedulerLibraryIntegration', enabled: 'true' }), 'does not support turning this gate on'],
  [withGates({ name: 'MultiKueue', enable: true }), "'enable' not allowed"],
  [withGates({ name: 'MultiKueue', enabled: true }, { name: 'MultiKueue', enabled: false }), 'both on and off'],
  [unelected({ replicas: 2 }), 'controllerManager.replicas: must be 1'],
  [unelected({ strategy: { type: 'RollingUpdate' } }), 'controllerManager.strategy'],
  [withManager({ image: { tag: 1.1 } }), 'Put it in quotes'],
  [withManager({ image: { digest: 'abc' } }), 'digest'],
  [withManager({ resources: { limit: { memory: '2Gi' } } }), "'limit' not allowed"],
  [withManager({ resources: { limits: { memory: '200Mi' } } }), 'must be at least 256Mi'],
  [
    withManager({ resources: { limits: { memory: '2Gi' }, requests: { memory: '3Gi' } } }),
    'must not be above the limit',
  ],
  [withBudget({ maxUnavailable: '0%' }), 'maxUnavailable: must be above 0'],
  [withBudget({ maxUnavailable: 1, minAvailable: 2 }), 'and not both'],
  [{ dashboard: { ingress: { enabled: true } } }, 'needs dashboard.enabled'],
  [{ dashboard: { enabled: true, ingress: { enabled: true } } }, 'dashboard.ingress.host'],
  [{ populator: { enabled: true, config: { localQueue: 'main' } } }, 'populator.config.localQueue: unknown field'],
])('%j is refused by name', (values, message) => {
  expect(() => renderText(values)).toThrow(message);
});
