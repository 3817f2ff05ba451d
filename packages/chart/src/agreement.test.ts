// The chart adds up parts, and `sluice manifests` asks the manager. Both must come to the same.
import { gates, parseConfiguration } from '@sluice/api';
import { BUNDLED, loadAdapters, manifests, partsByEntry, toYaml } from '@sluice/cli/install';
import { expect, test } from 'vitest';

import { render } from './helm.ts';

const all = Object.keys(BUNDLED);
const featureGates = { SparkApplicationIntegration: true };
// One of the other gates rules that one out.
const canBeOn = (name) => gates[name].otherValue === 'works' && name !== 'DisableWaitForPodsReady';
const sorted = (items) => items?.toSorted((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
const OF_A_RELEASE = /^(helm\.sh\/|app\.kubernetes\.io\/|control-plane$|sluice\.dev\/configuration-digest)/;

/** By kind and name, without what only Helm adds, and with lists that have no order sorted. */
function essence(objects) {
  const entries = objects
    .filter(({ kind }) => !['Namespace', 'ConfigMap', 'CustomResourceDefinition'].includes(kind))
    .map((object) => [`${object.kind} ${object.metadata.name}`, object]);
  return JSON.parse(JSON.stringify(Object.fromEntries(entries)), (key, value) => {
    if (OF_A_RELEASE.test(key) || (key === 'port' && value === 443)) return undefined;
    if (key === 'rules' || key === 'webhooks') return sorted(value);
    if (typeof value !== 'object' || Array.isArray(value)) return value;
    return Object.keys(value).length > 0 ? Object.fromEntries(sorted(Object.entries(value))) : undefined;
  });
}

async function wishesOf(settings, namespace = 'kueue-system') {
  const text = toYaml({ apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration', ...settings });
  const configuration = parseConfiguration(text, 'test', { namespace });
  return { text, configuration, adapters: await loadAdapters(configuration, 'test') };
}

test.each([
  { name: 'no settings', settings: {} },
  { name: 'every integration', settings: { integrations: { frameworks: all }, featureGates } },
  ...[0, 1, 2].map((first) => ({
    name: `every third integration, from number ${first}`,
    settings: { integrations: { frameworks: all.filter((_, index) => index % 3 === first) }, featureGates },
  })),
  {
    name: 'all jobs of chosen namespaces',
    settings: {
      integrations: { frameworks: all },
      featureGates,
      manageJobsWithoutQueueName: true,
      managedJobsNamespaceSelector: { matchLabels: { queued: 'yes' } },
    },
  },
  {
    name: 'other gates',
    settings: {
      featureGates: {
        TopologyAwareScheduling: false,
        MultiKueue: false,
        VisibilityOnDemand: false,
        FailureRecoveryPolicy: true,
      },
    },
  },
  {
    // If this fails, rights.ts rests on a setting that SETTINGS in the command's install/parts.ts lacks.
    name: 'every optional setting',
    settings: {
      integrations: { frameworks: all },
      featureGates: Object.fromEntries(
        Object.keys(gates)
          .filter(canBeOn)
          .map((name) => [name, true]),
      ),
      objectRetentionPolicies: { workloads: { afterFinished: '1h', afterDeactivatedByKueue: '0s' } },
      resources: { deviceClassMappings: [{ name: 'gpu', deviceClassNames: ['gpu.example.com'] }] },
      fairSharing: { preemptionStrategies: ['LessThanInitialShare'] },
      admissionFairSharing: { usageHalfLifeTime: '1h' },
      metrics: { enableClusterQueueResources: true },
    },
  },
  { name: 'no leader election', settings: { leaderElection: { leaderElect: false } } },
  {
    name: 'a long name that has "visibility" in it',
    release: { release: 'visibility-of-all-our-gpu-queues', namespace: 'queues' },
    settings: {
      internalCertManagement: {
        webhookServiceName: 'visibility-of-all-our-gpu-queues-kueue-webhook-service',
        webhookSecretName: 'ours',
      },
      featureGates: { VisibilityOnDemand: false },
    },
  },
  {
    name: 'other names and ports',
    release: { release: 'gpu', namespace: 'queues' },
    settings: {
      internalCertManagement: { webhookServiceName: 'gpu-kueue-webhook-service', webhookSecretName: 'ours' },
      leaderElection: { resourceName: 'lock', resourceNamespace: 'locks' },
      webhook: { port: 10_250 },
      visibilityServer: { bindPort: 10_251 },
      metrics: { bindAddress: '0.0.0.0:10252' },
      health: { healthProbeBindAddress: ':10253', readinessEndpointName: '/ready' },
    },
  },
])('with $name', async ({ settings, release }) => {
  const wishes = await wishesOf(settings, release?.namespace);
  const rendered = render({ managerConfig: { controllerManagerConfigYaml: wishes.text } }, release);
  expect(essence(rendered)).toEqual(essence(manifests(wishes)));
});

test.each([[['batch/job', '@example/widget']], [['batch/job']]])(
  'an adapter in the values is like a bundled one, with the list %j',
  async (frameworks) => {
    const wishes = await wishesOf({});
    const [job] = wishes.adapters;
    const widget = { ...job, name: 'widget', kind: { ...job.kind, apiVersion: 'example.com/v1', kind: 'Widget' } };
    const rendered = render({
      managerConfig: { settings: { integrations: { frameworks } } },
      adapters: partsByEntry({ integrations: { frameworks: ['@example/widget'] } }, [widget]),
    });
    expect(JSON.stringify(rendered)).toContain('mwidget.kb.io');
    const { data } = rendered.find(({ kind }) => kind === 'ConfigMap');
    expect(parseConfiguration(data['controller_manager_config.yaml'], '').integrations.frameworks).toEqual([
      'batch/job',
      '@example/widget',
    ]);
    expect(essence(rendered)).toEqual(essence(manifests({ ...wishes, adapters: [job, widget] })));
  },
);
