import { Keys } from '@sluice/api';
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

  test('a rule for lack of nodes clears one node, and no more', () => {
    const host = 'kubernetes.io/hostname';
    const node = (name) => ({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, labels: { [host]: name, pool: 'f' } },
      status: { allocatable: { cpu: '3', pods: '9' }, conditions: [{ type: 'Ready', status: 'True' }] },
    });
    const topology = {
      apiVersion: 'kueue.x-k8s.io/v1beta2',
      kind: 'Topology',
      metadata: { name: 't' },
      spec: { levels: [{ nodeLabel: host }] },
    };
    const on = (name, cpu) => workload(name, 'a', [podSet({ cpu }, { topologyRequest: { required: host } })]);
    const cluster = new Cluster(
      { ...settings, featureGates },
      [topology, node('x'), node('y'), flavor('f', { topologyName: 't', nodeLabels: { pool: 'f' } })],
      ruled('a', { f: { cpu: 9 } }),
    ).run(on('first', 2), on('second', 2));
    expect(victimsOf(cluster.apply(config(rule({}, 'InsufficientQuota'))), on('new', 2))).toEqual([]);
    expect(victimsOf(cluster, config(rule({}, 'QuotaFeasibleAndInsufficientTopology')))).toEqual(['second']);
  });
});
