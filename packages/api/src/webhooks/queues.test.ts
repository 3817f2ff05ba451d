import { expect, test } from 'vitest';
import { kueue, refusedPaths, ruleFor } from '../../test/objects.ts';
import { Keys } from '../index.ts';

const flavor = (name, names, quota) => ({
  name,
  resources: names.map((each) => ({ name: each, nominalQuota: 1, ...quota })),
});
const group = (flavors, coveredResources, quota = {}) => ({
  coveredResources,
  flavors: flavors.map((name) => flavor(name, coveredResources, quota)),
});
const groups = (...resourceGroups) => ({ resourceGroups });
const cpu = (quota) => groups(group(['x'], ['cpu'], quota));
const names = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}${index}`);
const selecting = (requirement) => ({ namespaceSelector: { matchExpressions: [{ key: 'a', ...requirement }] } });
const onFlavors = (...list) => ({
  ...cpu(),
  admissionChecksStrategy: { admissionChecks: [{ name: 'c', onFlavors: list }] },
});

const GROUPS = 'spec.resourceGroups';
const QUOTA = `${GROUPS}[0].flavors[0].resources[0]`;
const REQUIREMENT = 'spec.namespaceSelector.matchExpressions[0]';

const SHARED = [
  ['plain quota', cpu(), []],
  ['an invalid resource name', groups(group(['x'], ['a b'])), [`${GROUPS}[0].coveredResources[0]`]],
  [
    'a resource in two groups',
    groups(group(['x'], ['cpu']), group(['y'], ['cpu'])),
    [`${GROUPS}[1].coveredResources[0]`],
  ],
  ['a flavor in two groups', groups(group(['x'], ['cpu']), group(['x'], ['gpu'])), [`${GROUPS}[1].flavors[0].name`]],
  [
    'a resource out of place',
    groups({ coveredResources: ['cpu'], flavors: [flavor('x', ['gpu'], {})] }),
    [`${QUOTA}.name`],
  ],
  ['negative quota', cpu({ nominalQuota: '-1m' }), [`${QUOTA}.nominalQuota`]],
  ['a fractional exponent', cpu({ nominalQuota: '1e1.5' }), [`${QUOTA}.nominalQuota`]],
  [
    'limits without a parent',
    cpu({ borrowingLimit: 0, lendingLimit: 0 }),
    [`${QUOTA}.borrowingLimit`, `${QUOTA}.lendingLimit`],
  ],
  [
    'a negative limit',
    { ...cpu({ borrowingLimit: -1 }), cohortName: 'a', parentName: 'a' },
    [`${QUOTA}.borrowingLimit`],
  ],
  ['a negative weight', { fairSharing: { weight: -1 } }, ['spec.fairSharing.weight']],
  ['a vanishing weight', { fairSharing: { weight: '1n' } }, ['spec.fairSharing.weight']],
  ['a small weight', { fairSharing: { weight: '1.1n' } }, []],
  ['no weight', { fairSharing: { weight: 0 } }, []],
];

const taint = { key: 'spot', effect: 'NoSchedule' };

const CASES = Object.entries({
  Cohort: [...SHARED, ['lending more than its own quota', { ...cpu({ lendingLimit: 2 }), parentName: 'a' }, []]],
  ClusterQueue: [
    ...SHARED,
    ['lending all of its quota', { ...cpu({ lendingLimit: '1000m' }), cohortName: 'a' }, []],
    ['lending more than its quota', { ...cpu({ lendingLimit: 2 }), cohortName: 'a' }, [`${QUOTA}.lendingLimit`]],
    ['In without values', selecting({ operator: 'In' }), [`${REQUIREMENT}.values`]],
    ['Exists with values', selecting({ operator: 'Exists', values: ['b'] }), [`${REQUIREMENT}.values`]],
    ['an unknown operator', selecting({ operator: 'Gt' }), [`${REQUIREMENT}.operator`]],
    ['260 flavors', groups(...names('g', 5).map((g) => group(names(g, 52), [g]))), [GROUPS]],
    ['260 resources', groups(...names('g', 5).map((g) => group([g], names(g, 52)))), [GROUPS]],
    ['512 pairs', groups(group(names('f', 64), names('r', 8))), []],
    ['513 pairs', groups(group(names('f', 57), names('r', 9))), [`${GROUPS}[0]`]],
    [
      'a check on a flavor it lacks',
      onFlavors('x', 'y'),
      ['spec.admissionChecksStrategy.admissionChecks[0].onFlavors[1]'],
    ],
    ['a value that the schema refuses', { stopPolicy: 'Stop' }, ['spec.stopPolicy']],
  ],
  ResourceFlavor: [
    ['an invalid label key', { nodeLabels: { 'a b': 'c' } }, ['spec.nodeLabels[a b]']],
    ['an invalid label value', { nodeLabels: { a: 'b c' } }, ['spec.nodeLabels[a]']],
    [
      'an invalid taint',
      { nodeTaints: [{ ...taint, key: '', value: 'a b' }] },
      ['spec.nodeTaints[0].key', 'spec.nodeTaints[0].value'],
    ],
    ['one taint twice', { nodeTaints: [taint, { ...taint, value: 'again' }] }, ['spec.nodeTaints[1]']],
    ['one key with two effects', { nodeTaints: [taint, { ...taint, effect: 'NoExecute' }] }, []],
    ['an invalid toleration', { tolerations: [{ operator: 'Exists' }, { key: 'a b' }] }, ['spec.tolerations[1].key']],
  ],
}).flatMap(([kind, cases]) => cases.map(([name, spec, want]) => ({ kind, name, object: kueue(kind, spec), want })));

test.each(CASES)('a $kind with $name', ({ kind, object, want }) => {
  expect(refusedPaths(object)).toEqual(want);
  expect(refusedPaths(object, kueue(kind, {}))).toEqual(want);
});

test.each(CASES.filter(({ want }) => want.length > 0))(
  'a stored $kind with $name can lose its finalizer',
  ({ object }) => {
    const old = { ...object, metadata: { name: 'example', finalizers: [Keys.resourceInUse] } };
    expect(refusedPaths(object, old)).toEqual([]);
  },
);

test('a stale onFlavors is refused when anything else in the spec changes', () => {
  const old = kueue('ClusterQueue', onFlavors('y'));
  expect(refusedPaths(kueue('ClusterQueue', { ...old.spec, cohortName: 'a' }), old)).toHaveLength(1);
});

test('concurrentAdmissionPolicy can be set only at creation', () => {
  const queue = kueue('ClusterQueue', { concurrentAdmissionPolicy: { migration: { mode: 'TryPreferredFlavors' } } });
  expect(refusedPaths(queue)).toEqual([]);
  expect(refusedPaths(queue, kueue('ClusterQueue', {}))).toEqual(['spec.concurrentAdmissionPolicy']);
});

test.each(['ClusterQueue', 'ResourceFlavor'])('a %s is created with the finalizer, once', (kind) => {
  const { defaults } = ruleFor(kind);
  const object = kueue(kind, {}, { metadata: { name: 'example', finalizers: ['example.com/other'] } });
  const want = { ...object, metadata: { name: 'example', finalizers: ['example.com/other', Keys.resourceInUse] } };
  expect([defaults(object), defaults(want)]).toEqual([want, want]);
  expect(defaults(kueue(kind, {})).metadata.finalizers).toEqual([Keys.resourceInUse]);
  expect(object.metadata.finalizers).toEqual(['example.com/other']);
});
