import { expect, test } from 'vitest';
import { Cluster } from '../../core/test/cluster.ts';
import * as objects from '../../core/test/manifests.ts';
import { clusterQueueRow, cohortRow } from '../src/rows/queues.ts';
import { cohortTreesOf, flatten, totalsOf } from './cohort-tree.ts';

const queue = (name, cohort, nominal, used) => ({
  name,
  cohort,
  pending: 1,
  admitted: 0,
  quotas: [{ flavor: 'f', resource: 'cpu', nominal, used }],
});

test('the trees come back in cores, with Cohorts first', () => {
  const queues = [queue('alone', undefined, 2, 6), queue('b', 'c', 1, 0), queue('a', 'c', 0.1, 0.103)];
  const roots = cohortTreesOf(queues, new Map());
  expect(flatten(roots).map(({ name, pending, usages }) => ({ name, pending, ...usages.get('f cpu') }))).toMatchObject([
    { name: 'c', pending: 2, nominal: 1.1 },
    { name: 'a', borrowed: 0.003 },
    { name: 'b', lent: 0.003 },
    { name: 'alone', borrowed: 0, over: 4 },
  ]);
  expect(totalsOf(roots).get('f cpu')).toMatchObject({ nominal: 3.1, over: 4 });
});

test('in random trees, what is drawn as borrowed and as free is what the scheduler lends and would admit', () => {
  let seed = 22;
  const below = (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
  const quota = () => {
    const nominalQuota = below(9);
    const lending = below(3) === 0 && { lendingLimit: below(nominalQuota + 1) };
    return { f: { cpu: { nominalQuota, ...lending, ...(below(4) === 0 && { borrowingLimit: below(5) }) } } };
  };
  for (let round = 0; round < 100; round++) {
    const cohorts = [1, 2, 3, 4].map((i) => objects.cohort(`c${i}`, quota(), { parentName: `c${below(i)}` }));
    const names = ['q0', 'q1', 'q2', 'q3', 'q4', 'q5'];
    const queues = names.flatMap((name) => objects.queue(name, quota(), { cohortName: `c${below(5)}` }));
    const probe = objects.queue('probe', { f: { cpu: 0 } }, { cohortName: 'c0' });
    const cluster = new Cluster({}, objects.flavor('f'), cohorts, queues, probe);
    for (let i = 0; i < 10; i++) cluster.submit(objects.workload(`w${i}`, `q${below(6)}`, { cpu: 1 + below(6) }));

    const reportOf = (name) => cluster.scheduler.clusterQueueReport(name);
    const rows = names.map((name) => clusterQueueRow({ ...cluster.get(name, 'ClusterQueue'), status: reportOf(name) }));
    const cohortRows = cohorts.map(({ metadata: { name } }) => [name, cohortRow(cluster.get(name, 'Cohort'))]);
    const nodes = flatten(cohortTreesOf(rows, new Map(cohortRows)));
    expect(
      nodes.filter(({ usages }) => usages.get('f cpu').over > 0),
      `round ${round}`,
    ).toEqual([]);
    for (const { name, usages } of nodes.filter((node) => node.queue))
      expect(`${usages.get('f cpu').borrowed}`).toBe(reportOf(name).flavorsReservation[0].resources[0].borrowed);
    const { nominal, used, kept } = nodes[0].usages.get('f cpu');
    const free = nominal - used - kept;
    cluster.submit(objects.workload('too-large', 'probe', { cpu: free + 1 }));
    cluster.submit(objects.workload('exact', 'probe', { cpu: free }));
    expect([cluster.holds('too-large'), cluster.holds('exact')], `round ${round}`).toEqual([false, true]);
  }
});
