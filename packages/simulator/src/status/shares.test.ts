import { defaultConfiguration, kinds } from '@sluice/api';
import { expect, test } from 'vitest';
import { cohort, FAIR_SHARING, flavor, policy, queue, workload } from '../../../core/test/manifests.ts';
import { LiveCluster } from '../live/live-cluster.ts';
import { Model } from '../model/model.ts';
import { namespaceNamed } from '../model/state.ts';
import { sharesIn } from './shares.ts';

const parsed = (objects) =>
  objects.flat().map((object) => {
    const { schema, namespaced } = kinds[object.kind];
    return schema.parse({ ...object, metadata: { ...(namespaced && { namespace: 'team' }), ...object.metadata } });
  });

/** Of the Cohort's 10 CPUs, `large` with weight 3 borrows 6 and `small` 4. Each has a job that waits. */
function shares(options, more = []) {
  const configuration = defaultConfiguration(FAIR_SHARING);
  const member = (name, weight) => queue(name, { x: { cpu: 0 } }, { cohortName: 'all', fairSharing: { weight } });
  const settings = parsed([flavor('x'), cohort('all', { x: { cpu: 10 } }), member('large', 3), member('small', 1)]);
  const model = new Model({
    configuration,
    objects: [...settings, ...parsed([workload('a', 'large', { cpu: 6 }), workload('b', 'small', { cpu: 4 })])],
    now: 0,
  });
  model.settle();
  const waiting = [
    workload('huge', 'large', { cpu: 99 }, { priority: 9 }),
    workload('early', 'small', { cpu: 1 }),
    workload('late', 'large', { cpu: 1 }),
  ];
  const cluster = new LiveCluster(configuration);
  cluster.update(
    [namespaceNamed('team'), ...settings, ...model.workloads.values(), ...parsed([...waiting, ...more])],
    [],
    0,
  );
  return sharesIn(cluster, options, 0).rows;
}

test('the lower share has the next turn, and a job that can never run has none', () => {
  expect(shares({})).toMatchObject([
    { kind: 'Cohort', name: 'all', waiting: 3 },
    {
      name: 'large',
      parent: 'all',
      weight: 3,
      share: 200,
      pastShare: 0,
      waiting: 2,
      turn: 1,
      next: { job: 'workload/late' },
    },
    { name: 'small', share: 400, turn: 2 },
  ]);
});

test('a past share counts', () => {
  const history = [{ kind: 'ClusterQueue', name: 'large', average: 900, inForce: 900 }];
  const past = { ...policy('all', { history: { halfLife: '24h' } }, 'Cohort'), status: { history } };
  expect(shares({ name: 'all' }, [past]).slice(1)).toMatchObject([
    { share: 500, pastShare: 900, turn: 2 },
    { turn: 1 },
  ]);
});

test("another namespace's jobs and queues are not named", () => {
  expect(JSON.stringify(shares({ workloadsOf: 'other' }))).not.toMatch(/late|early|team/);
  expect(shares({ workloadsOf: 'other', queuesOf: 'other' })).toEqual([]);
});
