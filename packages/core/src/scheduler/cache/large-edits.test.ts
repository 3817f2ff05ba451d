import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, localQueue, namespace, queue, workload } from '../../../test/manifests.ts';

const COUNT = 2500;
const selecting = (team) => queue('a', { f: { cpu: 3 } }, { namespaceSelector: { matchLabels: { team } } })[0];

describe('an edit that bears on thousands of Workloads', () => {
  function waiting(...others) {
    const cluster = new Cluster({}, flavor('f'), selecting('x'), ...others);
    // The last to arrive goes first, so a decision made halfway through the edit would be a wrong one.
    const all = Array.from({ length: COUNT }, (_, index) =>
      workload(`w${index}`, 'a', { cpu: 1 }, { priority: index }),
    );
    expect(cluster.submit(...all).admitted).toEqual([]);
    cluster.scheduler.takeChanges();
    return cluster;
  }
  const inTeam = (team) => namespace(new Cluster().namespace, { team });

  test.each([
    ['of a namespace', [inTeam('y'), localQueue('a', 'a')], inTeam('x')],
    ['of a ClusterQueue', [inTeam('y'), localQueue('a', 'a')], selecting('y')],
    ['that creates their LocalQueue', [inTeam('x')], localQueue('a', 'a')],
    [
      'that resumes their LocalQueue',
      [inTeam('x'), localQueue('a', 'a', { stopPolicy: 'Hold' })],
      localQueue('a', 'a'),
    ],
  ])('%s is applied in parts, and decided on as a whole', (_, before, edit) => {
    const cluster = waiting(...before).apply(edit);
    expect(cluster.scheduler.cycle(cluster.now)).toEqual([]);
    expect(cluster.scheduler.takeChanges().workloads.size).toBeLessThan(COUNT);
    cluster.delete(`w${COUNT - 1}`);
    expect(cluster.settle().admitted).toEqual([2, 3, 4].map((back) => `w${COUNT - back}`));
    expect(cluster.scheduler.clusterQueueReport('a').pendingWorkloads).toBe(COUNT - 4);
  });
});
