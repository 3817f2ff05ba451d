import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { FAIR_SHARING, cohort, flavor, queue, workload } from '../../../test/manifests.ts';

const jobs = (queueName, count, from = 0, spec = {}) =>
  Array.from({ length: count }, (_, index) => workload(`${queueName}${from + index}`, queueName, { cpu: 1 }, spec));

function sharing(cpu, featureGates, spec = {}) {
  const queues = ['a', 'b'].flatMap((name) => queue(name, { f: { cpu: 0 } }, { cohortName: 'all', ...spec }));
  return new Cluster({ ...FAIR_SHARING, featureGates }, flavor('f'), cohort('all', { f: { cpu } }), queues);
}

test.each([
  [false, ['b0', 'a2']],
  [true, ['b0', 'b1']],
])('with FairSharingRefill %s, the two free places go to %j', (FairSharingRefill, admitted) => {
  const cluster = sharing(4, { FairSharingRefill }).run(jobs('a', 2));
  expect(cluster.submit(jobs('a', 1, 2), jobs('b', 2)).admitted).toEqual(admitted);
});

test('a cycle takes in eight more heads, and then serves those that it has', () => {
  const cluster = sharing(40, { FairSharingRefill: true }).run(jobs('a', 20));
  const { admitted } = cluster.submit(jobs('a', 1, 20), jobs('b', 30));
  expect([admitted.indexOf('a20'), admitted.length]).toEqual([9, 20]);
});

test('a head that would have to preempt waits for the next cycle', () => {
  const preemption = { reclaimWithinCohort: 'Any' };
  const cluster = sharing(5, { FairSharingRefill: true }, { preemption }).run(jobs('a', 4));
  cluster.apply(jobs('a', 1, 4), jobs('b', 2));
  expect(cluster.scheduler.cycle(cluster.now)).toMatchObject([{ kind: 'reserve', workload: 'default/b0' }]);
  expect(cluster.decide()).toMatchObject([{ kind: 'preempt' }]);
});
