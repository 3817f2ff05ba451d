import { isTrue } from '@sluice/api';
import { expect, test } from 'vitest';
import { flavor, queue, workload } from '../../../core/test/manifests.ts';
import { simulatedManager } from '../../test/simulated-manager.ts';

const apiVersion = 'kueue.x-k8s.io/v1beta2';

test('a running Workload keeps its priority when its class goes, and follows one that is made again', async () => {
  const manager = await simulatedManager();
  const urgent = { apiVersion, kind: 'WorkloadPriorityClass', metadata: { name: 'urgent' }, value: 1 };
  const priorityClassRef = { group: 'kueue.x-k8s.io', kind: urgent.kind, name: 'urgent' };
  const running = workload('w', 'q', { cpu: 1 }, { priority: 1, priorityClassRef });
  await manager.create(urgent, flavor('f'), queue('q', { f: { cpu: 1 } }), running);
  const state = () => [manager.get(running).spec.priority, isTrue(manager.get(running), 'Admitted')];
  await manager.delete(urgent);
  expect(state()).toEqual([1, true]);
  await manager.create({ ...urgent, value: 9 });
  expect(state()).toEqual([9, true]);
});
