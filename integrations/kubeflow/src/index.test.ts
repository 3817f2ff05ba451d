import { Keys, findCondition, isTrue } from '@sluice/api';
import { suspendAdapter } from '@sluice/core';
import { Stage, manifest, podOf, template } from '@sluice/testing';
import { expect, test } from 'vitest';
import { describeKubeflowKind } from './index.ts';

const adapter = suspendAdapter(describeKubeflowKind({ kind: 'ToyJob', rolesField: 'toys', roles: ['Chief', 'PS'] }));
const role = { template: template() };
const job = (toys, runPolicy?) => manifest(adapter.kind, { spec: { toys, runPolicy } });

test.each([
  ['roles in their order', { PS: { ...role, replicas: 2 }, Chief: role }, ['chief:1', 'ps:2']],
  ['no null or unknown role', { Chief: null, Extra: role, PS: role }, ['ps:1']],
  ['a role in another letter case', { chief: role }, ['chief:1']],
])('the pod sets have %s', (_, toys, expected) => {
  const stage = new Stage([adapter]);
  stage.start(job(toys));
  expect(stage.workloads[0].spec.podSets.map(({ name, count }) => `${name}:${count}`)).toEqual(expected);
});

test('one role in two spellings is refused', () => {
  expect(new Stage([adapter]).refusedFields(job({ PS: role, ps: role }))).toEqual(['spec.toys.ps.template']);
});

test.each([
  [{}, { active: false, ready: false }],
  [{ replicaStatuses: { Chief: {}, PS: { active: 1 } } }, { active: true, ready: false }],
  [{ replicaStatuses: { PS: { active: 1, succeeded: 1 } } }, { ready: true }],
  [{ conditions: [{ type: 'Running', status: 'True' }], replicaStatuses: null }, { ready: false }],
  [{ conditions: [{ type: 'Running', status: 'False' }] }, { ready: false }],
])('the status %j reads as %j', (status, expected) => {
  const stage = new Stage([adapter]);
  stage.set(stage.start(job({ PS: { ...role, replicas: 2 } })), ['status'], status);
  expect(stage.units[0]).toMatchObject(expected);
});

test.each(['Succeeded', 'Failed'])('the condition %s finishes the Workload', (type) => {
  const stage = new Stage([adapter]);
  stage.set(stage.start(job({ PS: role })), ['status', 'conditions'], [{ type, status: 'True' }]);
  stage.settle();
  expect(findCondition(stage.workloads[0], 'Finished').reason).toBe(type);
  expect(stage.workloads[0].metadata.finalizers ?? []).not.toContain(Keys.resourceInUse);
});

test("the scheduling policy's class outranks a template's", () => {
  const classes = Object.entries({ low: 1, high: 9 }).map(([name, value]) => ({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name },
    value,
  }));
  const stage = new Stage([adapter], { objects: classes });
  const high = { template: { spec: { ...template().spec, priorityClassName: 'high' } } };
  stage.start(job({ PS: high }, { schedulingPolicy: { priorityClass: 'low' } }));
  expect(stage.workloads[0].spec.priority).toBe(1);
});

function withPod(options?) {
  const stage = new Stage([adapter], options);
  const started = stage.start(job({ PS: role }));
  const pod = stage.store.put({
    ...podOf(started, 'ps-0', started.spec.toys.PS.template),
    status: { phase: 'Running' },
  });
  return { stage, started, pod };
}

test('it is not ready while a Pod that its status counts is unready', () => {
  const { stage, started, pod } = withPod();
  stage.set(started, ['status', 'replicaStatuses'], { PS: { active: 1 } });
  stage.settle();
  expect(isTrue(stage.workloads[0], 'PodsReady')).toBe(false);
  stage.set(pod, ['status', 'conditions'], [{ type: 'Ready', status: 'True' }]);
  stage.settle();
  expect(isTrue(stage.workloads[0], 'PodsReady')).toBe(true);
});

test.each([false, true])('with fast quota release %s, it does not start again while a Pod terminates', (isFast) => {
  const { stage, started, pod } = withPod({
    configuration: { featureGates: { FastQuotaReleaseInPodIntegration: isFast } },
  });
  stage.evict(stage.workloads[0]);
  stage.store.delete(
    stage.set(stage.set(pod, ['metadata', 'finalizers'], ['kubelet']), ['metadata', 'deletionGracePeriodSeconds'], 30),
  );
  stage.settle();
  expect(isTrue(stage.workloads[0], 'QuotaReserved')).toBe(!isFast);
  stage.admit(stage.workloads[0]);
  stage.settle();
  expect(stage.latest(started).spec.runPolicy.suspend).toBe(true);
  stage.set(pod, ['metadata', 'finalizers'], undefined);
  stage.settle();
  expect(stage.latest(started).spec.runPolicy.suspend).toBe(false);
});
