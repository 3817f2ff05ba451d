import { kinds } from '@sluice/api';
import { expect, test } from 'vitest';
import { queue } from '../../../core/test/manifests.ts';
import { clusterQueueRow } from './queues.ts';

test('a flavor that was taken out of a ClusterQueue has a row while it is held', () => {
  const flavorsReservation = ['new', 'old'].map((name) => ({ name, resources: [{ name: 'cpu', total: '2' }] }));
  const stored = kinds.ClusterQueue.schema.parse({
    ...queue('q', { new: { cpu: 4 } })[0],
    status: { flavorsReservation },
  });
  expect(clusterQueueRow(stored).accounts).toMatchObject([
    { flavor: 'new', resource: 'cpu', nominal: 4, used: 2 },
    { flavor: 'old', resource: 'cpu', nominal: 0, used: 2 },
  ]);
});
