import { expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { flavor, podSet, queue, workload } from '../../../../test/manifests.ts';

const SPOT = { key: 'spot', value: 'true', effect: 'NoSchedule' };
const TWO = { first: { cpu: 4 }, second: { cpu: 4 } };
const requiring = (...nodeSelectorTerms) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});
const zoneIn = (zone) => ({ matchExpressions: [{ key: 'zone', operator: 'In', values: [zone] }] });

test.each([
  { name: 'an untolerated taint rules a flavor out', first: { nodeTaints: [SPOT] }, want: 'second' },
  {
    name: "the Pod's toleration lets it in",
    first: { nodeTaints: [SPOT] },
    pod: { tolerations: [SPOT] },
    want: 'first',
  },
  { name: "so does the flavor's own", first: { nodeTaints: [SPOT], tolerations: [SPOT] }, want: 'first' },
  {
    name: 'PreferNoSchedule does not count',
    first: { nodeTaints: [{ ...SPOT, effect: 'PreferNoSchedule' }] },
    want: 'first',
  },
  { name: 'a selector spares a flavor that lacks its label', pod: { nodeSelector: { zone: 'b' } }, want: 'second' },
  { name: 'affinity rules a flavor out', pod: requiring(zoneIn('b')), want: 'second' },
  { name: 'any term of it will do', pod: requiring(zoneIn('b'), zoneIn('a')), want: 'first' },
  {
    name: 'a term about other labels matches',
    pod: requiring({ matchExpressions: [{ key: 'os', operator: 'Exists' }] }),
    want: 'first',
  },
])('$name', ({ first = { nodeLabels: { zone: 'a' } }, pod, want }) => {
  const cluster = new Cluster({}, flavor('first', first), flavor('second'), queue('q', TWO));
  expect(cluster.run(workload('w', 'q', [podSet({ cpu: 1 }, { pod })])).flavorsOf('w')).toEqual([want]);
});

const clusterWith = (quotas, spec, config = {}) =>
  new Cluster(config, flavor('first'), flavor('second'), queue('q', quotas, spec));

test('resources of one group share a flavor, and those of two need not', () => {
  const together = clusterWith({ first: { cpu: 4, memory: 1 }, second: { cpu: 4, memory: 4 } });
  const apart = clusterWith([{ first: { cpu: 4 } }, { second: { memory: 4 } }]);
  const flavorsIn = (cluster) => cluster.run(workload('w', 'q', { cpu: 1, memory: 2 })).flavorsOf('w');
  expect([flavorsIn(together), flavorsIn(apart)]).toEqual([['second'], ['first']]);
});

test.each([
  ['apart', undefined, ['first', 'second']],
  ['as one group', { podSetGroupName: 'g' }, ['second', 'second']],
])('pod sets choose %s', (_, topologyRequest, want) => {
  const podSets = ['a', 'b'].map((name) => podSet({ cpu: 3 }, { name, topologyRequest }));
  const cluster = clusterWith({ first: { cpu: 4 }, second: { cpu: 6 } });
  expect(cluster.run(workload('w', 'q', podSets)).flavorsOf('w')).toEqual(want);
});

test("a later pod set's failure moves an earlier one to a later flavor", () => {
  const cluster = clusterWith({ first: { cpu: 4 }, second: { cpu: 1 } });
  cluster.run(workload('w', 'q', [podSet({ cpu: 1 }, { name: 'a' }), podSet({ cpu: 4 }, { name: 'b' })]));
  expect(cluster.flavorsOf('w')).toEqual(['second', 'first']);
});

test.each([
  ['MayStopSearch', 'first'],
  ['TryNextFlavor', 'second'],
])('whenCanBorrow %s takes %s', (whenCanBorrow, want) => {
  const cluster = clusterWith(
    { first: { cpu: 0 }, second: { cpu: 4 } },
    { cohortName: 'c', flavorFungibility: { whenCanBorrow } },
  );
  cluster.apply(queue('lender', TWO, { cohortName: 'c' }));
  expect(cluster.run(workload('w', 'q', { cpu: 1 })).flavorsOf('w')).toEqual([want]);
});

test.each([
  ['MayStopSearch', 1, { admitted: [], preempted: { running: 'InClusterQueue' } }],
  ['TryNextFlavor', 1, { admitted: ['w'], preempted: {} }],
  ['MayStopSearch', 0, { admitted: ['w'], preempted: {} }],
])('whenCanPreempt %s, at priority %i over a full first flavor', (whenCanPreempt, priority, want) => {
  const cluster = clusterWith(TWO, {
    flavorFungibility: { whenCanPreempt },
    preemption: { withinClusterQueue: 'LowerPriority' },
  });
  cluster.run(workload('running', 'q', { cpu: 4 }));
  expect(cluster.submit(workload('w', 'q', { cpu: 4 }, { priority }))).toEqual(want);
});

test.each([
  { requests: { cpu: 3 }, reason: 'WaitingForQuota', says: 'flavor first does not have 3 cpu free' },
  { requests: { cpu: 5 }, reason: 'ExceedsMaxQuota', says: 'flavor first can give at most 4 of the 5 cpu' },
  { requests: { gpu: 1 }, reason: 'NoMatchingFlavor', says: 'no quota for gpu' },
])('the mildest obstacle gives the reason $reason', ({ requests, reason, says }) => {
  const cluster = clusterWith(TWO).apply(flavor('second', { nodeTaints: [SPOT] }));
  cluster.run(workload('running', 'q', { cpu: 2 })).submit(workload('w', 'q', requests));
  expect(cluster.why('w')).toEqual({ reason, message: expect.stringContaining(says) });
});

test('a misfit says what is missing, and which limit ran out', () => {
  const cluster = clusterWith({ first: { cpu: { nominalQuota: 1, borrowingLimit: 3 } } }, { cohortName: 'c' });
  cluster.apply(queue('lender', TWO, { cohortName: 'c' })).run(workload('running', 'q', { cpu: 3 }));
  cluster.submit(workload('w', 'q', { cpu: 3 }));
  expect(cluster.scheduler.standingOf('default/w').verdict.fitFailure.obstacles).toMatchObject([
    { flavor: 'first', resource: 'cpu', needed: 3000n, missing: 2000n, limit: { field: 'borrowingLimit', of: 'q' } },
  ]);
});

const flexible = (spec) => workload('w', 'q', [podSet({ cpu: 1 }, { count: 10, minCount: 2 })], spec);

test.each([
  [true, 4],
  [false, undefined],
])('with PartialAdmission %s, ten Pods shrink to %s', (PartialAdmission, want) => {
  const cluster = clusterWith({ first: { cpu: 4 } }, {}, { featureGates: { PartialAdmission } });
  cluster.submit(flexible());
  expect(cluster.get('w').status?.admission.podSetAssignments[0].count).toBe(want);
});

test('a partial admission preempts for the size that it gets, not for its full size', () => {
  const cluster = clusterWith({ first: { cpu: 6 } }, { preemption: { withinClusterQueue: 'LowerPriority' } });
  cluster.run(workload('low', 'q', { cpu: 2 }), workload('high', 'q', { cpu: 2 }, { priority: 9 }));
  expect(cluster.submit(flexible({ priority: 1 })).preempted).toEqual({ low: 'InClusterQueue' });
  cluster.release('low').settle();
  expect(cluster.get('w').status.admission.podSetAssignments[0].count).toBe(4);
});
