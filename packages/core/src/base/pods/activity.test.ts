import { defaultConfiguration, timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { presentAmong } from './activity.ts';

const NOW = Date.UTC(2030, 0, 1);
const gated = { schedulingGates: [{ name: 'gate' }] };
const deleted = (secondsAgo) => ({
  deletionTimestamp: timestamp(NOW - secondsAgo * 1000),
  deletionGracePeriodSeconds: 30,
});

test.each([
  ['runs', {}, true, undefined],
  ['waits at a gate', { spec: gated }, true, undefined],
  ['has ended', { status: { phase: 'Failed' } }, false, undefined],
  ['is terminating', { metadata: deleted(20) }, true, NOW + 10_000],
  ['is overdue', { metadata: deleted(30) }, false, undefined],
  ['was deleted at its gate', { metadata: deleted(0), spec: gated }, false, undefined],
])('whether a Pod that %s is present', (_, fields, isPresent, wakeAt) => {
  const pod = { metadata: {}, spec: {}, ...fields };
  expect(presentAmong([pod], defaultConfiguration(), NOW)).toEqual({ present: isPresent ? [pod] : [], wakeAt });
});
