import { kinds, timestamp } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { cohort, queue } from '../../../test/manifests.ts';
import { Orchestration } from './orchestration.ts';
import { apportion } from './shares.ts';

const apiVersion = 'kueue.x-k8s.io/v1alpha1';
const cq = (name, quotas, cohortName = 'root') => queue(name, quotas, { cohortName })[0];

function provider(name, reported, { orchestrated = Object.keys(reported), status = 'True', generation = 1 } = {}) {
  const synchronized = { type: 'CapacitySynchronized', status, reason: 'Read', message: '', observedGeneration: 1 };
  return {
    apiVersion,
    kind: 'CapacityProvider',
    metadata: { name, generation },
    spec: {
      controllerName: 'example.com/cloud',
      orchestratedFlavors: orchestrated.map((flavor) => ({ name: flavor })),
    },
    status: {
      conditions: [{ ...synchronized, lastTransitionTime: timestamp(0) }],
      capacity: { flavors: Object.entries(reported).map(([flavor, resources]) => ({ name: flavor, resources })) },
    },
  };
}

function orchestrator(name, root, multipliers = { p: 1 }) {
  const providers = Object.entries(multipliers).map(([of, by]) => ({ name: of, effectiveCapacityMultiplier: by }));
  const [kind, rootName] = root?.split(' ') ?? [];
  const capacityDistribution = root && { subtreeRootQuotaRef: { kind, name: rootName } };
  const spec = { capacityDiscovery: { providers }, capacityDistribution };
  return { apiVersion, kind: 'DynamicQuotaOrchestrator', metadata: { name }, spec };
}

/** The objects by name once all is written. Each is younger, and has a larger UID, than the one before. */
function settled(...manifests) {
  const objects = new Map(
    manifests.map((manifest, index) => {
      const metadata = { uid: `uid-${index}`, creationTimestamp: timestamp(index * 1000), ...manifest.metadata };
      return [metadata.name, kinds[manifest.kind].schema.parse({ ...manifest, metadata })];
    }),
  );
  const all = (...names) => [...objects.values()].filter(({ kind }) => names.includes(kind));
  const effects = () => {
    const [orchestrators, members] = [all('DynamicQuotaOrchestrator'), all('ClusterQueue', 'Cohort')];
    const orchestration = new Orchestration(orchestrators, all('CapacityProvider'), members);
    return [
      ...members.map((member) => orchestration.reconcileQuotas(member)),
      ...orchestrators.map((each) => orchestration.reconcileStatus(each, (member) => member, 0)),
    ].flatMap(({ effects }) => effects);
  };
  for (let round = 0; round < 2; round++) for (const { next } of effects()) objects.set(next.metadata.name, next);
  expect(effects()).toEqual([]);
  return Object.fromEntries(objects);
}

const quotasOf = ({ status }) =>
  status?.effectiveQuotas?.resourceGroups.flatMap(({ flavors }) => flavors.flatMap(({ resources }) => resources));
const nominal = (member) =>
  quotasOf(member)
    ?.map(({ nominalQuota }) => String(nominalQuota))
    .join(' ');
const reasons = ({ status }) => status.conditions.map(({ reason }) => reason).join(' ');

test.each([
  ['in proportion', { cpu: 60 }, '0.8', { cpu: 10 }, { cpu: 20 }, ['16', '32']],
  ['CPU in thousandths, with ties to the smaller UID', { cpu: '1001m' }, 1, { cpu: 1 }, { cpu: 1 }, ['501m', '500m']],
  ['others in whole units, rounded down', { gpu: 10 }, '0.59', { gpu: 1 }, { gpu: 2 }, ['2', '3']],
  ['bytes', { memory: '3Ti' }, 1, { memory: '1Gi' }, { memory: '2Gi' }, ['1Ti', '2Ti']],
  ['nothing for weights that are all zero', { cpu: 8 }, 1, { cpu: 0 }, { cpu: 0 }, ['0', '0']],
  ['nothing of what is not reported', { cpu: 8 }, 1, { cpu: 1, gpu: 4 }, { cpu: 1 }, ['4 0', '4']],
])('capacity is divided: %s', (_, reported, multiplier, first, second, expected) => {
  const { a, b, o } = settled(
    cohort('root'),
    cq('a', { f: first }),
    cq('b', { f: second }),
    provider('p', { f: reported }),
    orchestrator('o', 'Cohort root', { p: multiplier }),
  );
  expect([nominal(a), nominal(b), reasons(o)]).toEqual([...expected, 'Computed QuotasDistributed']);
});

test('providers add up, and flavors that they do not speak for keep their quotas', () => {
  const { a, o } = settled(
    cq('a', { f: { cpu: 1 }, other: { cpu: 7 }, silent: { cpu: 7 } }),
    provider('p', { f: { cpu: 2, memory: '2Gi' }, other: { cpu: 99 } }, { orchestrated: ['f', 'silent'] }),
    provider('q', { f: { cpu: 3 } }),
    orchestrator('o', 'ClusterQueue a', { p: 1, q: '500m' }),
  );
  expect(nominal(a)).toBe('3500m 7 0');
  expect(o.status.effectiveCapacity.flavors).toEqual([
    { name: 'f', resources: { cpu: '3500m', memory: '2Gi' } },
    { name: 'silent', resources: {} },
  ]);
});

test("limits are copied, but a ClusterQueue's lendingLimit shrinks with its quota", () => {
  const quota = { f: { cpu: { nominalQuota: 10, borrowingLimit: 9, lendingLimit: 8 } } };
  const { a, root } = settled(
    cohort('root', quota),
    cq('a', quota),
    provider('p', { f: { cpu: 4 } }),
    orchestrator('o', 'Cohort root'),
  );
  expect([...quotasOf(a), ...quotasOf(root)]).toEqual([
    { name: 'cpu', nominalQuota: '2', borrowingLimit: 9, lendingLimit: '2' },
    { name: 'cpu', nominalQuota: '2', borrowingLimit: 9, lendingLimit: 8 },
  ]);
});

const ONE_CPU = { f: { cpu: 1 } };
const P = provider('p', { f: { cpu: 8 } });
const manyResources = (prefix) => ({ f: Object.fromEntries(Array.from({ length: 40 }, (_, i) => [prefix + i, 1])) });
const setBy = (kind, member) => ({
  ...member,
  status: {
    effectiveQuotas: {
      orchestratorRef: { apiGroup: 'kueue.x-k8s.io', kind, name: 'gone' },
      resourceGroups: member.spec.resourceGroups,
    },
  },
});
const A = setBy('DynamicQuotaOrchestrator', cq('a', ONE_CPU));
const O = orchestrator('o', 'Cohort root');
const NOT_COMPUTED = 'EffectiveCapacityNotComputed';

test.each([
  ['a missing provider', [cohort('root'), A, O], `Misconfigured ${NOT_COMPUTED}`],
  [
    'a provider out of step',
    [cohort('root'), A, O, provider('p', ONE_CPU, { status: 'False' })],
    `ProviderNotReady ${NOT_COMPUTED}`,
  ],
  [
    'a report on an older generation',
    [cohort('root'), A, O, provider('p', ONE_CPU, { generation: 2 })],
    `ProviderNotReady ${NOT_COMPUTED}`,
  ],
  [
    'a negative multiplier',
    [cohort('root'), A, P, orchestrator('o', 'Cohort root', { p: -1 })],
    `Misconfigured ${NOT_COMPUTED}`,
  ],
  ['a negative report', [cohort('root'), A, O, provider('p', { f: { cpu: -1 } })], `AggregationFailed ${NOT_COMPUTED}`],
  [
    'too many resources',
    [
      A,
      provider('p', manyResources('p')),
      provider('q', manyResources('q')),
      orchestrator('o', undefined, { p: 1, q: 1 }),
    ],
    'AggregationFailed',
  ],
  ['no distribution', [cohort('root'), A, P, orchestrator('o')], 'Computed'],
  ['a Cohort that is only named', [A, P, O], 'Computed Misconfigured'],
  [
    'a cycle',
    [cohort('root', [], { parentName: 'up' }), cohort('up', [], { parentName: 'root' }), A, P, O],
    'Computed Misconfigured',
  ],
  [
    "another controller's quotas",
    [cohort('root'), setBy('Other', cq('b', ONE_CPU)), A, P, O],
    'Computed EffectiveQuotasConflict',
  ],
])('with %s, the quotas in force stay', (_, objects, expected) => {
  const { a, o } = settled(...objects);
  expect([nominal(a), reasons(o)]).toEqual(['1', expected]);
  expect(o.status.effectiveCapacity !== undefined).toBe(expected.startsWith('Computed'));
});

test('the higher root wins, then the older orchestrator, and it takes over what another has left', () => {
  const { a, low, high, late } = settled(
    cohort('top'),
    cohort('root', [], { parentName: 'top' }),
    A,
    P,
    orchestrator('low', 'ClusterQueue a', { p: 2 }),
    orchestrator('high', 'Cohort top'),
    orchestrator('late', 'Cohort top', { p: 3 }),
  );
  expect([nominal(a), a.status.effectiveQuotas.orchestratorRef.name]).toEqual(['8', 'high']);
  expect([low, late].map(reasons)).toEqual(Array(2).fill('Computed ConflictingDynamicQuotaOrchestrator'));
  expect(reasons(high)).toBe('Computed QuotasDistributed');
});

test('shares add up to the total, and each is within one of its exact value', async () => {
  const weights = fc.array(fc.bigInt(0n, 10n ** 20n), { minLength: 1 }).filter((list) => list.some(Boolean));
  const property = fc.property(fc.bigInt(0n, 10n ** 20n), weights, (total, list) => {
    const shares = apportion(total, list);
    const sum = list.reduce((a, b) => a + b);
    expect(shares.reduce((a, b) => a + b)).toBe(total);
    for (const [index, share] of shares.entries())
      expect((share * sum - total * list[index]) ** 2n).toBeLessThan(sum ** 2n);
  });
  await fc.assert(property, { seed: 8 });
});
