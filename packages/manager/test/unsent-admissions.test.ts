import { findCondition } from '@sluice/api';
import { expect, test } from 'vitest';

import { localQueue } from '../../core/test/manifests.ts';
import { after, jobs, PRIORITY, QUOTA, start } from './slow-admissions.ts';

const IN_FLIGHT = 16;

test('of the victims, only those whose admission was sent are evicted, and no quota is given twice', async () => {
  const manager = await start({ onAdmission: (send, timeline) => after(timeline, 6000).then(send) });
  const a = manager.store.list('clusterqueues').find(({ metadata }) => metadata.name === 'a');
  manager.store.patch('clusterqueues', a.metadata, { spec: { preemption: { withinClusterQueue: 'LowerPriority' } } });
  manager.create(jobs(QUOTA, 'second', 'late', { [PRIORITY]: 'urgent' }));
  await manager.wait(2);
  manager.create(jobs(QUOTA, 'first', 'a'));
  await manager.wait(1);
  expect(manager.runtime.reconcilers.queue.stats().lanes.admit.inFlight).toBe(IN_FLIGHT);

  manager.create(localQueue('late', 'a'));
  await manager.wait(120);
  const first = manager.store.list('workloads').filter(({ metadata }) => metadata.name.includes('first'));
  expect(first.filter((workload) => findCondition(workload, 'Preempted'))).toHaveLength(IN_FLIGHT);
  expect(first.filter((workload) => findCondition(workload, 'QuotaReserved')?.status === 'False')).toHaveLength(QUOTA);
  expect(manager.holding('a').filter(({ metadata }) => metadata.name.includes('second'))).toHaveLength(QUOTA);
  expect(manager.mostHeld()).toBe(QUOTA);
  expect(manager.errors).toEqual([]);
});
