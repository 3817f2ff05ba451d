import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { cohort, FAIR_SHARING, flavor, podSet, queue, workload } from '../../../test/manifests.ts';

const range = (length) => Array.from({ length }, (_, index) => index);
const PREEMPTS = { preemption: { reclaimWithinCohort: 'Any', withinClusterQueue: 'LowerPriority' } };
const FLAVORS = range(17).map((index) => `f${index}`);

function withFlavors(cpu) {
  const flavors = FLAVORS.map((name) => flavor(name, { nodeLabels: { pool: name } }));
  return new Cluster({}, flavors, queue('a', Object.fromEntries(FLAVORS.map((name) => [name, { cpu }]))));
}

describe('the work for one Workload is bounded', () => {
  test('where its flavor scans would repeat only after millions of tries', () => {
    const inLast = (count) => {
      const matchExpressions = [{ key: 'pool', operator: 'In', values: FLAVORS.slice(-count) }];
      return {
        affinity: {
          nodeAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
          },
        },
      };
    };
    const sets = [16, 9, 5, 7, 11, 13, 17].map((count) =>
      podSet({ cpu: 1 }, { name: `s${count}`, pod: inLast(count) }),
    );
    const cluster = withFlavors(100);
    cluster.submit(workload('odd', 'a', [...sets, podSet({ cpu: 101 }, { name: 'last' })]));
    expect(cluster.why('odd').reason).toBe('ExceedsMaxQuota');
  });

  test('past the limit it alone waits, with the cause, and is searched in full only now and then', () => {
    const cluster = withFlavors(3);
    const sets = range(18).map((index) => podSet({ cpu: 2 }, { name: `s${index}` }));
    expect(cluster.submit(workload('odd', 'a', sets), workload('plain', 'a', { cpu: 1 })).admitted).toEqual(['plain']);
    expect(cluster.why('odd')).toEqual({ reason: 'ExceedsSearchLimit', message: expect.stringContaining('steps') });
    expect(cluster.scheduler.wakeAt).toBeLessThanOrEqual(cluster.now + 10_000);
  });
});

describe.each([{}, FAIR_SHARING])('in a full Cohort: %j', (config) => {
  function full(queues) {
    const members = range(queues).map((index) =>
      queue(`q${index}`, { f: { cpu: 0 } }, { cohortName: 'all', ...PREEMPTS }),
    );
    const cluster = new Cluster(config, flavor('f'), cohort('all', { f: { cpu: 4 * queues } }), ...members);
    cluster.submit(...range(4 * queues).map((index) => workload(`runs${index}`, `q${index % queues}`, { cpu: 1 })));
    return cluster.apply(
      range(5 * queues).map((index) =>
        workload(`waits${index}`, `q${index % queues}`, { cpu: 2 + Math.floor(index / queues) }),
      ),
    );
  }

  test('an arrival or an end has nobody else tried again', () => {
    const cluster = full(20);
    cluster.settle();
    const { attempts } = cluster.scheduler;
    cluster.submit(workload('late', 'q0', { cpu: 9 }));
    cluster.delete('runs0').settle();
    expect(cluster.scheduler.attempts).toBe(attempts + 1);
  });

  test('a long cycle pauses, another tree has its turn, and what changes meanwhile is heeded', () => {
    const cluster = full(400).apply(queue('alone', { f: { cpu: 1 } }));
    const { scheduler } = cluster;
    const before = scheduler.attempts;
    expect(scheduler.cycle(cluster.now)).toEqual([]);
    expect(scheduler.attempts - before).toBeLessThan(2000);
    cluster
      .apply(workload('other', 'alone', { cpu: 1 }))
      .delete('waits399')
      .delete('runs0')
      .delete('runs400');
    // The search had passed `waits0` when the two CPUs became free.
    expect(cluster.settle().admitted).toEqual(['other', 'waits0']);
  });
});
