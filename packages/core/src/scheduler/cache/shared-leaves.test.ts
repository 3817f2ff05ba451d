import { Keys } from '@sluice/api';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { BLOCK, HOST, RACK, assignmentsOf, nodes, podSet, podSpec, queue, tasFlavor } from '../../../test/topology.ts';
import { topology, work } from '../../../test/topology.ts';
import { readAssignment } from '../topology/assignment.ts';

/** Each is a Topology, a flavor over all nodes, and a queue. */
const LEVELS = { hosts: [BLOCK, RACK, HOST], flat: [HOST], racks: [BLOCK, RACK], blocks: [BLOCK] };

const manifestsFor = (name) => [
  { ...topology(LEVELS[name]), metadata: { name } },
  { ...tasFlavor(name), spec: { topologyName: name, nodeLabels: { pool: 'tas' } } },
  ...queue(name, [{ [name]: { cpu: 100 } }], { cohortName: 'all', preemption: { reclaimWithinCohort: 'Any' } }),
];
const site = (hosts, names = Object.keys(LEVELS)) => new Cluster({}, nodes(hosts), names.flatMap(manifestsFor));
const ask = (name, queueName, count, cpu = 1, rest = {}) =>
  work(name, podSet(count, { unconstrained: true }, { requests: { cpu }, ...rest }), { queueName });
const fateOf = (cluster, name) => (cluster.settle(), assignmentsOf(cluster.get(name)) ?? 'waits');
const podOf = (workload, index, nodeName, cpu) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    name: `${workload}-${index}`,
    labels: { [Keys.podSet]: 'main' },
    annotations: { [Keys.workload]: workload, [Keys.podSetUnconstrainedTopology]: 'true' },
  },
  spec: podSpec({ cpu }, { nodeName }),
});
const RACK_OF_TWO = { 'b/r/a': 4, 'b/r/b': 4 };

describe('flavors over the same nodes', () => {
  const pairs = Object.keys(LEVELS).flatMap((first) => Object.keys(LEVELS).map((second) => [first, second]));
  test.each(pairs)('what is taken through %s is not free through %s', (first, second) => {
    const cluster = site(RACK_OF_TWO).run(ask('one', first, 6));
    cluster.apply(ask('big', second, 3), ask('small', second, 2)).settle();
    expect([cluster.holds('big'), cluster.holds('small')]).toEqual([false, true]);
    cluster.restart().settle();
    expect(cluster.holds('big')).toBe(false);
    cluster.delete('one').settle();
    expect(cluster.holds('big')).toBe(true);
  });

  test('two Workloads of one cycle do not get the same room', () => {
    const cluster = site(RACK_OF_TWO);
    expect(cluster.submit(ask('one', 'racks', 2, 4), ask('two', 'hosts', 1, 4)).admitted).toHaveLength(1);
  });

  test('a Pod of a rack counts where it is bound, and the node that was kept for it is free', () => {
    const cluster = site(RACK_OF_TWO).run(ask('one', 'racks', 1, 4));
    cluster.apply(ask('picky', 'hosts', 1, 4, { nodeSelector: { [HOST]: 'a' } }));
    expect(fateOf(cluster, 'picky')).toBe('waits');
    cluster.apply(podOf('one', 0, 'b', 4));
    expect(fateOf(cluster, 'picky')).toBe('a:1');
    expect(fateOf(cluster.apply(ask('last', 'flat', 1)), 'last')).toBe('waits');
  });

  test('room is kept on a node that the Pod can go to', () => {
    const cluster = site(RACK_OF_TWO).run(ask('one', 'racks', 1, 4, { nodeSelector: { [HOST]: 'b' } }));
    expect(fateOf(cluster.apply(ask('two', 'hosts', 1, 4)), 'two')).toBe('a:1');
  });

  test('a leader is charged where it leaves its workers their room', () => {
    const request = { required: RACK, podSetGroupName: 'g' };
    const group = [podSet(2, request, { requests: { cpu: 2 } }), podSet(1, request, { name: 'leader' })];
    const cluster = site({ 'b/r/a': 2, 'b/r/b': 3 }).run(work('one', group, { queueName: 'racks' }));
    expect(fateOf(cluster.apply(ask('two', 'hosts', 1)), 'two')).toBe('waits');
  });

  test('a flavor that comes later sees what is taken', () => {
    const cluster = site(RACK_OF_TWO, ['racks']).run(ask('one', 'racks', 2, 3));
    cluster.apply(manifestsFor('hosts'), ask('two', 'hosts', 1, 2));
    expect(fateOf(cluster, 'two')).toBe('waits');
  });

  test.each([
    ['racks', 'hosts'],
    ['hosts', 'racks'],
  ])('a Workload on %s is preempted for one on %s, which keeps the room', (theirs, ours) => {
    const preemption = { withinClusterQueue: 'LowerPriority' };
    const without = (flavor) =>
      queue('main', [{ [theirs]: { cpu: 100 }, [ours]: { cpu: 100 }, [flavor]: { cpu: 0 } }], { preemption });
    const cluster = site(RACK_OF_TWO)
      .apply(without(ours))
      .run(ask('low', 'main', 2, 4))
      .apply(without(theirs));
    const high = ask('high', 'main', 2, 4);
    expect(cluster.submit({ ...high, spec: { ...high.spec, priority: 9 } }).preempted).toHaveProperty('low');
    cluster.submit(ask('other', 'flat', 1));
    expect(cluster.release('low').settle().admitted).toEqual(['high']);
  });
});

/** A node for each Pod, with none overfilled, if there is a way. `turn` decides which way is found. */
function nodesFor([pod, ...others], free, turn = 0) {
  if (!pod) return [];
  for (const host of [...pod.hosts.slice(turn % pod.hosts.length), ...pod.hosts.slice(0, turn % pod.hosts.length)]) {
    const rest = free[host] >= pod.cpu && nodesFor(others, { ...free, [host]: free[host] - pod.cpu }, turn >> 1);
    if (rest) return [host, ...rest];
  }
  return undefined;
}

const PATHS = ['b/r1/a', 'b/r1/e', 'b/r2/c', 'b/r2/d'];
const hostsIn = (values) =>
  PATHS.filter((path) => `/${path}/`.includes(`/${values.join('/')}/`)).map((path) => path.at(-1));

/** Plays random stories, in which kube-scheduler binds Pods wherever it likes, and judges the Pods after each step. */
function stories(names, bindsAtOnce, check) {
  const size = fc.integer({ min: 1, max: 4 });
  const submit = fc.tuple(fc.constant('submit'), fc.constantFrom(...names), fc.integer({ min: 1, max: 3 }), size);
  const other = fc.tuple(fc.constantFrom('bind', 'bind', 'bind', 'end', 'restart'), fc.nat());
  const story = fc.array(fc.oneof(submit, other), { maxLength: 20, size: 'max' });
  return fc.property(fc.tuple(size, size, size, size), story, (sizes, steps) => {
    const cluster = site(Object.fromEntries(PATHS.map((path, i) => [path, sizes[i]])), names);
    const whole = Object.fromEntries(PATHS.map((path, i) => [path.at(-1), sizes[i]]));
    const [cpus, bound] = [new Map(), new Map()];
    const podsNow = () =>
      [...cpus].flatMap(([name, cpu]) => {
        const stored = cluster.get(name).status?.admission?.podSetAssignments[0].topologyAssignment;
        const domains = stored ? readAssignment(stored).domains : [];
        const slots = domains.flatMap(({ values, count }) => Array(count).fill(hostsIn(values)));
        return slots.map((hosts, index) => ({ name, index, cpu, hosts: bound.get(`${name}-${index}`) ?? hosts }));
      });
    function bind(turn) {
      const pods = podsNow();
      for (const [at, host] of (nodesFor(pods, whole, turn) ?? []).entries()) {
        const { name, index, cpu } = pods[at];
        if (!bindsAtOnce && at !== turn % pods.length) continue;
        bound.set(`${name}-${index}`, [host]);
        cluster.apply(podOf(name, index, host, cpu));
      }
    }
    function end(name) {
      for (const pod of podsNow()) if (pod.name === name) cluster.delete(`${name}-${pod.index}`, 'Pod');
      cpus.delete(name);
      cluster.delete(name);
    }
    for (const [at, [what, which, count, cpu]] of steps.entries()) {
      if (what === 'submit') cluster.apply(ask(`w${at}`, which, count, cpus.set(`w${at}`, cpu).get(`w${at}`)));
      if (what === 'end' && cpus.size > 0) end([...cpus.keys()][which % cpus.size]);
      if (what === 'bind' || (what === 'restart' && bindsAtOnce)) bind(which);
      if (what === 'restart') cluster.restart();
      cluster.settle();
      check(podsNow(), whole);
    }
    // Nothing has leaked.
    for (const name of cpus.keys()) end(name);
    for (const name of names) cluster.run(ask('all', name, sum(sizes))).delete('all');
  });
}

const sum = (amounts) => amounts.reduce((all, one) => all + one, 0);

test('all that is admitted, through whichever Topology, can run at once', async () => {
  const property = stories(Object.keys(LEVELS), true, (pods, whole) => expect(nodesFor(pods, whole)).toBeDefined());
  await fc.assert(property, { seed: 5, numRuns: 300 });
});

test('while only some Pods are bound, no node and no rack is booked twice', async () => {
  const domains = [...PATHS.map((path) => [path.at(-1)]), hostsIn(['r1']), hostsIn(['r2'])];
  const property = stories(['hosts', 'flat', 'racks'], false, (pods, whole) => {
    for (const domain of domains) {
      const inside = pods.filter(({ hosts }) => hosts.every((host) => domain.includes(host)));
      expect(sum(inside.map(({ cpu }) => cpu))).toBeLessThanOrEqual(sum(domain.map((host) => whole[host])));
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 300 });
});
