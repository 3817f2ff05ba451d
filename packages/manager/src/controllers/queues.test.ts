import { expect, test } from 'vitest';
import { flavor, queue, workload } from '../../../core/test/manifests.ts';
import { simulatedManager } from '../../test/simulated-manager.ts';

const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, { cpu: 1 }]));

test.for([
  { name: 'a flavor', quotas: { new: { cpu: 4 } }, held: 2, gone: 1 },
  { name: 'a resource', quotas: { old: { memory: 4 } }, held: 2, gone: 1 },
  { name: 'a flavor, from a status that is full,', quotas: many(64), held: 64, gone: 64 },
])('$name that is taken out of a queue shows until its job has gone', async ({ quotas, held, gone }) => {
  const manager = await simulatedManager({ metrics: { enableClusterQueueResources: true } });
  const [before, running] = [queue('q', { old: { cpu: 4 } }), workload('w', 'q', { cpu: 3 })];
  await manager.create(flavor('old'), before, running);
  const [clusterQueue] = queue('q', quotas);
  await manager.patch(clusterQueue, { spec: clusterQueue.spec });

  function shown() {
    const lists = before.flatMap((one) => {
      const { flavorsReservation, flavorsUsage } = manager.get(one).status;
      return [flavorsReservation, flavorsUsage];
    });
    const pairs = lists.map((list) =>
      list.flatMap(({ name, resources }) => resources.map((one) => `${name} ${one.name} ${one.total}`)),
    );
    const families = [
      'cluster_queue_resource_usage',
      'cluster_queue_resource_reservation',
      'local_queue_resource_usage',
    ];
    return {
      sizes: pairs.map(({ length }) => length),
      status: pairs.flat().filter((pair) => pair.startsWith('old cpu')),
      metrics: families.flatMap((name) => manager.values(`kueue_${name}`, { flavor: 'old', resource: 'cpu' })),
    };
  }
  expect(shown()).toEqual({ sizes: Array(4).fill(held), status: Array(4).fill('old cpu 3'), metrics: [3, 3, 3] });
  await manager.delete(running);
  expect(shown()).toEqual({ sizes: Array(4).fill(gone), status: [], metrics: [] });
});
