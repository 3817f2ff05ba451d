import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { defaultConfiguration, gates, gatesNeededBy, InputError, Keys, parseConfiguration } from '../index.ts';

const sample = readFileSync(new URL('../../test/configuration.yaml', import.meta.url), 'utf8');

function read(fields, { version = 'v1beta2', ...options } = {}) {
  const file = { apiVersion: `config.kueue.x-k8s.io/${version}`, kind: 'Configuration', ...fields };
  return parseConfiguration(JSON.stringify(file), 'c.yaml', options);
}

test('an empty Configuration has the defaults', () => {
  expect(read({})).toEqual(defaultConfiguration());
  expect(read({})).toMatchObject({
    namespace: 'kueue-system',
    health: { healthProbeBindAddress: ':8081', livenessEndpointName: 'healthz', readinessEndpointName: 'readyz' },
    webhook: { port: 9443 },
    visibilityServer: { bindAddress: '0.0.0.0', bindPort: 8082 },
    metrics: { bindAddress: ':8443', enableClusterQueueResources: false, localQueueMetrics: { enable: true } },
    internalCertManagement: { enable: true, webhookSecretName: 'kueue-webhook-server-cert' },
    leaderElection: { leaderElect: true, leaseDuration: 15_000, renewDeadline: 10_000, retryPeriod: 2000 },
    clientConnection: { qps: 1000, burst: 1000 },
    integrations: { frameworks: ['batch/job'] },
    waitForPodsReady: {
      timeout: 1_800_000,
      recoveryTimeout: 1_800_000,
      blockAdmission: false,
      requeuingStrategy: { timestamp: 'Eviction', backoffBaseSeconds: 60, backoffMaxSeconds: 3600 },
    },
    resources: { quotaCheckStrategy: 'BlockUndeclared' },
    multiKueue: { gcInterval: 60_000, workerLostTimeout: 900_000, incrementalDispatcherConfig: { stepSize: 3 } },
  });
  expect([read({}).fairSharing, read({}).admissionFairSharing]).toEqual([undefined, undefined]);
});

test.each([
  [{ waitForPodsReady: { timeout: '1m' } }, { waitForPodsReady: { recoveryTimeout: 60_000 } }],
  [
    { waitForPodsReady: { timeout: '0s', recoveryTimeout: '0s' } },
    { waitForPodsReady: { timeout: 1_800_000, recoveryTimeout: 0 } },
  ],
  [
    { metrics: { bindAddress: '', localQueueMetrics: {} } },
    { metrics: { bindAddress: ':8443', localQueueMetrics: { enable: false } } },
  ],
  [{ integrations: { frameworks: [] }, resources: null }, { integrations: { frameworks: ['batch/job'] } }],
  [{ admissionFairSharing: { usageHalfLifeTime: '1h' } }, { admissionFairSharing: { usageSamplingInterval: 300_000 } }],
  [{ admissionFairSharing: {} }, { admissionFairSharing: { usageHalfLifeTime: 7 * 86_400_000 } }],
  [{ controller: { cacheSyncTimeout: 5e9 } }, { controller: { cacheSyncTimeout: 5000 } }],
  [
    {
      multiKueue: {
        dispatcherName: Keys.multiKueueDispatcherIncremental,
        incrementalDispatcherConfig: { stepSize: 1 },
      },
    },
    { multiKueue: { incrementalDispatcherConfig: { stepSize: 1 } } },
  ],
])('%j is completed', (fields, want) => {
  expect(read(fields)).toMatchObject(want);
});

test("the namespace is the Pod's unless the file names one, and other defaults follow it", () => {
  expect(read({ namespace: 'named' }, { namespace: 'own' }).namespace).toBe('named');
  expect(read({}, { namespace: 'own' })).toMatchObject({
    leaderElection: { resourceNamespace: 'own' },
    managedJobsNamespaceSelector: { matchExpressions: [{ operator: 'NotIn', values: ['kube-system', 'own'] }] },
  });
});

test('a file saved with a byte order mark, CRLF and empty documents reads the same', () => {
  const clean = parseConfiguration(sample, 'c.yaml');
  expect(clean).toMatchObject({ waitForPodsReady: { timeout: 600_000 }, featureGates: { PriorityBoost: true } });
  expect(parseConfiguration(`\uFEFF---\n---\n${sample}---\n`.replaceAll('\n', '\r\n'), 'c.yaml')).toEqual(clean);
});

const transformations = (...list) => ({ resources: { transformations: list } });
const mappings = (...list) => ({ resources: { deviceClassMappings: list } });
const mapping = (name, ...sources) => ({ name, deviceClassNames: ['gpu.example.com'], sources });
const source = (name) => ({ name, driver: 'example.com', deviceSelector: { cel: { expression: 'true' } } });
const customLabels = (...list) => ({ metrics: { customLabels: list } });
const fromWorkload = (name) => ({ name, sourceKind: 'Workload', trackedValues: ['a'] });

test.each([
  ['waitForPodReady: unknown field', { waitForPodReady: null }],
  ['webhook.prot: unknown field', { webhook: { prot: 1 } }],
  ['waitForPodsReady.enable: unknown field', { waitForPodsReady: { enable: true } }],
  ['apiVersion: must be', { apiVersion: 'v1' }],
  ['kind: must be Configuration', { kind: 'ConfigMap' }],
  ['webhook.port: must be a port', { webhook: { port: 65_536 } }],
  ['metrics.bindAddress: must be an address', { metrics: { bindAddress: '8080' } }],
  ['visibilityServer.bindAddress: must be an IP', { visibilityServer: { bindAddress: 'localhost' } }],
  ['internalCertManagement.webhookServiceName:', { internalCertManagement: { webhookServiceName: '1a' } }],
  ['tls.minVersion:', { tls: { minVersion: 'VersionTLS11' } }],
  ['tls.cipherSuites: cannot', { tls: { minVersion: 'VersionTLS13', cipherSuites: ['TLS_AES_128_GCM_SHA256'] } }],
  ['leaderElection.renewDeadline: must be shorter', { leaderElection: { leaseDuration: '5s' } }],
  ['leaderElection.retryPeriod: must be shorter', { leaderElection: { retryPeriod: '10s' } }],
  ['multiKueue.workerLostTimeout: must not be negative', { multiKueue: { workerLostTimeout: '-1s' } }],
  ['multiKueue.incrementalDispatcherConfig: needs', { multiKueue: { incrementalDispatcherConfig: {} } }],
  ['multiKueue.origin:', { multiKueue: { origin: 'not a value' } }],
  ['waitForPodsReady.timeout: must be a duration', { waitForPodsReady: { timeout: 300 } }],
  ['waitForPodsReady.timeout: must be a duration', { waitForPodsReady: { timeout: '1d' } }],
  ['waitForPodsReady.unscheduledTimeout: needs the gate', { waitForPodsReady: { unscheduledTimeout: '1m' } }],
  [
    'waitForPodsReady.unscheduledTimeout: must not be longer',
    { featureGates: { WaitForPodsReadyUnscheduledTimeout: true }, waitForPodsReady: { unscheduledTimeout: '31m' } },
  ],
  [
    'featureGates.WaitForPodsReadyUnscheduledTimeout: cannot be on',
    { featureGates: { WaitForPodsReadyUnscheduledTimeout: true, DisableWaitForPodsReady: true } },
  ],
  [
    'waitForPodsReady.requeuingStrategy.backoffLimitCount: must not',
    { waitForPodsReady: { requeuingStrategy: { backoffLimitCount: -1 } } },
  ],
  ['managedJobsNamespaceSelector: must not select the namespace kube-system', { managedJobsNamespaceSelector: {} }],
  [
    'managedJobsNamespaceSelector: must not select the namespace own',
    { namespace: 'own', managedJobsNamespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'own' } } },
  ],
  [
    'metrics.localQueueMetrics.localQueueSelector.matchLabels[a b]:',
    { metrics: { localQueueMetrics: { localQueueSelector: { matchLabels: { 'a b': 'c' } } } } },
  ],
  ['metrics.customLabels[1].name: "a" is already', customLabels({ name: 'a' }, { name: 'a' })],
  [
    'metrics.customLabels[0]: cannot have both',
    customLabels({ name: 'a', sourceLabelKey: 'a', sourceAnnotationKey: 'a' }),
  ],
  ['metrics.customLabels[0].trackedValues: must list', customLabels({ name: 'a', sourceKind: 'Workload' })],
  ['metrics.customLabels: at most 2', customLabels(...['a', 'b', 'c'].map(fromWorkload))],
  ['integrations.frameworks[1]: "pod" is already', { integrations: { frameworks: ['pod', 'pod'] } }],
  ['integrations.externalFrameworks[0]: must have the form', { integrations: { externalFrameworks: ['Foo'] } }],
  ['fairSharing.preemptionStrategies: must be set', { fairSharing: {} }],
  [
    'fairSharing.preemptionStrategies: must list',
    { fairSharing: { preemptionStrategies: ['LessThanInitialShare', 'LessThanOrEqualToFinalShare'] } },
  ],
  ['admissionFairSharing.resourceWeights.cpu: must not', { admissionFairSharing: { resourceWeights: { cpu: -1 } } }],
  [
    'resources.quotaCheckStrategy: cannot',
    { resources: { quotaCheckStrategy: 'IgnoreUndeclared', excludeResourcePrefixes: ['a'] } },
  ],
  ['resources.transformations[1].input: "a" is already', transformations({ input: 'a' }, { input: 'a' })],
  ['resources.transformations[0].input: cannot be "pods"', transformations({ input: 'pods' })],
  ['resources.transformations[0].outputs[pods]: cannot', transformations({ input: 'a', outputs: { pods: 1 } })],
  ['resources.deviceClassMappings[0].name: cannot be "pods"', mappings(mapping('pods'))],
  [
    'resources.deviceClassMappings[1].deviceClassNames[0]: is already mapped to a',
    mappings(mapping('a'), mapping('b')),
  ],
  ['resources.deviceClassMappings[0].sources[0]: must have exactly one', mappings(mapping('a', {}))],
  [
    'resources.deviceClassMappings[0].sources: a capacity source needs',
    mappings(mapping('a', { capacity: source('memory') })),
  ],
  ['featureGates.NoSuchGate: unknown feature gate', { featureGates: { NoSuchGate: true } }],
  ['featureGates.multikueue: unknown feature gate; did you mean MultiKueue?', { featureGates: { multikueue: true } }],
  [
    'featureGates.TASBalancedPlacement: cannot be on while TopologyAwareScheduling is off',
    { featureGates: { TopologyAwareScheduling: false, TASBalancedPlacement: true } },
  ],
])('refuses with %s', (want, fields) => {
  expect(() => read(fields)).toThrow(`c.yaml: ${want}`);
});

test.each(
  [
    ['', 'must hold one Configuration, but holds 0 documents'],
    [`${sample}---\n${sample}`, 'must hold one Configuration, but holds 2 documents'],
    ['- a', 'must hold a mapping'],
    ['#'.repeat(2 ** 20 + 1), 'the file is larger than 1 MiB'],
  ].map(([text, want]) => ({ text, want })),
)('a file is refused with: $want', ({ text, want }) => {
  expect(() => parseConfiguration(text, 'c.yaml')).toThrow(InputError);
  expect(() => parseConfiguration(text, 'c.yaml')).toThrow(`c.yaml: ${want}`);
});

test('two mappings may share a device class if they charge different counters', () => {
  const fields = mappings(mapping('a', { counter: source('memory') }), mapping('b', { counter: source('cores') }));
  expect(read(fields).resources.deviceClassMappings).toEqual(fields.resources.deviceClassMappings);
});

describe('feature gates', () => {
  const all = Object.entries(gates).map(([name, gate]) => ({ name, ...gate }));

  test('every default is accepted', () => {
    const featureGates = Object.fromEntries(all.map((gate) => [gate.name, gate.default]));
    expect(read({ featureGates }).featureGates).toEqual(featureGates);
  });

  test('the other value is accepted or refused as the table says', () => {
    const basesOf = ({ name }) => Object.fromEntries(gatesNeededBy(name).map((base) => [base, true]));
    const flip = (gate) =>
      read({ featureGates: { ...basesOf(gate), [gate.name]: !gate.default } }).featureGates[gate.name];
    const { refused, accepted } = Object.groupBy(all, (gate) =>
      gate.otherValue === 'refused' ? 'refused' : 'accepted',
    );
    for (const gate of refused) expect(messageOf(() => flip(gate))).toContain(`${gate.name}: Sluice does not`);
    for (const gate of accepted) expect(flip(gate)).toBe(!gate.default);
  });

  test('a gate goes off with the one that it refines, and may be listed as off with it', () => {
    const { featureGates } = read({ featureGates: { TopologyAwareScheduling: false, TASProfileMixed: false } });
    expect(Object.keys(featureGates).filter((name) => name.startsWith('TAS') && featureGates[name])).toEqual([]);
  });

  test('the flag sets gates', () => {
    const { featureGates } = read({}, { featureGates: 'PriorityBoost=true, MultiKueue=False,' });
    expect(featureGates).toMatchObject({ PriorityBoost: true, MultiKueue: false });
  });

  test.each([
    [{}, 'PriorityBoost', '--feature-gates: "PriorityBoost" must have the form'],
    [{}, 'Nothing=true', '--feature-gates: featureGates.Nothing: unknown'],
    [{ featureGates: {} }, 'PriorityBoost=true', 'c.yaml: featureGates: cannot be set together with --feature-gates'],
  ])('with %j the flag %s is refused', (fields, featureGates, want) => {
    expect(() => read(fields, { featureGates })).toThrow(want);
  });
});

function messageOf(run) {
  try {
    return run();
  } catch (error) {
    return error.message;
  }
}

describe('v1beta1', () => {
  const readOld = (fields) => read(fields, { version: 'v1beta1' });

  test('what is enabled keeps the defaults of v1beta1', () => {
    expect(readOld({ waitForPodsReady: { enable: true }, fairSharing: { enable: true } })).toMatchObject({
      waitForPodsReady: { timeout: 300_000, blockAdmission: true },
      fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] },
      featureGates: { DisableWaitForPodsReady: false },
    });
  });

  test('what is not enabled stays off, and what v1beta2 lacks is dropped', () => {
    const fields = { fairSharing: { enable: false }, queueVisibility: {}, integrations: { podOptions: {} } };
    expect(readOld(fields)).toEqual(defaultConfiguration({ featureGates: { DisableWaitForPodsReady: true } }));
  });

  test('an unknown field is still refused', () => {
    expect(() => readOld({ waitForPodsReady: { enabled: true } })).toThrow('waitForPodsReady.enabled: unknown field');
  });
});
