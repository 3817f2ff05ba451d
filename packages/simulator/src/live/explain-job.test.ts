import { isTrue, keyOf } from '@sluice/api';
import { expect, test } from 'vitest';
import { FAIR_SHARING, flavor, namespace, NOW, policy, queue, stateOf, workload } from '../../test/states.ts';
import { explain } from '../explain/explain.ts';
import { explainLive } from './explain-job.ts';
import { LiveCluster } from './live-cluster.ts';
import { stateAround } from './relevant.ts';

function liveOf({ configuration, objects }) {
  const cluster = new LiveCluster(configuration);
  cluster.update([namespace('default'), ...objects], [], NOW);
  return cluster;
}

function randomState(seed) {
  const pick = (...choices) => choices[(seed = (seed * 48_271) % 2_147_483_647) % choices.length];
  const names = ['a', 'b', 'c', 'apart'];
  const queues = names.map((name) => [
    queue(
      name,
      { f: { cpu: pick(2, 4, 6) } },
      {
        cohortName: name === 'apart' ? undefined : 'all',
        queueingStrategy: pick('StrictFIFO', 'BestEffortFIFO'),
        preemption: {
          withinClusterQueue: pick('Never', 'LowerPriority'),
          reclaimWithinCohort: pick('Never', 'LowerPriority', 'Any'),
        },
      },
    ),
    pick([], [], policy(name, { backfill: true })),
  ]);
  const workloads = Array.from({ length: 70 }, (_, index) =>
    workload(
      `w${index}`,
      pick(...names),
      { cpu: pick(1, 1, 1, 3) },
      { priority: pick(0, 0, 0, 0, 1), maximumExecutionTimeSeconds: pick(600, 3600, 3600) },
    ),
  );
  return stateOf([flavor('f'), queues, workloads], pick({}, FAIR_SHARING));
}

test.each(Array.from({ length: 12 }, (_, index) => index + 1))(
  'what bears on a Workload gives the answer that the whole cluster gives, seed %i',
  (seed) => {
    const state = randomState(seed * 7919);
    const cluster = liveOf(state);
    const waiting = state.objects.filter((object) => object.kind === 'Workload' && !isTrue(object, 'QuotaReserved'));
    expect(waiting.length).toBeGreaterThan(20);
    for (const asked of waiting.filter((_, index) => index % 7 === 0))
      expect(explainLive(cluster, asked, { now: NOW })).toEqual(explain(state, keyOf(asked)));
  },
  60_000,
);

test('a long queue of jobs that are alike is not loaded, and still counts', () => {
  const jobs = (name) =>
    Array.from({ length: 400 }, (_, index) =>
      workload(`${name}${index}`, name, { cpu: 1 }, { maximumExecutionTimeSeconds: 60 }),
    );
  const queues = [
    queue('a', { f: { cpu: 10 } }, { cohortName: 'all' }),
    queue('b', { f: { cpu: 10 } }, { cohortName: 'all' }),
    queue('apart', { f: { cpu: 10 } }),
  ];
  const state = stateOf([flavor('f'), queues, jobs('a'), jobs('b'), jobs('apart')]);
  const cluster = liveOf(state);
  const asked = cluster.workload('default/a399');
  expect(stateAround(cluster, asked, NOW).objects.length).toBeLessThan(250);
  const { place, expectedStart } = explainLive(cluster, asked, { now: NOW });
  expect(place).toMatchObject({ position: 380, of: 380 });
  expect(expectedStart).toBeDefined();
  expect(expectedStart).toEqual(explain(state, 'default/a399').expectedStart);
}, 60_000);
