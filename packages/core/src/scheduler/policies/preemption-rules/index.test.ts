import { isTrue, Keys } from '@sluice/api';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import {
  FAIR_SHARING,
  cohort,
  flavor,
  localQueue,
  podSet,
  policy,
  queue,
  workload,
} from '../../../../test/manifests.ts';
import { HOST, assignmentsOf, nodes, tasFlavor, topology } from '../../../../test/topology.ts';

const featureGates = { ConfigurablePreemptions: true, PriorityBoost: true };
const rule = (selector, trigger = 'Always', rest = {}) => ({
  name: trigger.toLowerCase(),
  activationPolicy: { trigger },
  candidateSelectors: [{ scope: 'WithinCohortTree', ...selector }],
  ...rest,
});
const config = (...rules) => ({
  apiVersion: 'kueue.x-k8s.io/v1alpha1',
  kind: 'PreemptionConfig',
  metadata: { name: 'rules' },
  spec: { rules },
});
function ruled(name, quotas, spec) {
  const [clusterQueue, local] = queue(name, quotas, spec);
  const metadata = { name, labels: { name }, annotations: { [Keys.preemptionConfigName]: 'rules' } };
  return [{ ...clusterQueue, metadata }, local];
}
const job = (name, queueName, labels = {}, spec = {}) =>
  workload(name, queueName, { cpu: 1 }, { metadata: { labels }, ...spec });
const ofClass = (name) => ({
  priority: 0,
  priorityClassRef: { group: 'kueue.x-k8s.io', kind: 'WorkloadPriorityClass', name },
});

describe.each([{}, FAIR_SHARING])('under %j', (settings) => {
  /** Every queue is full within its own quota, so that no usual policy could preempt. */
  function full(gates = featureGates, spec = {}) {
    const boosted = { metadata: { annotations: { [Keys.priorityBoost]: '9' } } };
    return new Cluster(
      { ...settings, featureGates: gates },
      [flavor('f'), cohort('team', [], { parentName: 'all' }), localQueue('side', 'a')],
      ruled('a', { f: { cpu: 2 } }, { cohortName: 'team', ...spec }),
      ruled('b', { f: { cpu: 1 } }, { cohortName: 'team' }),
      ruled('c', { f: { cpu: 1 } }, { cohortName: 'all' }),
    ).run(
      job('own', 'a', { size: '8' }, ofClass('batch')),
      job('beside', 'side', { size: 'many' }),
      job('near', 'b', { size: '2' }),
      job('far', 'c', {}, boosted),
    );
  }
  const victimsOf = (cluster, preemptor = job('new', 'a', { size: '4' }, { priority: 5 })) =>
    Object.keys(cluster.submit(preemptor).preempted);

  test.each([
    [{ scope: 'WithinLocalQueue' }, ['own']],
    [{ scope: 'WithinClusterQueue' }, ['beside']],
    [{ scope: 'WithinParentCohort' }, ['near']],
    [{ clusterQueueSelector: { matchLabels: { name: 'c' } } }, ['far']],
    [{ labelSelector: { matchLabels: { size: '8' } } }, ['own']],
    [{ priority: { matchNames: ['batch'] } }, ['own']],
    [{ scope: 'WithinLocalQueue', priority: { notMatchNames: ['batch'] } }, []],
    [{ priority: { mode: 'Boosted', comparison: 'GreaterThan' } }, ['far']],
    [{ priority: { mode: 'Base', comparison: 'GreaterThan' } }, []],
    [{ numericLabels: [{ key: 'size', comparison: 'GreaterThanOrEqual' }] }, ['own']],
    [{ numericLabels: [{ key: 'size', minValue: 3, maxValue: 7 }] }, []],
    [
      { scope: 'WithinClusterQueue', numericLabels: [{ key: 'size', fallbackValue: -1, comparison: 'LessThan' }] },
      ['beside'],
    ],
    [{ numericLabels: [{ key: 'absent', comparison: 'LessThanOrEqual' }] }, []],
  ])('the selector %j takes %j', (selector, victims) => {
    expect(victimsOf(full().apply(config(rule(selector))))).toEqual(victims);
  });

  test('without the gate, or for another trigger, nobody is preempted', () => {
    expect(victimsOf(full({}).apply(config(rule({}))))).toEqual([]);
    expect(victimsOf(full().apply(config(rule({}, 'QuotaFeasibleAndInsufficientTopology'))))).toEqual([]);
  });

  test("the queue's own policy goes first, then Always, and then the rules for lack of quota", () => {
    const rules = config(rule({}, 'InsufficientQuota'), rule({ clusterQueueSelector: { matchLabels: { name: 'c' } } }));
    const needing = (cpu) =>
      full(featureGates, { preemption: { withinClusterQueue: 'LowerPriority' } })
        .apply(rules)
        .submit(workload('new', 'a', { cpu }, { priority: 5 })).preempted;
    const own = { own: 'InClusterQueue', beside: 'InClusterQueue' };
    expect(needing(2)).toEqual(own);
    expect(needing(3)).toEqual({ ...own, far: 'ConfigurablePreemption' });
    expect(needing(4)).toEqual({ ...own, far: 'ConfigurablePreemption', near: 'ConfigurablePreemption' });
    expect(needing(5)).toEqual({});
  });

  test('a Workload that may use a rule is not held back by an equal one that may not, and gets what it frees', () => {
    const heroes = rule({}, 'Always', { preemptorSelector: { matchLabels: { hero: 'yes' } } });
    const cluster = full().apply(config(heroes), job('plain', 'a'));
    expect(victimsOf(cluster, job('hero', 'a', { hero: 'yes' }))).toEqual(['near']);
    expect(cluster.restart().settle()).toEqual({ admitted: [], preempted: {} });
    expect(cluster.release('near').settle().admitted).toEqual(['hero']);
  });

  test('a new config, or a label on a running Workload or its queue, wakes one that waits', () => {
    const marked = { matchLabels: { mark: 'yes' } };
    const waiting = (...rules) => {
      const cluster = full().apply(rules);
      expect(victimsOf(cluster)).toEqual([]);
      return cluster;
    };
    expect(victimsOf(waiting(), config(rule({})))).toEqual(['near']);
    expect(victimsOf(waiting(config(rule({ labelSelector: marked }))), job('near', 'b', marked.matchLabels))).toEqual([
      'near',
    ]);
    const cluster = waiting(config(rule({ clusterQueueSelector: marked })));
    const c = cluster.get('c', 'ClusterQueue');
    expect(victimsOf(cluster, { ...c, metadata: { ...c.metadata, labels: marked.matchLabels } })).toEqual(['far']);
  });

  test('Workloads that may all take each other come to rest', () => {
    const cluster = full().apply(config(rule({})), job('new', 'a'));
    let rounds = 0;
    for (let victims; (victims = Object.keys(cluster.settle().preempted)).length > 0 && rounds < 99; rounds++)
      for (const name of victims) cluster.release(name);
    expect(rounds).toBeLessThanOrEqual(20);
    expect(['own', 'beside', 'near', 'far', 'new'].filter((name) => cluster.holds(name))).toHaveLength(4);
  });

  test('a minimum runtime protects from rules too', () => {
    const protection = policy('a', { minRuntime: { withinQueue: '1h', reclaim: '1h' } });
    expect(victimsOf(full().apply(protection, config(rule({ scope: 'WithinClusterQueue' }))))).toEqual([]);
  });

  test('a finished job whose Pods remain is taken first, whatever its priority', () => {
    const cluster = full().apply(config(rule({ priority: { mode: 'Boosted', comparison: 'LessThan' } })));
    cluster.patch('far', { conditions: { Finished: true, PodsRemaining: [true, 'LeftOver'] } });
    expect(victimsOf(cluster)).toEqual(['far']);
  });

  /** Two nodes of 3 CPUs, which the queues `a`, `b` and `c` share although they have no Cohort. */
  const sharing = (quotaOfA = 9) =>
    new Cluster(
      { ...settings, featureGates },
      [topology(), tasFlavor('f', 'tas'), ...nodes({ 'b/r/x': 3, 'b/r/y': 3 })],
      ruled('a', { f: { cpu: quotaOfA } }),
      queue('b', { f: { cpu: 6 } }),
      queue('c', { f: { cpu: 6 } }),
    );
  const on = (name, queueName, cpu, spec?) =>
    workload(name, queueName, [podSet({ cpu }, { topologyRequest: { required: HOST } })], spec);
  const FOR_NODES = 'QuotaFeasibleAndInsufficientTopology';
  const anywhere = (selector = {}, trigger = FOR_NODES) =>
    config(rule({ scope: 'AnyClusterQueue', ...selector }, trigger));

  test('a rule for lack of nodes clears one node, and no more', () => {
    const cluster = sharing().run(on('first', 'a', 2), on('second', 'a', 2));
    expect(victimsOf(cluster.apply(config(rule({}, 'InsufficientQuota'))), on('new', 'a', 2))).toEqual([]);
    expect(victimsOf(cluster, config(rule({}, FOR_NODES)))).toEqual(['second']);
  });

  describe('the nodes of another tree', () => {
    const taken = (quotaOfA?) => sharing(quotaOfA).run(on('big', 'b', 3), on('two', 'b', 2), on('one', 'b', 1));
    const spareBig = { labelSelector: { matchExpressions: [{ key: 'big', operator: 'DoesNotExist' }] } };
    const markBig = on('big', 'b', 3, { metadata: { labels: { big: 'yes' } } });

    test.each(['WithinParentCohort', 'WithinCohortTree'])('are out of the reach of %s', (scope) => {
      expect(victimsOf(taken().apply(anywhere({ scope })), on('new', 'a', 3))).toEqual([]);
    });

    test('give no quota', () => {
      const cluster = sharing(3).run(on('own', 'a', 3), on('other', 'b', 3));
      const rules = anywhere(
        { clusterQueueSelector: { matchExpressions: [{ key: 'name', operator: 'DoesNotExist' }] } },
        'Always',
      );
      expect(victimsOf(cluster.apply(rules), on('new', 'a', 3))).toEqual([]);
    });

    test.each([false, true])('go to the preemptor as its victims leave one by one (restart: %s)', (restarts) => {
      const cluster = taken(3).apply(markBig, anywhere(spareBig));
      expect(victimsOf(cluster, on('new', 'a', 3)).sort()).toEqual(['one', 'two']);
      expect(cluster.submit(on('third', 'c', 1)).admitted).toEqual([]);
      cluster.release('one');
      if (restarts) cluster.restart();
      expect(cluster.settle()).toEqual({ admitted: [], preempted: {} });
      // A change of nodes has the claim checked again.
      expect(cluster.submit(nodes({ 'b/r/z': 0 }))).toEqual({ admitted: [], preempted: {} });
      expect(cluster.reserved('b')).toEqual({ 'f/cpu': '5' });
      expect(cluster.release('two').settle()).toEqual({ admitted: ['new'], preempted: {} });
    });

    test("leave the victim's queue charged until the victim has gone", () => {
      const cluster = taken().apply(nodes({ 'b/r/z': 1 }), on('more', 'b', 1), anywhere());
      expect(cluster.submit(on('new', 'a', 3)).admitted).toEqual([]);
      expect(cluster.why('more').message).toContain('does not have 1 cpu free');
    });

    test('are never given twice, and no job waits that could have them', async () => {
      const step = fc.tuple(
        fc.nat(6),
        fc.constantFrom('a', 'b', 'c'),
        fc.integer({ min: 1, max: 3 }),
        fc.nat(3),
        fc.nat(5),
      );
      const property = fc.property(fc.array(step, { minLength: 10, maxLength: 30 }), (steps) => {
        const lower = anywhere({ priority: { mode: 'Base', comparison: 'LessThan' } }, 'Always');
        const cluster = sharing().apply(lower, ruled('b', { f: { cpu: 6 } }));
        const jobs = new Map();
        const running = () => [...jobs.keys()].filter((name) => cluster.holds(name));
        const leaving = () => running().filter((name) => isTrue(cluster.get(name), 'Evicted'));
        const usedOn = (host, least = 0) =>
          running()
            .filter((name) => assignmentsOf(cluster.get(name)) === `${host}:1` && jobs.get(name).priority >= least)
            .reduce((sum, name) => sum + jobs.get(name).cpu, 0);
        for (const [index, queueName, cpu, priority, also] of steps) {
          const name = `w${index}`;
          if (jobs.delete(name)) cluster.delete(name);
          else cluster.apply((jobs.set(name, { queueName, cpu, priority }), on(name, queueName, cpu, { priority })));
          if (also < 2 && leaving().length > 0) cluster.release(leaving()[0]);
          if (also === 0) cluster.restart();
          cluster.settle();
          expect(Math.max(usedOn('x'), usedOn('y'))).toBeLessThanOrEqual(3);
        }
        while (leaving().length > 0) cluster.release(leaving()[0]).settle();
        // This lets each preempt a victim again.
        cluster.restart().settle();
        while (leaving().length > 0) cluster.release(leaving()[0]).restart().settle();
        for (const [, { queueName, cpu, priority }] of jobs.entries().filter(([name]) => !cluster.holds(name))) {
          const least = queueName === 'c' ? 0 : priority;
          expect(cpu + Math.min(usedOn('x', least), usedOn('y', least))).toBeGreaterThan(3);
        }
      });
      await fc.assert(property, { seed: 26, numRuns: 100 });
    });

    test('are taken once a label there lets a rule select them', () => {
      const cluster = taken().apply(anywhere({ labelSelector: { matchLabels: { big: 'yes' } } }));
      expect(victimsOf(cluster, on('new', 'a', 3))).toEqual([]);
      expect(victimsOf(cluster, markBig)).toEqual(['big']);
    });

    test('are taken once a minimum runtime there is over', () => {
      const cluster = taken().apply(policy('b', { minRuntime: { reclaim: '1h' } }), anywhere());
      expect(victimsOf(cluster, on('new', 'a', 3))).toEqual([]);
      expect(cluster.why('new').reason).toBe('WaitingForMinRuntime');
      cluster.now = cluster.scheduler.wakeAt;
      expect(Object.keys(cluster.settle().preempted)).toEqual(['big']);
    });
  });
});
