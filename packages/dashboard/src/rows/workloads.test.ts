import { expect, test } from 'vitest';
import { workloadRow } from './workloads.ts';

test.each([
  [{}, true, 'Running', true],
  [{ Finished: 'Succeeded' }, true, 'Succeeded', false],
  [{ Finished: 'Succeeded', PodsRemaining: 'LeftOver' }, true, 'LeftOver', true],
  [{ Finished: 'Failed', PodsRemaining: 'Stopping' }, true, 'Stopping', true],
  [{ Evicted: 'Preempted', PodsRemaining: 'Stopping' }, true, 'Evicted', true],
  [{ Evicted: 'Deactivated', PodsRemaining: 'Stopping' }, false, 'Stopping', true],
  [{ Evicted: 'Deactivated' }, false, 'Inactive', false],
])('an admitted Workload with %j, active: %s, is %s', (reasons, active, state, holdsQuota) => {
  const conditions = Object.entries({ QuotaReserved: '', Admitted: '', ...reasons }).map(([type, reason]) => ({
    type,
    reason,
    status: 'True',
    message: '',
  }));
  const status = { conditions, admission: { clusterQueue: 'q', podSetAssignments: [] } };
  expect(workloadRow({ metadata: { name: 'w' }, spec: { active, podSets: [] }, status })).toMatchObject({
    state,
    holdsQuota,
  });
});
