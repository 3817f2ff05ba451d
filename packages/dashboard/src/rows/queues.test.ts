import { kinds } from '@sluice/api';
import { expect, test } from 'vitest';
import { queue } from '../../../core/test/manifests.ts';
import { clusterQueueRow, policyRow } from './queues.ts';

test('a flavor that was taken out of a ClusterQueue has a row while it is held', () => {
  const flavorsReservation = ['new', 'old'].map((name) => ({ name, resources: [{ name: 'cpu', total: '2' }] }));
  const stored = kinds.ClusterQueue.schema.parse({
    ...queue('q', { new: { cpu: 4 } })[0],
    status: { flavorsReservation },
  });
  expect(clusterQueueRow(stored).quotas).toMatchObject([
    { flavor: 'new', resource: 'cpu', nominal: 4, used: 2 },
    { flavor: 'old', resource: 'cpu', nominal: 0, used: 2 },
  ]);
});

test("a policy's settings are labelled by its schema", () => {
  const spec = {
    targetRef: { kind: 'Cohort', name: 'all' },
    history: { halfLife: '24h' },
    budget: { period: 'Day', hours: { cpu: 1 } },
    minRuntime: { withinQueue: '1m', reclaim: '2m' },
    runtime: { default: '1h', max: '8h' },
    backfill: false,
  };
  expect(Object.entries(policyRow({ metadata: { name: 'p' }, spec }).settings)).toEqual([
    ['Backfill', 'Off'],
    ['Default time limit', '1h'],
    ['Longest time limit', '8h'],
    ['Safe from its own queue for', '1m'],
    ['Safe from other queues for', '2m'],
    ['Half-life of past borrowing', '24h'],
  ]);
});
