import { expect, test } from 'vitest';
import { tolerates } from './taints.ts';

test.each([
  [undefined, false],
  [[{ operator: 'Exists' }], true],
  [[{ key: 'spot', operator: 'Exists', effect: 'NoSchedule' }], true],
  [[{ key: 'spot', operator: 'Exists', effect: 'NoExecute' }], false],
  [[{ key: 'gpu', operator: 'Exists' }], false],
  [[{ key: 'spot' }], false],
  [[{ key: 'spot' }, { key: 'spot', value: 'true' }], true],
  [[{ key: 'spot', operator: 'Like', value: 'true' }], false],
])('%j gives %s', (tolerations, want) => {
  expect(tolerates(tolerations, { key: 'spot', value: 'true', effect: 'NoSchedule' })).toBe(want);
});
