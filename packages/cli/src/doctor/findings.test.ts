import { createAuthority } from '@sluice/kube';
import { expect, test } from 'vitest';

import { checkDefinitions, checkManagers, DEFINITION_NAMES } from './installation.ts';
import { checkDynamicQuotas } from './dynamic-quotas.ts';
import { checkTerminatingNamespace } from './namespaces.ts';
import { checkCertificate, checkWebhooks } from './webhooks.ts';
import { checkWorkloads } from './workloads.ts';

const now = Date.now();
const ago = (minutes) => new Date(now - minutes * 60_000).toISOString();
const described = (findings) => [...findings].map(({ severity, problem }) => `${severity}: ${problem}`);
const matching = (patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

const definition = (name, { served = 'v1beta2', stored = 'v1beta2' } = {}) => ({
  metadata: { name },
  spec: { versions: [{ name: served, served: true }] },
  status: { conditions: [{ type: 'Established', status: 'True' }], storedVersions: [stored] },
});

test.each([
  ['all are there', [definition('admissionchecks.kueue.x-k8s.io')], []],
  ['one is missing', [], [/^error: CRDs are missing: admissionchecks/]],
  [
    'one is old',
    [definition('admissionchecks.kueue.x-k8s.io', { served: 'v1beta1', stored: 'v1beta1' })],
    [/^error: .*serve v1beta2/, /^warning: .*older version/],
  ],
])('CRDs: %s', (_, varied, want) => {
  const others = DEFINITION_NAMES.filter((name) => !name.startsWith('admissionchecks')).map((name) => definition(name));
  expect(described(checkDefinitions([...others, ...varied]))).toEqual(matching(want));
});

const lease = (namespace, minutes) => ({
  metadata: { namespace, name: 'l' },
  spec: { holderIdentity: 'pod', renewTime: ago(minutes) },
});
const deployment = (namespace, replicas, readyReplicas) => ({
  metadata: { namespace, name: 'm' },
  spec: { replicas },
  status: { readyReplicas },
});

test.each([
  [
    'one leads, beside one that was scaled down',
    [deployment('a', 2, 2), deployment('b', 0, 0)],
    [lease('a', 0), lease('b', 99)],
    [],
  ],
  ['two lead', [], [lease('a', 0), lease('b', 0)], [/^error: 2 managers lead/]],
  [
    'two are deployed',
    [deployment('a', 1, 1), deployment('b', 1, 1)],
    [lease('a', 0)],
    [/^error: 2 managers are deployed: a\/m, b\/m/],
  ],
  [
    'it is down',
    [deployment('a', 1, 0)],
    [lease('a', 30)],
    [/^error: .*no ready Pod/, /^error: No manager leads.* 30m ago/],
  ],
  ['there is no Lease', [], [], [/^warning: No manager holds/]],
])('managers: %s', (_, deployments, leases, want) => {
  expect(described(checkManagers(deployments, leases, now))).toEqual(matching(want));
});

test('a webhook that fails for its certificate gets another fix than one that does not answer', () => {
  const fixFor = (failure) => [...checkWebhooks([{ metadata: { name: 'ours' } }], failure)].map(({ fix }) => fix);
  expect([fixFor(undefined), fixFor('x509: unknown authority'), fixFor('connection refused')]).toEqual([
    [],
    matching([/caBundle/]),
    matching([/firewall/]),
  ]);
});

const [soon, late] = [(await createAuthority({ days: 5 })).cert, (await createAuthority({ days: 300 })).cert];

test.each([
  ['an old authority beside its successor', soon + late, 'authorities', 0, []],
  ['a chain with one that expires', soon + late, 'chain', 0, [/^warning: It expires in [45]d/]],
  ['one that has expired', soon, 'authorities', 20, [/^error: It expired 1[45]d ago/]],
  [
    'something else',
    '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----',
    'chain',
    0,
    [/^error: It holds no certificate/],
  ],
])('certificates: %s', (_, pem, role, daysLater, want) => {
  expect(described(checkCertificate('It', pem, role, now + daysLater * 86_400_000))).toEqual(matching(want));
});

test('stuck Workloads are grouped by problem, and those that only wait are not reported', async () => {
  const condition = (type, status, minutes, reason = '') => ({
    type,
    status,
    reason,
    message: 'Too large',
    lastTransitionTime: ago(minutes),
  });
  const workload = (name, conditions, admissionChecks?) => ({
    metadata: { namespace: 'n', name, creationTimestamp: ago(99) },
    status: { conditions, admissionChecks },
  });
  const held = condition('QuotaReserved', 'True', 90);
  const items = [
    workload('waits', [condition('QuotaReserved', 'False', 90, 'WaitingForQuota')]),
    workload('a', [condition('QuotaReserved', 'False', 1, 'ExceedsMaxQuota')]),
    workload('b', [condition('QuotaReserved', 'False', 1, 'ExceedsMaxQuota')]),
    workload('stopping', [held, condition('Evicted', 'True', 1)]),
    workload('stuck', [held, condition('Evicted', 'True', 20)]),
    workload('done', [held, condition('Evicted', 'True', 20), condition('Finished', 'True', 19)]),
    workload('checked', [held], [{ name: 'nodes', state: 'Pending' }]),
    workload('unseen', []),
  ];
  expect(described(await checkWorkloads([{ items }], now))).toEqual(
    matching([
      /^error: 2 Workloads \(n\/a, n\/b\) cannot start: Too large/,
      /^error: .*n\/stuck.*holding quota/,
      /^warning: .*n\/checked.*nodes/,
      /^warning: .*n\/unseen/,
    ]),
  );
});

test('dependencies that are lost, circular or long missing are found, and a plain wait is not', async () => {
  const waiting = (reason, minutes) => ({
    metadata: {
      namespace: 'n',
      name: `${reason}-${minutes}`,
      creationTimestamp: new Date(now - minutes * 60_000).toISOString(),
      annotations: { 'sluice.dev/after': 'job/a' },
    },
    status: { conditions: [{ type: 'QuotaReserved', status: 'False', reason, message: reason }] },
  });
  const lasting = ['DependencyFailed', 'DependencyUnknown', 'DependencyCycle'];
  const items = [
    ...lasting.map((reason) => waiting(reason, 1)),
    ...[1, 61].map((age) => waiting('WaitingForDependency', age)),
  ];
  expect(described(await checkWorkloads([{ items }], now))).toEqual(
    matching([
      ...lasting.map((reason) => new RegExp(`^error: .*${reason}`)),
      /^warning: 1 Workload .*-61.* job\/a to be created/,
    ]),
  );
});

const shortage = { level: 'rack', sliceSize: 1, needed: 8, fit: 4, hostsLeader: true };
const obstacles = [{ kind: 'unplaceable', flavor: 'f', failure: { flavor: 'f', podSets: ['main'], shortage } }];
const tooWide = {
  reason: 'TopologyPlacementFailed',
  neverFits: true,
  verdict: { kind: 'doesNotFit', fitFailure: { podSets: ['main'], obstacles } },
};
const uncovered = {
  reason: 'NoMatchingFlavor',
  neverFits: true,
  verdict: { kind: 'doesNotFit', fitFailure: { podSets: ['main'], obstacles: [{ kind: 'uncovered', resource: 'x' }] } },
};
const cordoned = { ...tooWide, neverFits: false, message: '2 nodes are cordoned' };
const trial = (cause, hasConfiguration = false) => ({
  causes: new Map(cause ? [['n/it', cause]] : []),
  hasConfiguration,
});

test.each([
  ['past runtime.max', 'ExceedsMaxRuntime', undefined, [/^error: .*n\/it.* cannot start: Stored/]],
  ['past the limit of the search', 'ExceedsSearchLimit', trial(), [/^warning: .*n\/it/]],
  ['too large for a rack, by its status', 'TopologyPlacementFailed', undefined, [/^error: .*n\/it.*Stored/]],
  [
    'too large for a rack, and waiting for quota',
    'WaitingForQuota',
    trial(tooWide),
    [/^error: .*n\/it.*room for 4 of 8/],
  ],
  ['too large for the racks of one flavor only', 'TopologyPlacementFailed', trial(), []],
  [
    'short of nodes that are cordoned',
    'TopologyPlacementFailed',
    trial(cordoned),
    [/^warning: .*2 nodes are cordoned/],
  ],
  ['in want of a resource', 'WaitingForQuota', trial(uncovered, true), [/^error: .*no quota for x/]],
  ['in want of a resource that the Configuration may exclude', 'WaitingForQuota', trial(uncovered), []],
])('a job that is %s', async (_, reason, found, want) => {
  const conditions = [{ type: 'QuotaReserved', status: 'False', reason, message: 'Stored' }];
  const items = [{ metadata: { namespace: 'n', name: 'it' }, status: { conditions } }];
  expect(described(await checkWorkloads([{ items }], now, found))).toEqual(matching(want));
});

test.each([
  ['has gone', undefined, 'kueue.x-k8s.io', [/ClusterQueue q keeps .* o, which has gone/]],
  ['covers another tree', { kind: 'Cohort', name: 'other' }, 'kueue.x-k8s.io', [/no longer covers it/]],
  ['covers a Cohort above', { kind: 'Cohort', name: 'root' }, 'kueue.x-k8s.io', []],
  ['covers the queue', { kind: 'ClusterQueue', name: 'q' }, 'kueue.x-k8s.io', []],
  ['is of another kind', undefined, 'example.com', []],
])('quotas whose orchestrator %s', (_, subtreeRootQuotaRef, apiGroup, want) => {
  const status = { effectiveQuotas: { orchestratorRef: { apiGroup, kind: 'DynamicQuotaOrchestrator', name: 'o' } } };
  const members = [
    { kind: 'ClusterQueue', metadata: { name: 'q' }, spec: { cohortName: 'team' }, status },
    { kind: 'Cohort', metadata: { name: 'team' }, spec: { parentName: 'root' } },
  ];
  const orchestrator = { metadata: { name: 'o' }, spec: { capacityDistribution: { subtreeRootQuotaRef } } };
  expect(described(checkDynamicQuotas(members, subtreeRootQuotaRef ? [orchestrator] : []))).toEqual(matching(want));
});

test('a namespace that our finalizers keep is named, and one that others keep is not', () => {
  const kept = (name, finalizer) => ({ metadata: { name, finalizers: [finalizer] } });
  const contents = {
    Workload: [kept('w', 'kueue.x-k8s.io/resource-in-use')],
    Pod: [kept('ours', 'kueue.x-k8s.io/managed'), kept('theirs', 'example.com/x')],
  };
  const namespace = { metadata: { name: 'team', deletionTimestamp: ago(30) } };
  expect(described(checkTerminatingNamespace(namespace, contents, now))).toEqual(
    matching([/Namespace team .* 30m.*resource-in-use keeps 1 Workload \(w\)/, /managed keeps 1 Pod \(ours\)/]),
  );
  expect(described(checkTerminatingNamespace(namespace, { Pod: contents.Pod.slice(1) }, now))).toEqual([]);
});
