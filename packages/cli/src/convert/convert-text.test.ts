import { kinds, parseConfiguration, parseDocuments } from '@sluice/api';
import { expect, test } from 'vitest';

import { convertText } from './convert-text.ts';

const converted = (text) => convertText(text, 'f.yaml').text;
const old = (kind, rest) => `apiVersion: kueue.x-k8s.io/v1beta1\nkind: ${kind}\nmetadata: {name: a}\n${rest}`;
const current = (kind, rest) => old(kind, rest).replace('v1beta1', 'v1beta2');

const QUEUE = old(
  'ClusterQueue',
  `spec:
  # Who lends to us.
  cohort: "research" # Since March.
  admissionChecks:
  - budget # Finance asked for this.

  flavorFungibility:
    whenCanBorrow: Borrow
    whenCanPreempt: TryNextFlavor
  namespaceSelector:
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - {name: 'on', resources: [{name: cpu, nominalQuota: 1e3}]}
`,
);
const NEW_QUEUE = QUEUE.replace('v1beta1', 'v1beta2')
  .replace('cohort:', 'cohortName:')
  .replace(': Borrow', ': MayStopSearch')
  .replace(
    /admissionChecks:\n.*/,
    'admissionChecksStrategy:\n    # Finance asked for this.\n    admissionChecks:\n    - name: budget',
  );

test('a ClusterQueue keeps its comments, order and spelling', () => {
  expect(converted(QUEUE)).toBe(NEW_QUEUE);
  expect(kinds.ClusterQueue.schema.parse(parseDocuments(NEW_QUEUE, '')[0]).spec.cohortName).toBe('research');
});

test('other documents, empty ones and line ends stay to the byte, and a second run changes nothing', () => {
  const around = (text) =>
    `# Title\n---\nkind:   Other\nmode: 0644\n--- # Ours\n${text}---\n---\n`.replaceAll('\n', '\r\n');
  expect(converted(around(QUEUE))).toBe(around(NEW_QUEUE));
  expect(converted(around(NEW_QUEUE))).toBe(around(NEW_QUEUE));
});

test.each([
  ['ResourceFlavor', 'spec: {nodeLabels: {a: b}}\n', 'spec: {nodeLabels: {a: b}}\n'],
  ['ClusterQueue', 'spec:\n  cohort: ""\n  admissionChecks: []\n  stopPolicy: Hold\n', 'spec:\n  stopPolicy: Hold\n'],
  [
    'AdmissionCheck',
    'spec:\n  retryDelayMinutes: 5 # Why\n  controllerName: x\n',
    'spec:\n  # Why\n  controllerName: x\n',
  ],
  ['LocalQueue', 'status:\n  flavors: []\n  flavorUsage: [{name: f}]\n', 'status:\n  flavorsUsage: [{name: f}]\n'],
  [
    'MultiKueueCluster',
    'spec:\n  kubeConfig:\n    location: w # A Secret\n',
    'spec:\n  clusterSource:\n    kubeConfig:\n      location: w # A Secret\n',
  ],
  [
    'Workload',
    'spec:\n  priorityClassName: "1"\n  priorityClassSource: scheduling.k8s.io/priorityclass\n',
    'spec:\n  priorityClassRef:\n    group: scheduling.k8s.io\n    kind: PriorityClass\n    name: "1"\n',
  ],
])('%s: %j', (kind, before, after) => {
  expect(converted(old(kind, before))).toBe(current(kind, after));
});

test("a Workload's topology domains become a slice", () => {
  const domains = '[{values: [b1, r1], count: 2}, {values: [b1, r2], count: 3}]';
  const status = `status: {accumulatedPastExexcutionTimeSeconds: 9, admission: {podSetAssignments: [{topologyAssignment: {levels: [b, r], domains: ${domains}}}]}}`;
  const [workload] = parseDocuments(converted(old('Workload', status)), '');
  expect(workload.status.accumulatedPastExecutionTimeSeconds).toBe(9);
  expect(workload.status.admission.podSetAssignments[0].topologyAssignment.slices).toEqual([
    {
      domainCount: 2,
      valuesPerLevel: [{ individual: { roots: ['b1', 'b1'] } }, { individual: { roots: ['r1', 'r2'] } }],
      podCounts: { individual: [2, 3] },
    },
  ]);
});

test('a List in JSON stays JSON', () => {
  const list = (apiVersion, spec) =>
    `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [{ apiVersion, kind: 'ClusterQueue', spec, status: null }] }, null, 4)}\n`;
  expect(converted(list('kueue.x-k8s.io/v1beta1', { cohort: 'c' }))).toBe(
    list('kueue.x-k8s.io/v1beta2', { cohortName: 'c' }),
  );
});

const CONFIGURATION = 'apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n';

test.each([
  '',
  'waitForPodsReady:\n  enable: true\n',
  'waitForPodsReady:\n  enable: false\n  timeout: 1m\nfeatureGates:\n  PriorityBoost: true\n',
  'fairSharing:\n  enable: true\nqueueVisibility: {}\n',
  'fairSharing:\n  enable: false\nintegrations:\n  frameworks: [pod]\n  podOptions: {}\n',
])('a Configuration means the same afterwards: %j', (settings) => {
  const text = converted(CONFIGURATION + settings);
  expect(text).toContain('v1beta2');
  expect(parseConfiguration(text, 'new')).toEqual(parseConfiguration(CONFIGURATION + settings, 'old'));
});

test('a Configuration in a ConfigMap is converted in its place, with a note on the gate', () => {
  const inMap = (text) => `kind: ConfigMap\ndata:\n  config.yaml: |\n${text.replaceAll(/^(?=.)/gm, '    ')}`;
  expect(convertText(inMap(`${CONFIGURATION}# Ours\nnamespace: q\n`), 'f.yaml')).toEqual({
    text: inMap(
      `${CONFIGURATION.replace('v1beta1', 'v1beta2')}# Ours\nnamespace: q\nfeatureGates:\n  DisableWaitForPodsReady: true\n`,
    ),
    notes: [expect.stringMatching(/^f\.yaml: .*DisableWaitForPodsReady was added/)],
  });
});

test.each([
  [`a: 1\n---\n${old('Cohort', 'spec: [')}`, /^f\.yaml:6:\d+: invalid YAML/],
  [old('ClusterQueue', 'spec: {admissionChecks: budget}'), /^f\.yaml: ClusterQueue a: spec\.admissionChecks: .*array/],
  [old('ClusterQueue', 'spec: {cohort: a, cohortName: b}'), /spec\.cohort: cannot be set together with cohortName/],
  [old('clusterqueue', 'spec: {cohort: a}'), /clusterqueue a: kind: must be one of .*ClusterQueue/],
  [old('Workload', 'spec: {priorityClassName: high}'), /Workload a: spec\.priorityClassSource/],
  [old('ClusterQueue', 'spec: &s {cohort: a}\nother: *s'), /an alias shares a field/],
])('refuses %j', (text, message) => {
  expect(() => converted(text)).toThrow(message);
});
