import { expect, test } from 'vitest';
import { formatRecordedLimit, recordedLimitOf } from './time-limit.ts';

test.each([
  { status: 'True', message: formatRecordedLimit(3600), want: 3600 },
  { status: 'True', message: 'The default time limit is 600s', want: 600 },
  { status: 'True', message: 'edited', want: undefined },
  { status: 'False', message: '', want: Infinity },
])('TimeLimited=$status with the message "$message" records $want', ({ status, message, want }) => {
  expect(recordedLimitOf({ status: { conditions: [{ type: 'TimeLimited', status, message }] } })).toBe(want);
});
