import { Keys, findCondition, isTrue, kinds } from '@sluice/api';
import { setIn } from '@sluice/core';
import { Stage, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { isGated } from './pod.ts';
import { pod } from './index.ts';

const member = (name, total = 2, annotations = {}, cpu = '1') =>
  manifest(
    pod.kind,
    { spec: template({ cpu }).spec },
    {
      name,
      annotations: { [Keys.podGroupName]: 'team', [Keys.podGroupTotalCount]: `${total}`, ...annotations },
    },
  );

const podIndexLabel = Keys.podGroupPodIndex;
const fast = { [Keys.podGroupFastAdmission]: 'true' };
const serving = { [Keys.podGroupServing]: 'true' };
const [a, b] = [member('a'), member('b')];

testContract(pod, [
  { name: 'a group', job: a, members: [b], podSets: [{ count: 2, podIndexLabel }] },
  { name: 'a fast group', job: member('a', 3, fast), podSets: [{ count: 3, podIndexLabel }] },
]);

const podsOf = (stage) => stage.store.all(kinds.Pod);
const namesOf = (pods) => pods.map(({ metadata }) => metadata.name).sort();
const reasonOf = (stage, type) => findCondition(stage.workloads[0], type)?.reason;
const hasFinalizer = (stage, one) => !!stage.latest(one).metadata.finalizers?.includes(Keys.managed);
const warningsOf = (stage) => stage.reconcile().warnings.map(({ reason, message }) => `${reason}: ${message}`);

function add(stage, ...pods) {
  for (const one of pods) {
    stage.store.now += 1000;
    stage.submit(one);
  }
  stage.settle();
  return stage;
}

/** A kubelet keeps a deleted Pod until its containers have ended, which a finalizer stands in for here. */
function run(stage) {
  stage.admit(stage.workloads[0]);
  stage.settle();
  for (const one of podsOf(stage).filter((each) => !isGated(each))) {
    const metadata = {
      ...one.metadata,
      finalizers: [...one.metadata.finalizers, 'kubelet'],
      deletionGracePeriodSeconds: 30,
    };
    stage.store.put({ ...one, metadata, spec: { ...one.spec, nodeName: 'node' }, status: { phase: 'Running' } });
  }
  stage.settle();
  return stage;
}

function end(stage, one, phase) {
  const { finalizers } = stage.set(one, ['status', 'phase'], phase).metadata;
  stage.set(
    one,
    ['metadata', 'finalizers'],
    finalizers.filter((name) => name !== 'kubelet'),
  );
  stage.settle();
}

const running = (pods = [a, b], configuration?) => run(add(new Stage([pod], { configuration }), ...pods));

test('pod sets are in an order that does not depend on role names or on arrival', () => {
  const requestsOf = (...roles) => {
    const pods = roles.map(([role, cpu], i) => member(`p${i}`, 2, { [Keys.roleHash]: role }, cpu));
    const { podSets } = add(new Stage([pod]), ...pods).workloads[0].spec;
    return podSets.map((podSet) => podSet.template.spec.containers[0].resources.requests.cpu);
  };
  expect(requestsOf(['x', '1'], ['y', '2'])).toEqual(requestsOf(['x', '2'], ['y', '1']));
});

test.each([
  ['it has fewer than 2 live Pods', [a]],
  [`the Pods a and b disagree on ${Keys.podGroupTotalCount}`, [a, member('b', 3)]],
  [`the Pods a and b disagree on ${Keys.queueName}`, [a, setIn(b, ['metadata', 'labels', Keys.queueName], 'other')]],
  [
    'its Pods have 19 roles, and at most 18 are allowed',
    Array.from({ length: 19 }, (_, i) => member(`p${i}`, 19, {}, `${i + 1}`)),
  ],
])('it gets no Workload while %s', (why, pods) => {
  const stage = add(new Stage([pod]), ...pods);
  expect([stage.workloads, warningsOf(stage)]).toEqual([[], [`ErrWorkloadCompose: The group team waits: ${why}`]]);
});

test.each([
  ['a job', {}],
  ['a StatefulSet', { [Keys.isGroupWorkload]: 'true', [Keys.jobOwnerGvk]: 'apps/v1, Kind=StatefulSet' }],
])('it never runs on the Workload of %s with its name, and its Pods can be deleted', (_, annotations) => {
  const podSets = [{ name: 'main', count: 2, template: template() }];
  const foreign = manifest(kinds.Workload, { spec: { podSets } }, { name: 'team', annotations });
  const stage = new Stage([pod], { objects: [foreign] });
  const stored = stage.admit(stage.workloads[0]);
  add(stage, a, b);
  expect(podsOf(stage).map(isGated)).toEqual([true, true]);
  expect(warningsOf(stage)).toEqual([expect.stringContaining('WorkloadNameConflict')]);
  for (const one of [a, b]) stage.store.delete(one);
  stage.settle();
  expect([podsOf(stage), stage.workloads]).toEqual([[], [stored]]);
});

test('the newest Pod too many is deleted, before admission and after', () => {
  const stage = add(new Stage([pod]), b, member('z'), a);
  expect(namesOf(podsOf(stage))).toEqual(['b', 'z']);
  expect(namesOf(podsOf(add(run(stage), a)))).toEqual(['b', 'z']);
});

test('of two failed Pods, a replacement frees the one that failed first, and starts at once', () => {
  const stage = running();
  for (const [hour, one] of [b, a].entries()) {
    stage.set(
      one,
      ['status', 'conditions'],
      [{ type: 'Ready', status: 'False', lastTransitionTime: `2030-01-01T0${hour + 1}:00:00Z` }],
    );
    end(stage, one, 'Failed');
  }
  add(stage, member('c'));
  expect([hasFinalizer(stage, a), hasFinalizer(stage, b), isGated(stage.latest(member('c')))]).toEqual([
    true,
    false,
    false,
  ]);
  expect(reasonOf(stage, 'WaitingForReplacementPods')).toBe('PodsFailed');
});

test.each([
  ['Succeeded', 'Succeeded', 'Succeeded'],
  ['Failed', 'Succeeded', 'Failed'],
  ['Succeeded', 'Failed', 'Failed'],
])('with an unretriable Pod that %s and another that %s, it finishes as %s', (first, second, reason) => {
  const stage = running([member('a', 2, { [Keys.retriableInGroup]: 'false' }), b]);
  end(stage, a, first);
  expect(isTrue(stage.workloads[0], 'Finished')).toBe(false);
  end(stage, b, second);
  expect([reasonOf(stage, 'Finished'), hasFinalizer(stage, a), hasFinalizer(stage, b)]).toEqual([reason, false, false]);
});

test('an evicted group holds its quota until its grace period is over, and then waits for new Pods', () => {
  const stage = running();
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect([isTrue(stage.workloads[0], 'QuotaReserved'), stage.reconcile().wakeAt]).toEqual([
    true,
    stage.store.now + 30_000,
  ]);
  stage.store.now += 30_000;
  stage.settle();
  expect([isTrue(stage.workloads[0], 'QuotaReserved'), reasonOf(stage, 'WaitingForReplacementPods')]).toEqual([
    false,
    'Preempted',
  ]);
  add(stage, member('c'), member('d'));
  expect([podsOf(stage).length, isTrue(stage.workloads[0], 'WaitingForReplacementPods')]).toEqual([4, false]);
});

test('with FastQuotaReleaseInPodIntegration, terminating Pods hold no quota', () => {
  const stage = running([a, b], { featureGates: { FastQuotaReleaseInPodIntegration: true } });
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect([podsOf(stage).length, isTrue(stage.workloads[0], 'QuotaReserved')]).toEqual([2, false]);
});

const role = { [Keys.roleHash]: 'worker' };
const gatesOf = (stage) => Object.fromEntries(podsOf(stage).map((one) => [one.metadata.name, isGated(one)]));

test.each([true, false])('with PodIntegrationVerifyRoleRequests %s, a Pod larger than its role stays gated', (on) => {
  const stage = running([member('a', 2, role), member('b', 2, role, '8')], {
    featureGates: { PodIntegrationVerifyRoleRequests: on },
  });
  expect(podsOf(stage).map(isGated)).toEqual([false, true]);
  expect(warningsOf(stage)).toEqual([
    'PodExceedsRoleRequests: It stays gated: it requests more cpu than its role worker',
  ]);
});

const odd = member('odd', 2, role);
test.each([
  ['has another role', member('odd', 2, {}, '1100m'), 'PodFitsNoRole'],
  ['has grown', member('odd', 2, role, '1100m'), 'PodExceedsRoleRequests'],
  [
    'has one more container',
    setIn(odd, ['spec', 'containers'], [...odd.spec.containers, ...template({ cpu: '1' }, 'more').spec.containers]),
    'PodExceedsRoleRequests',
  ],
  [
    'limits what it does not request',
    setIn(odd, ['spec', 'containers', 0, 'resources', 'limits'], { 'example.com/gpu': '1' }),
    'PodExceedsRoleRequests',
  ],
  [
    'claims a device',
    setIn(odd, ['spec', 'resourceClaims'], [{ name: 'gpu', resourceClaimTemplateName: 'gpu' }]),
    'PodExceedsRoleRequests',
  ],
])('a replacement that %s is held alone, leaves its place to another, and can be deleted', (_, fitFailure, reason) => {
  const stage = running([member('a', 2, role), member('b', 2, role)]);
  const { uid } = stage.workloads[0].metadata;
  end(stage, a, 'Failed');
  add(stage, fitFailure);
  expect(gatesOf(stage)).toEqual({ a: false, b: false, odd: true });
  expect(stage.reconcile().warnings.map((one) => [one.about.metadata.name, one.reason])).toEqual([['odd', reason]]);
  expect(reasonOf(stage, 'WaitingForReplacementPods')).toBe('PodsFailed');
  add(stage, member('c', 2, role));
  expect(gatesOf(stage)).toEqual({ a: false, b: false, odd: true, c: false });
  stage.store.delete(fitFailure);
  stage.settle();
  expect(namesOf(podsOf(stage).filter(({ metadata }) => !metadata.deletionTimestamp))).toEqual(['a', 'b', 'c']);
  expect([podsOf(stage).length, stage.workloads[0].metadata.uid]).toEqual([3, uid]);
});

test('a Pod of no role whose gate is taken off by hand is deleted alone', () => {
  const stage = add(running(), member('odd', 2, {}, '8'));
  stage.set(member('odd'), ['spec', 'schedulingGates'], undefined);
  stage.settle();
  expect(podsOf(stage).map(({ metadata }) => [metadata.name, metadata.deletionTimestamp])).toEqual([
    ['a', undefined],
    ['b', undefined],
  ]);
});

test('a Pod of no role does not stop a group that runs on a prebuilt Workload', () => {
  const podSets = [{ name: 'worker', count: 2, template: template() }];
  const stage = new Stage([pod], { objects: [manifest(kinds.Workload, { spec: { podSets } }, { name: 'team' })] });
  const prebuilt = { ...role, [Keys.prebuiltWorkloadName]: 'team' };
  run(add(stage, member('a', 2, prebuilt), member('b', 2, prebuilt)));
  add(stage, member('odd', 2, { ...prebuilt, [Keys.roleHash]: 'other' }), member('extra', 2, prebuilt));
  expect(gatesOf(stage)).toEqual({ a: false, b: false, odd: true, extra: true });
  expect([podsOf(stage).some(({ metadata }) => metadata.deletionTimestamp), reasonOf(stage, 'Finished')]).toEqual([
    false,
    undefined,
  ]);
});

test.each([
  ['has ended', (stage) => end(stage, a, 'Failed')],
  ['has outlived its grace period', (stage) => (stage.store.now = stage.reconcile().wakeAt)],
])('a replacement starts only once the Pod that it replaces %s', (_, free) => {
  const stage = running();
  stage.store.delete(a);
  add(stage, member('c'));
  expect(gatesOf(stage)).toEqual({ a: false, b: false, c: true });
  free(stage);
  stage.settle();
  expect(gatesOf(stage).c).toBe(false);
});

/** The manager, and not the adapter, removes the finalizer of a Workload that has no Pod left. */
function expectEnded(stage) {
  expect([podsOf(stage), stage.workloads.filter(({ metadata }) => !metadata.deletionTimestamp)]).toEqual([[], []]);
}

test('the Pods of a waiting group can be deleted, and the last one takes the Workload with it', () => {
  const stage = add(new Stage([pod]), a, b);
  stage.store.delete(a);
  stage.settle();
  expect([namesOf(podsOf(stage)), reasonOf(stage, 'WaitingForReplacementPods')]).toEqual([['b'], 'PodsFailed']);
  stage.store.delete(b);
  stage.settle();
  expectEnded(stage);
});

test('a running group ends when its user has deleted all its Pods, and not before', () => {
  const stage = running();
  stage.store.delete(a);
  end(stage, a, 'Failed');
  expect([hasFinalizer(stage, a), isTrue(stage.workloads[0], 'Admitted')]).toEqual([true, true]);
  stage.store.delete(b);
  end(stage, b, 'Failed');
  expectEnded(stage);
});

test('an evicted group waits for its replacements though its Pods could not be told why they were deleted', () => {
  const stage = running();
  stage.refuses = ({ verb }) => verb === 'updateStatus';
  stage.evict(stage.workloads[0]);
  // A deletion is dated at the end of its grace period.
  stage.store.now += 30_000;
  stage.settle();
  for (const one of [a, b]) end(stage, one, 'Failed');
  expect([podsOf(stage).length, reasonOf(stage, 'WaitingForReplacementPods')]).toEqual([2, 'Preempted']);
});

test('an evicted group waits for its replacements until its namespace is deleted', () => {
  const stage = running();
  stage.evict(stage.workloads[0]);
  stage.settle();
  for (const one of [a, b]) end(stage, one, 'Failed');
  expect([podsOf(stage).length, stage.workloads.length]).toEqual([2, 1]);
  stage.store.delete(
    stage.set(stage.store.get(kinds.Namespace, 'default'), ['metadata', 'finalizers'], ['kubernetes']),
  );
  stage.settle();
  expectEnded(stage);
});

test.each([
  ['false', true],
  ['true', false],
])('with retriable-in-group %s, a group with one Pod failed and one ready is ready: %s', (retriable, ready) => {
  const stage = running([member('a', 2, { [Keys.retriableInGroup]: retriable }), b]);
  stage.set(b, ['status', 'conditions'], [{ type: 'Ready', status: 'True' }]);
  end(stage, a, 'Failed');
  expect(stage.units[0].ready).toBe(ready);
});

test.each(['Succeeded', 'Failed'])(
  'the Pod of an evicted serving group goes once it has %s, and its replacement of the same name stays',
  (phase) => {
    const pods = [member('a', 2, serving), member('b', 2, serving)];
    const stage = running(pods);
    stage.evict(stage.workloads[0]);
    stage.settle();
    end(stage, a, phase);
    expect(namesOf(podsOf(stage))).toEqual(['b']);
    add(stage, pods[0], member('c', 2, serving));
    end(stage, b, phase);
    stage.admit(stage.workloads[0]);
    stage.settle();
    expect(podsOf(stage).map((one) => [one.metadata.name, isGated(one)])).toEqual([
      ['a', false],
      ['c', false],
    ]);
  },
);

test('Pods that are all being deleted get no new Workload, and lose their finalizer', () => {
  const stage = running();
  for (const one of [a, b]) stage.store.delete(one);
  stage.store.delete(stage.set(stage.workloads[0], ['metadata', 'finalizers'], undefined));
  stage.settle();
  expect([stage.workloads, hasFinalizer(stage, a), hasFinalizer(stage, b)]).toEqual([[], false, false]);
});

test('a group that succeeds while its Workload is being deleted loses its finalizers', () => {
  const stage = running();
  stage.store.delete(stage.workloads[0]);
  for (const one of [a, b]) stage.set(one, ['status', 'phase'], 'Succeeded');
  stage.settle();
  expect([stage.workloads, hasFinalizer(stage, a), hasFinalizer(stage, b)]).toEqual([[], false, false]);
});

test('a Pod that comes while the Workload is being deleted is not deleted with it', () => {
  const stage = running();
  stage.store.delete(stage.workloads[0]);
  add(stage, member('c'));
  expect(namesOf(podsOf(stage).filter(({ metadata }) => !metadata.deletionTimestamp))).toEqual(['c']);
});

test.each([
  ['was deleted', true],
  ['was only told why', false],
])('a succeeded Pod of a deleted Workload that %s has no place in the next one', (_, wasDeleted) => {
  const stage = running([member('a', 1)]);
  const conditions = [{ type: 'TerminationTarget', status: 'True', reason: 'WorkloadDeleted' }];
  stage.set(a, ['status'], { phase: 'Succeeded', conditions });
  stage.set(a, ['metadata', 'finalizers'], [Keys.managed]);
  if (wasDeleted) stage.store.delete(a);
  stage.store.delete(stage.set(stage.workloads[0], ['metadata', 'finalizers'], undefined));
  add(stage, member('b', 1));
  expect(namesOf(podsOf(stage))).toEqual(['b']);
  expect(stage.workloads.map((one) => isTrue(one, 'Finished'))).toEqual([false]);
  expect(hasFinalizer(stage, b)).toBe(true);
});

test('a Pod that has succeeded counts as ready', () => {
  const stage = running([a, b]);
  stage.set(a, ['status', 'conditions'], [{ type: 'Ready', status: 'True' }]);
  expect(stage.units[0].ready).toBe(false);
  stage.set(b, ['status', 'phase'], 'Succeeded');
  expect(stage.units[0].ready).toBe(true);
});

test('a fast group is not ready with only its first Pod', () => {
  const stage = running([member('a', 2, fast)]);
  stage.set(a, ['status', 'conditions'], [{ type: 'Ready', status: 'True' }]);
  expect(stage.units[0].ready).toBe(false);
});

test('a prebuilt Workload with too small a role is out of sync', () => {
  const podSets = [{ name: 'worker', count: 1, template: template() }];
  const stage = new Stage([pod], { objects: [manifest(kinds.Workload, { spec: { podSets } }, { name: 'team' })] });
  const prebuilt = { [Keys.roleHash]: 'worker', [Keys.prebuiltWorkloadName]: 'team' };
  add(stage, member('a', 2, prebuilt), member('b', 2, prebuilt));
  expect(reasonOf(stage, 'Finished')).toBe('OutOfSync');
});

test("a Pod that lacks its prebuilt Workload's topology annotation starts as one that is placed", () => {
  const podSets = [{ name: 'worker', count: 2, template: template(), topologyRequest: { required: 'rack' } }];
  const stage = new Stage([pod], { objects: [manifest(kinds.Workload, { spec: { podSets } }, { name: 'team' })] });
  const prebuilt = { [Keys.roleHash]: 'worker', [Keys.prebuiltWorkloadName]: 'team' };
  add(stage, member('a', 2, prebuilt), member('b', 2, { ...prebuilt, [Keys.podSetRequiredTopology]: 'rack' }));
  stage.admit(stage.workloads[0], { topologyAssignment: { levels: ['rack'], slices: [] } });
  stage.settle();
  const modes = podsOf(stage).map(({ metadata }) => metadata.annotations[Keys.podSetUnconstrainedTopology]);
  expect([modes, podsOf(stage).some(isGated)]).toEqual([['true', undefined], false]);
});

test('a Pod that never stops does not keep the next group of its name from being queued', () => {
  const stage = running();
  stage.store.delete(stage.workloads[0]);
  stage.settle();
  end(stage, a, 'Failed');
  add(stage, member('c'), member('d'));
  stage.store.now += 61_000;
  stage.settle();
  expect(namesOf(podsOf(stage))).toEqual(['b', 'c', 'd']);
  expect(stage.workloads[0].metadata.ownerReferences.map(({ name }) => name)).toEqual(['c', 'd']);
});

test.each([
  ['preempted', (stage) => stage.evict(stage.workloads[0])],
  [
    'preempted, with no Pod status writable',
    (stage) => {
      stage.refuses = ({ verb, object }) => verb === 'updateStatus' && object.kind === 'Pod';
      stage.evict(stage.workloads[0]);
    },
  ],
  ['deprived of its Workload', (stage) => stage.store.perform({ verb: 'delete', object: stage.workloads[0] })],
])('each Pod of a group that is %s gets one Stopped Event', (_, stop) => {
  const stage = run(add(new Stage([pod]), member('a', 3), member('b', 3), member('c', 3)));
  stop(stage);
  stage.settle();
  const stopped = stage.events.filter(({ reason }) => reason === 'Stopped');
  expect(namesOf(stopped.map(({ about }) => about))).toEqual(['a', 'b', 'c']);
});

test.each([
  ['tolerates as many unready Pods as all its Pods say', true, ['1', '1', '1'], 2, true],
  ['tolerates no more', true, ['1', '1', '1'], 1, false],
  ['goes by its strictest Pod', true, ['2', '1', '2'], 1, false],
  ['tolerates none if a Pod does not say', true, ['1', '1', undefined], 2, false],
  ['tolerates none if a value is no number', true, ['1', '-1', '1'], 2, false],
  ['tolerates none if that would be all', true, ['3', '3', '3'], 2, false],
  ['tolerates none without the gate', false, ['1', '1', '1'], 2, false],
])('a group %s', (_, WaitForPodsReadyMaxNotReady, values, ready, expected) => {
  const members = values.map((value, i) => member(`p${i}`, 3, value && { [Keys.podGroupMaxNotReadyCount]: value }));
  const configuration = { featureGates: { WaitForPodsReadyMaxNotReady } };
  const stage = run(add(new Stage([pod], { configuration }), ...members));
  for (const one of members.slice(0, ready))
    stage.set(one, ['status', 'conditions'], [{ type: 'Ready', status: 'True' }]);
  stage.settle();
  expect(isTrue(stage.workloads[0], 'PodsReady')).toBe(expected);
});
