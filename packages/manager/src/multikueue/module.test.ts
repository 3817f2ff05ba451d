import { Keys, findCondition } from '@sluice/api';
import { expect, test } from 'vitest';
import { workload } from '../../../core/test/manifests.ts';
import { simulatedManager } from '../../test/simulated-manager.ts';

const apiVersion = 'kueue.x-k8s.io/v1beta2';

test.each([
  [true, 'BadConfig'],
  [false, undefined],
])('with the gate MultiKueue %s, a check without its configuration is told %s', async (MultiKueue, reason) => {
  const manager = await simulatedManager({ featureGates: { MultiKueue } });
  const spec = { controllerName: Keys.multiKueue };
  const check = { apiVersion, kind: 'AdmissionCheck', metadata: { name: 'workers' }, spec };
  await manager.create(check);
  expect(findCondition(manager.get(check), 'Active')?.reason).toBe(reason);
});

test("a worker's priority class changes its own Workloads, and not the copies from a hub", async () => {
  const manager = await simulatedManager();
  const urgent = { apiVersion, kind: 'WorkloadPriorityClass', metadata: { name: 'urgent' }, value: 1 };
  const priorityClassRef = { group: 'kueue.x-k8s.io', kind: urgent.kind, name: 'urgent' };
  const of = (name, labels) => workload(name, 'q', { cpu: 1 }, { priority: 1, priorityClassRef, metadata: { labels } });
  const workloads = [of('own', {}), of('copy', { [Keys.multiKueueOrigin]: 'hub' })];
  await manager.create(urgent, workloads);
  await manager.patch(urgent, { value: 9 });
  expect(workloads.map((one) => manager.get(one).spec.priority)).toEqual([9, 1]);
});
