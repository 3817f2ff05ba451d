import { execFileSync } from 'node:child_process';

import { parseConfiguration } from '@sluice/api';
import { expect, test } from 'vitest';

import { CHART, render, renderText } from './helm.ts';

const everything = {
  enableCertManager: true,
  enablePrometheus: true,
  enableVisibilityAPF: true,
  controllerManager: {
    replicas: 3,
    podDisruptionBudget: { enabled: true, minAvailable: 2 },
    featureGates: [
      { name: 'PartialAdmission', enabled: false },
      { name: 'PriorityBoost', enabled: true },
    ],
    nodeSelector: { pool: 'system' },
    manager: { logLevel: 4, image: { repository: 'example/sluice', tag: '1.2.3' } },
  },
  metrics: {
    prometheusServiceAccount: 'scraper',
    serviceMonitor: { labels: { release: 'stack' } },
    prometheusRule: { enabled: true, labels: { release: 'stack' } },
  },
};
const [plain, full] = [render(), render(everything)];
const find = (objects, kind, name = '') =>
  objects.find((object) => object.kind === kind && object.metadata.name.endsWith(name));
const containerOf = (objects) => find(objects, 'Deployment').spec.template.spec.containers[0];
const withSettings = (settings) => ({ managerConfig: { settings } });
const withMemory = (memory) => ({ controllerManager: { manager: { resources: { limits: { memory } } } } });

test('helm lint passes', () => {
  expect(execFileSync('helm', ['lint', '--strict', CHART], { encoding: 'utf8' })).toContain('0 chart(s) failed');
});

test('it renders the same bytes every time, and nothing that the manager writes', () => {
  const text = renderText();
  expect(renderText()).toBe(text);
  expect(text.match(/.*(caBundle|placeholder).*/g)).toBeNull();
  expect(find(plain, 'Secret')).not.toHaveProperty('data');
  expect(find(plain, 'MutatingWebhookConfiguration', 'default-queue-webhook-configuration')).not.toHaveProperty(
    'webhooks',
  );
});

test.each([
  { release: 'kueue', values: {}, name: 'kueue-controller-manager', app: 'kueue' },
  { release: 'gpu', values: {}, name: 'gpu-kueue-controller-manager', app: 'kueue' },
  { release: 'gpu', values: { nameOverride: 'q' }, name: 'gpu-q-controller-manager', app: 'q' },
  { release: 'gpu', values: { fullnameOverride: 'x' }, name: 'x-controller-manager', app: 'kueue' },
])("the Deployment $name has Kueue's name and selector", ({ release, values, name, app }) => {
  const { metadata, spec } = find(render(values, { release }), 'Deployment');
  expect(metadata.name).toBe(name);
  expect(spec.selector.matchLabels).toEqual({
    'app.kubernetes.io/name': app,
    'app.kubernetes.io/instance': release,
    'control-plane': 'controller-manager',
  });
});

test("the manager's Pod takes an affinity, a strategy, the host's network and a DNS policy", () => {
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } };
  const [pod, strategy] = [{ affinity, hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' }, { type: 'Recreate' }];
  const { spec } = find(render({ controllerManager: { ...pod, strategy } }), 'Deployment');
  expect(spec).toMatchObject({ strategy, template: { spec: pod } });
});

test('the CRDs outlive the release', () => {
  const crds = plain.filter(({ kind }) => kind === 'CustomResourceDefinition');
  expect(crds.map(({ metadata }) => metadata.name)).toContain('workloads.kueue.x-k8s.io');
  for (const { metadata } of crds) expect(metadata.annotations['helm.sh/resource-policy']).toBe('keep');
});

test('the alpha CRDs come only with enableAlphaAPIs', () => {
  const alphaIn = (objects) =>
    objects
      .filter(({ spec }) => spec?.group === 'kueue.x-k8s.io' && spec.versions[0].name === 'v1alpha1')
      .map(({ spec }) => spec.names.kind);
  expect(alphaIn(plain)).toEqual([]);
  expect(alphaIn(render({ enableAlphaAPIs: true }))).toEqual([
    'CapacityProvider',
    'DynamicQuotaOrchestrator',
    'PreemptionConfig',
  ]);
});

test('the values reach the Deployment', () => {
  const { spec } = find(full, 'Deployment');
  expect([spec.replicas, spec.template.spec.nodeSelector]).toEqual([3, { pool: 'system' }]);
  expect(find(full, 'PodDisruptionBudget').spec.minAvailable).toBe(2);
  expect(containerOf(full).image).toBe('example/sluice:1.2.3');
  expect(containerOf(full).args.slice(2)).toEqual([
    '--zap-log-level=4',
    '--feature-gates=PartialAdmission=false,PriorityBoost=true',
  ]);
});

test.each([
  ['256Mi', 128],
  ['512Mi', 384],
  ['1.5Gi', 1152],
  ['2G', 1430],
  [4294967296, 3072],
])('a memory limit of %s gives a heap of %d MiB', (memory, heap) => {
  expect(containerOf(render(withMemory(memory))).env).toEqual([
    { name: 'NODE_OPTIONS', value: `--max-old-space-size=${heap}` },
  ]);
});

test.each([
  [
    { limits: { memory: '512Mi', cpu: '250m' } },
    { limits: { memory: '512Mi', cpu: '250m' }, requests: { memory: '512Mi', cpu: '250m' } },
  ],
  [{ limits: { memory: '4Gi' } }, { limits: { memory: '4Gi', cpu: '2' }, requests: { memory: '1Gi', cpu: '500m' } }],
  [{ requests: { memory: '4Gi', cpu: 4 } }, { limits: { memory: '4Gi', cpu: 4 }, requests: { memory: '4Gi', cpu: 4 } }],
])('with the resources %j, no request is above its limit', (resources, want) => {
  expect(containerOf(render({ controllerManager: { manager: { resources } } })).resources).toEqual(want);
});

const digest = `sha256:${'0'.repeat(64)}`;
test.each([
  [{ tag: 20_270_102 }, 'sluice:20270102'],
  [{ tag: 0 }, 'sluice:0'],
  [{ tag: '1.10' }, 'sluice:1.10'],
  [{ digest }, `sluice@${digest}`],
  [{ tag: 'v1', digest }, `sluice:v1@${digest}`],
])('the image %j is %s in every Pod', (image, want) => {
  const objects = render({
    controllerManager: { manager: { image } },
    dashboard: { enabled: true },
    populator: { enabled: true },
  });
  expect(objects.flatMap(({ spec }) => spec?.template?.spec.containers[0].image ?? [])).toEqual([want, want, want]);
});

test.each([
  [1, {}, { maxUnavailable: 1 }],
  [2, {}, { minAvailable: 1 }],
  [3, { minAvailable: '66%' }, { minAvailable: '66%' }],
  [3, { minAvailable: '67%' }, { maxUnavailable: 1 }],
  [3, { maxUnavailable: 2 }, { maxUnavailable: 2 }],
])('with %d replicas, the disruption budget %j lets a drain go on', (replicas, budget, want) => {
  const objects = render({ controllerManager: { replicas, podDisruptionBudget: { enabled: true, ...budget } } });
  const { selector: _, ...spec } = find(objects, 'PodDisruptionBudget').spec;
  expect(spec).toEqual({ ...want, unhealthyPodEvictionPolicy: 'AlwaysAllow' });
});

test('settings override the text, even with false, 0, an empty list or null', () => {
  const text = `apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
manageJobsWithoutQueueName: true
clientConnection: { qps: 7, burst: 7 }
resources: { excludeResourcePrefixes: [a] }
admissionFairSharing: { usageHalfLifeTime: 1h }`;
  const settings = {
    manageJobsWithoutQueueName: false,
    clientConnection: { burst: 0 },
    resources: { excludeResourcePrefixes: [] },
    admissionFairSharing: null,
  };
  const { data } = find(render({ managerConfig: { controllerManagerConfigYaml: text, settings } }), 'ConfigMap');
  const { admissionFairSharing, ...others } = parseConfiguration(data['controller_manager_config.yaml'], 'ConfigMap');
  expect(admissionFairSharing).toBeUndefined();
  expect(others).toMatchObject({
    manageJobsWithoutQueueName: false,
    clientConnection: { qps: 7, burst: 0 },
    resources: { excludeResourcePrefixes: [] },
  });
});

test('Prometheus can select the ServiceMonitor and the alerts, and may read the metrics', () => {
  for (const kind of ['ServiceMonitor', 'PrometheusRule'])
    expect(find(full, kind).metadata.labels.release).toBe('stack');
  expect(JSON.stringify(find(full, 'PrometheusRule').spec)).toMatch(/SluiceHasNoLeader.*{{ \$labels\.cluster_queue }}/);
  const { roleRef, subjects } = find(full, 'ClusterRoleBinding', 'prometheus-metrics-reader');
  expect(find(full, 'ClusterRole', roleRef.name).rules).toMatchObject([{ nonResourceURLs: ['/metrics'] }]);
  expect(subjects).toEqual([{ kind: 'ServiceAccount', name: 'scraper', namespace: 'monitoring' }]);
  expect(find(plain, 'PrometheusRule')).toBeUndefined();
});

test('with cert-manager, every server has a certificate and is known by its name', () => {
  const text = find(full, 'ConfigMap').data['controller_manager_config.yaml'];
  expect(parseConfiguration(text, 'ConfigMap').internalCertManagement.enable).toBe(false);
  expect(find(full, 'Secret')).toBeUndefined();
  const made = full.filter(({ kind }) => kind === 'Certificate').map(({ spec }) => spec.secretName);
  const mounted = find(full, 'Deployment').spec.template.spec.volumes.flatMap(({ secret }) => secret?.secretName ?? []);
  expect(made).toEqual(expect.arrayContaining(mounted));
  expect(mounted).toHaveLength(3);
  expect(find(full, 'ValidatingWebhookConfiguration').metadata.annotations).toEqual({
    'cert-manager.io/inject-ca-from': 'kueue-system/kueue-serving-cert',
  });
  const serverName = `${find(full, 'Service', 'metrics-service').metadata.name}.kueue-system.svc`;
  expect(find(full, 'Certificate', 'metrics-cert').spec.dnsNames).toContain(serverName);
  expect(find(full, 'ServiceMonitor').spec.endpoints[0].tlsConfig).toEqual({
    serverName,
    ca: { secret: { name: 'kueue-metrics-server-cert', key: 'ca.crt' } },
  });
});

test.each([
  [{ enableKueueViz: true }, 'enableKueueViz'],
  [{ enableMutatingAdmissionPolicy: true }, 'enableMutatingAdmissionPolicy'],
  [{ controllerManager: { replica: 2 } }, "'replica' not allowed"],
  [{ controllerManager: { manager: { image: { repository: 'mirror/kueue/kueue' } } } }, "is Kueue's image"],
  [{ managerConfig: { controllerManagerConfigYaml: 'a: [' } }, 'managerConfig.controllerManagerConfigYaml'],
  [withSettings({ integrations: { frameworks: ['batch/jobs'] } }), 'frameworks[0]: "batch/jobs" is not one of'],
  [withSettings({ namespace: 'other' }), "namespace must be the release's"],
  [withSettings({ internalCertManagement: { enable: false } }), 'internalCertManagement.enable must be true'],
  [withMemory('lots'), 'resources.limits.memory: lots'],
])('%j is refused by name', (values, message) => {
  expect(() => renderText(values)).toThrow(message);
});
