import { Keys } from '@sluice/api';
import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, podSet, queue, workload } from '../../../test/manifests.ts';
import { validateSpreading } from './spreading.ts';

const HOST = 'kubernetes.io/hostname';
const levels = ['zone', 'rack', HOST].map((nodeLabel) => ({ nodeLabel }));
const topology = { apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'Topology', metadata: { name: 't' }, spec: { levels } };
/** The node `a1` is the only one of its rack, in zone `a`. */
const node = (name, cpu) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { [HOST]: name, zone: name[0], rack: name, pool: 'f' } },
  status: { allocatable: { cpu, pods: 99 }, conditions: [{ type: 'Ready', status: 'True' }] },
});
const rule = (topologyKey, maxShareAllowingPlacement, enforcementMode?) => ({
  topologyKey,
  maxShareAllowingPlacement,
  enforcementMode,
});

function site(cpus, TASTopologySpreading = true) {
  const preemption = { withinClusterQueue: 'LowerPriority' };
  const cluster = new Cluster(
    { featureGates: { TASTopologySpreading } },
    [topology, flavor('f', { topologyName: 't', nodeLabels: { pool: 'f' } })],
    Object.entries(cpus).map(([name, cpu]) => node(name, cpu)),
    ['q', 'other'].flatMap((name) => queue(name, { f: { cpu: 99 } }, { preemption, cohortName: 'all' })),
  );
  const hostOf = (name) => {
    const assigned = cluster.get(name).status?.admission?.podSetAssignments[0].topologyAssignment;
    return /"([a-c]\d)"/.exec(JSON.stringify(assigned ?? ''))?.[1] ?? '-';
  };
  return { cluster, hostsOf: (workloads) => workloads.map(({ metadata }) => hostOf(metadata.name)).join(' ') };
}

function replica(name, rules, options = {}) {
  const { job = 'serve', required = 'rack', queueName = 'q', selectors, ...spec } = options;
  const set = podSet({ cpu: 1 }, { topologyRequest: { required } });
  const annotation = JSON.stringify({ workloadLabelSelectors: selectors, rules });
  const template = rules
    ? { ...set.template, metadata: { annotations: { [Keys.podSetTopologySpreading]: annotation } } }
    : set.template;
  return workload(name, queueName, [{ ...set, template }], {
    metadata: { labels: { [Keys.jobUid]: job, app: 'web' } },
    ...spec,
  });
}
const replicas = (count, rules) => Array.from({ length: count }, (_, index) => replica(`r${index}`, rules));
const THREE = { a1: 9, b1: 9, c1: 9 };

test.each([
  ['a third each', THREE, [rule('zone', '0.34')], 'a1 b1 c1 a1 b1 c1'],
  ['a used domain before a new one, and a share that is just met', THREE, [rule('zone', 0.5)], 'a1 b1 a1 b1 a1 b1'],
  ['Required waits', { a1: 9, b1: 1 }, [rule('zone', '500m')], 'b1 a1 a1 - - -'],
  ['Preferred goes on', { a1: 9, b1: 1 }, [rule('zone', 0.5, 'Preferred')], 'b1 a1 a1 a1 a1 a1'],
  ['racks within zones', { a1: 9, a2: 9, b1: 9, b2: 9 }, [rule('rack', 0.5), rule('zone', 0.5)], 'a1 b1 a2 b2 a1 b1'],
  ['a Preferred level that is missing', THREE, [rule('row', 0.5, 'Preferred')], 'a1 a1 a1 a1 a1 a1'],
])('%s', (_, cpus, rules, hosts) => {
  const { cluster, hostsOf } = site(cpus);
  cluster.submit(replicas(6, rules));
  expect(hostsOf(replicas(6, rules))).toBe(hosts);
});

const third = [rule('zone', 0.34)];

test('it spreads over hosts, over queues in one cycle and after a restart, but not without the gate', () => {
  const all = ['q', 'other', 'q'].map((queueName, index) =>
    replica(`r${index}`, [rule(HOST, 0.34)], { queueName, required: HOST }),
  );
  const [on, off] = [site(THREE), site(THREE, false)];
  for (const { cluster } of [on, off]) {
    cluster.submit(all.slice(0, 2));
    cluster.restart().submit(all[2]);
  }
  expect([on.hostsOf(all), off.hostsOf(all)]).toEqual(['a1 b1 c1', 'a1 a1 a1']);
});

test('a group is one job, or what the selectors pick, with or without rules of their own', () => {
  const { cluster, hostsOf } = site(THREE);
  const selectors = [{ key: 'app', operator: 'In', values: ['web'] }];
  const all = [
    replica('plain', undefined, { job: 'x' }),
    replica('own', third, { job: 'y' }),
    replica('all', third, { job: 'z', selectors }),
  ];
  cluster.run(all);
  expect(hostsOf(all)).toBe('a1 a1 b1');
});

test('one that waits says why, and starts when the shares allow it', () => {
  const { cluster } = site({ a1: 9 });
  cluster.submit(replicas(2, third));
  expect(cluster.why('r1').message).toContain('over their share');
  expect(cluster.delete('r0').settle().admitted).toEqual(['r1']);
});

test('it preempts in a domain that it may use, and a victim of its group does not count', () => {
  const { cluster, hostsOf } = site({ a1: 9, b1: 1 });
  cluster.run(replica('filler', undefined, { job: 'x' }), replica('first', third, { priority: 9 }));
  const second = replica('second', third, { priority: 5 });
  expect(Object.keys(cluster.submit(second).preempted)).toEqual(['filler']);
  cluster.release('filler').delete('filler').settle();
  const last = replica('last', third, { priority: 7 });
  expect(Object.keys(cluster.submit(last).preempted)).toEqual(['second']);
  cluster.release('second').settle();
  expect(hostsOf([second, last])).toBe('- b1');
});

test.each([
  [[rule('row', 0.5)], 'no level row'],
  [[rule(HOST, 0.5)], 'below its required level'],
  [[rule('zone', 1)], 'between 0 and 1'],
])('a Workload with the rules %j waits: %s', (rules, message) => {
  const { cluster } = site(THREE);
  cluster.submit(replica('odd', rules));
  expect(cluster.why('odd').message).toContain(message);
});

const inRack = { [Keys.podSetRequiredTopology]: 'rack' };
const annotated = (value, more = inRack) => ({
  path: 'spec.template',
  template: { metadata: { annotations: { [Keys.podSetTopologySpreading]: value && JSON.stringify(value), ...more } } },
});
const grouped = { ...inRack, [Keys.podSetGroupName]: 'g' };

test.each([
  [[annotated({ rules: third })], undefined],
  [[annotated({ rules: [] })], '1 or 2 rules'],
  [[annotated({ rules: [...third, ...third] })], 'of its own'],
  [[annotated({ rules: [rule('zone', 'half')] })], 'between 0 and 1'],
  [[annotated({ rules: third, workloadLabelSelectors: [{ key: 'app', operator: 'In' }] })], 'valid workloadLabel'],
  [[annotated({ rules: third }, {})], 'needs'],
  [[annotated({ rules: third }, grouped), annotated(undefined, grouped)], 'the same'],
])('the webhook finds in %j: %s', (podSets, message) => {
  expect(validateSpreading(podSets).map((error) => error.message.includes(message))).toEqual(message ? [true] : []);
});

test("a variant is spread with the Workloads of its parent's job", () => {
  const { cluster, hostsOf } = site(THREE);
  const [first, second] = replicas(2, [rule('zone', '0.34')]);
  const variant = { ...second, metadata: { ...second.metadata, labels: { [Keys.parentJobUid]: 'serve' } } };
  cluster.run(first).run(variant);
  expect(hostsOf([first, variant])).toBe('a1 b1');
});
