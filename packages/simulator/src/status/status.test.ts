import { expect, test } from 'vitest';
import { cohort, flavor, localQueue, NOW, policy, queue, stateOf, workload } from '../../test/states.ts';
import { LiveCluster } from '../live/live-cluster.ts';
import { statusOf } from './status.ts';

const inNamespace = (namespace, object) => ({ ...object, metadata: { ...object.metadata, namespace } });

function clusterOf(...manifests) {
  const { configuration, objects } = stateOf([flavor('f'), ...manifests]);
  const cluster = new LiveCluster(configuration);
  cluster.update(objects, [], NOW);
  return cluster;
}
const waiter = (name, queueName, spec?) => workload(name, queueName, { cpu: 9 }, spec);
const lineOf = ({ waiters }) => waiters.map(({ name, position }) => `${position} ${name}`);

test("what waits is in the scheduler's order, whatever its name, and then what is not in line", () => {
  const cluster = clusterOf(queue('a', { f: { cpu: 1 } }), localQueue('held', 'a', { stopPolicy: 'Hold' }), [
    [waiter('stuck', 'held'), waiter('z', 'a'), waiter('m', 'a'), waiter('urgent', 'a', { priority: 1 })],
    [waiter('lost', 'typo'), waiter('off', 'a', { active: false })],
  ]);
  const { roots, withoutQueue } = statusOf(cluster, { waiting: 9 });
  expect(lineOf(roots[0])).toEqual(['1 default/urgent', '2 default/z', '3 default/m', 'undefined default/stuck']);
  expect(withoutQueue).toMatchObject([{ name: 'default/lost' }]);

  cluster.update([], [cluster.workload('default/z')], NOW);
  expect(statusOf(cluster, { waiting: 2 }).roots).toMatchObject([
    { waiters: [{ name: 'default/urgent' }, { name: 'default/m' }], moreWaiters: 1 },
  ]);
});

test('someone confined to a namespace sees their queues and jobs, and a count of the other jobs', () => {
  const [theirs, theirLocal] = queue('secret-team', { f: { cpu: 1 } }, { cohortName: 'c' });
  const cluster = clusterOf(
    queue('a', { f: { cpu: 1 } }, { cohortName: 'c' }),
    theirs,
    [theirLocal, localQueue('a', 'a'), waiter('secret', 'a'), waiter('secret-too', 'typo')].map((object) =>
      inNamespace('secrets', object),
    ),
    waiter('mine', 'a'),
  );
  const status = statusOf(cluster, { waiting: 3, workloadsOf: 'default', queuesOf: 'default' });
  expect(JSON.stringify(status)).not.toContain('secret');
  expect(status.roots).toMatchObject([
    { usage: [{ quota: '2' }], children: [{ waiters: [{ name: 'default/mine', position: 2 }], moreWaiters: 1 }] },
  ]);
});

test('each setting in force is that of the nearest policy, and of two on one target the older', () => {
  const made = (name, day, object) => ({
    ...object,
    metadata: { name, creationTimestamp: `2025-01-0${day}T00:00:00Z` },
  });
  const cluster = clusterOf(queue('a', { f: { cpu: 1 } }, { cohortName: 'c' }), cohort('c'), [
    made('above', 1, policy('c', { runtime: { default: '1h', max: '9h' }, backfill: true }, 'Cohort')),
    made('newer', 3, policy('a', { runtime: { max: '3h' } })),
    made('older', 2, policy('a', { runtime: { max: '2h' } })),
  ]);
  expect(statusOf(cluster, { name: 'a', waiting: 0 }).roots[0].policy).toEqual({
    names: ['older', 'newer', 'above'],
    settings: { runtime: { default: '1h', max: '2h' }, backfill: true },
  });
});
