import { expect, test } from 'vitest';
import { phaseOf } from './stored.ts';

test.each([
  [true, [], 'pending'],
  [false, [], 'deactivated'],
  [false, ['QuotaReserved'], 'quotareserved'],
  [false, ['QuotaReserved', 'Admitted', 'Evicted'], 'admitted'],
  [false, ['QuotaReserved', 'Admitted', 'Finished'], 'finished'],
])('a Workload with active: %s and %j is %s', (active, types, phase) => {
  const conditions = types.map((type) => ({ type, status: 'True', reason: type, message: '' }));
  expect(phaseOf({ metadata: { name: 'w' }, spec: { active }, status: { conditions } })).toBe(phase);
});
