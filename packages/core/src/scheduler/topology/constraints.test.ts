// Volumes, host ports and anti-affinity, through the whole scheduler.
import { Keys, Pod, matchesSelector } from '@sluice/api';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { policy } from '../../../test/manifests.ts';
import {
  BLOCK,
  HOST,
  RACK,
  assignmentsOf,
  nodes,
  podSet,
  queue,
  slices,
  tasFlavor,
  topology,
  work,
} from '../../../test/topology.ts';
import { bound, claimsOf, withDetails } from '../../../test/volumes.ts';
import { trimPod } from '../../controllers/pods/trim.ts';
import * as fc from 'fast-check';

const ZONE = 'topology.kubernetes.io/zone';
const inZone = (zone) => ({ cpu: 4, labels: { [ZONE]: zone } });
const NODES = { 'b/r1/a': inZone('x'), 'b/r1/b': inZone('y'), 'b/r2/c': inZone('x'), 'b/r2/d': inZone('y') };
const ANYWHERE = { unconstrained: true };

const domainId = (all = NODES, { levels, ...spec } = {}) =>
  new Cluster({}, topology(levels), tasFlavor(), nodes(all), queue('main', undefined, spec));

const apart = (topologyKey, matchLabels = { app: 'db' }, rest = {}) => ({
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels }, ...rest }],
    },
  },
});
const container = (port) => ({ resources: { requests: { cpu: 1 } }, ports: [{ containerPort: 80, ...port }] });
const listening = (port = { hostPort: 80 }) => ({ containers: [container(port)] });
const DB = { labels: { app: 'db' } };

function pods(count, { labels, request = ANYWHERE, ...spec } = {}) {
  const set = podSet(count, request, spec);
  return { ...set, template: { ...set.template, metadata: { labels } } };
}

const foreign = (nodeName, { labels, namespace = 'default', annotations, ...spec } = {}) =>
  trimPod(
    Pod.parse({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: `on-${nodeName}`, namespace, labels, annotations },
      spec: { nodeName, containers: [{ name: 'main' }], ...spec },
    }),
  );

const outcome = (cluster, name = 'train') => assignmentsOf(cluster.get(name)) ?? cluster.why(name).message;
function placed(cluster, workload) {
  cluster.submit(workload);
  return outcome(cluster, workload.metadata.name);
}
const exactly = (want) => (typeof want === 'string' ? new RegExp(`^${want.replaceAll('|', '\\|')}$`) : want);

describe('among its own Pods', () => {
  const sidecar = (restartPolicy) => ({ initContainers: [{ ports: [{ hostPort: 80 }], restartPolicy }] });
  test.each([
    ['a container port is no host port', 2, listening({}), 'a:2'],
    ['a host port allows one on a node', 2, listening(), 'a:1 b:1'],
    ['so does any port on the host network', 2, { ...listening({}), hostNetwork: true }, 'a:1 b:1'],
    ["so does a sidecar's", 2, sidecar('Always'), 'a:1 b:1'],
    ["an init container's does not", 2, sidecar(undefined), 'a:2'],
    ['too few nodes are explained', 5, listening(), /room for 4 of 5 Pods, as a host port allows one Pod on a node/],
    ['anti-affinity by host', 3, { ...DB, ...apart(HOST) }, 'a:1 b:1 c:1'],
    ['anti-affinity to others', 3, apart(HOST), 'a:3'],
    ['anti-affinity by rack', 2, { ...DB, ...apart(RACK) }, 'a:1 c:1'],
    ['too few racks', 3, { ...DB, ...apart(RACK) }, /anti-affinity among them, by rack/],
    ['a key across the levels', 2, { ...DB, ...apart(ZONE), request: { required: RACK } }, 'a:1 b:1'],
    ['a key that no node has', 2, { ...DB, ...apart('room') }, 'a:2'],
    ['a label that the controller adds', 2, apart(HOST, {}, { matchLabelKeys: ['hash'] }), 'a:1 b:1'],
    ['one that must differ', 2, apart(HOST, {}, { mismatchLabelKeys: ['hash'] }), 'a:2'],
    ["the job's name", 2, apart(HOST, { 'job-name': 'train' }), 'a:1 b:1'],
  ])('%s', (_, count, traits, want) => {
    const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name: 'train', uid: 'job' }];
    const workload = { ...work('train', pods(count, traits)), metadata: { name: 'train', ownerReferences } };
    expect(placed(domainId(), workload)).toMatch(exactly(want));
  });

  const request = { required: BLOCK, podSetGroupName: 'all' };
  test.each([
    ['a port', listening(), listening(), 'a:1 | b:1 c:1'],
    ['anti-affinity by host', apart(HOST), DB, 'a:1 | b:2'],
    ['anti-affinity by rack', apart(RACK), DB, 'a:1 | c:2'],
  ])('%s keeps a leader from its workers', (_, leader, workers, want) => {
    const sets = [pods(1, { ...leader, request, name: 'leader' }), pods(2, { ...workers, request })];
    expect(placed(domainId(), work('train', sets))).toBe(want);
  });

  test('a pod set keeps away from an earlier one', () => {
    expect(placed(domainId(), work('train', [pods(1, { ...DB, name: 'db' }), pods(1, apart(RACK))]))).toBe('a:1 | c:1');
  });

  test('a leaf of several nodes takes as many Pods with a host port as it has nodes', () => {
    const cluster = domainId(NODES, { levels: [BLOCK, RACK] });
    expect(placed(cluster, work('first', pods(1, listening())))).toBe('b/r1:1');
    expect(placed(cluster, work('train', pods(3, listening())))).toBe('b/r1:1 b/r2:2');
  });
});

describe('beside other Pods', () => {
  const port = (rest) => listening({ hostPort: 80, ...rest });
  const cases = [
    ['the same port', port(), port(), 'b:1'],
    ['another port', port(), port({ hostPort: 81 }), 'a:1'],
    ['another protocol', port(), port({ protocol: 'UDP' }), 'a:1'],
    ['another address', port({ hostIP: '10.0.0.1' }), port({ hostIP: '10.0.0.2' }), 'a:1'],
    ['one address and all', port({ hostIP: '10.0.0.1' }), port(), 'b:1'],
    ['our anti-affinity', DB, apart(HOST), 'b:1'],
    ['their anti-affinity', apart(HOST), DB, 'b:1'],
    ['ours by rack', DB, apart(RACK), 'c:1'],
    ['theirs by rack', apart(RACK), DB, 'c:1'],
    ['theirs by zone', apart(ZONE), DB, 'b:1'],
    ['theirs to other labels', apart(RACK), { labels: { app: 'web' } }, 'a:1'],
  ];
  test.each(cases)('%s, against a foreign Pod', (_, theirs, ours, want) => {
    expect(placed(domainId().apply(foreign('a', theirs)), work('train', pods(1, ours)))).toBe(want);
  });
  test.each(cases)('%s, against a Workload of the same moment, and after a restart', (_, theirs, ours, want) => {
    const [first, second] = [work('first', pods(1, theirs)), work('train', pods(1, ours))];
    expect(placed(domainId().apply(first), second)).toBe(want);
    expect(placed(domainId().run(first).restart(), second)).toBe(want);
  });

  test.each([
    ['its own by default', {}, 'a:1'],
    ['those listed', { namespaces: ['other'] }, 'b:1'],
    ['all', { namespaceSelector: {} }, 'b:1'],
    ['those selected', { namespaceSelector: { matchLabels: { team: 'x' } } }, 'b:1'],
    ['and no other', { namespaceSelector: { matchLabels: { team: 'y' } } }, 'a:1'],
  ])('a term covers the namespaces: %s', (_, scope, want) => {
    const other = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'other', labels: { team: 'x' } } };
    const cluster = domainId().apply(other, foreign('a', { ...DB, namespace: 'other' }));
    expect(placed(cluster, work('train', pods(1, apart(HOST, undefined, scope))))).toBe(want);
  });

  test('a managed Pod of a flavor without a topology has the labels of its Workload', () => {
    const pod = foreign('a', { labels: { [Keys.podSet]: 'main' }, annotations: { [Keys.workload]: 'plain' } });
    const cluster = domainId().apply(work('plain', pods(1, DB), { queueName: 'other' }), pod);
    expect(placed(cluster, work('train', pods(1, apart(HOST))))).toBe('b:1');
  });

  test('a Workload that anti-affinity keeps out holds up none of its shape, and starts when the Pod ends', () => {
    const cluster = domainId().apply(work('train', pods(1, DB)), work('web', pods(1)), foreign('a', apart(BLOCK)));
    expect(cluster.settle().admitted).toEqual(['web']);
    expect(outcome(cluster)).toMatch(/4 by Pod anti-affinity/);
    cluster.now += 1000;
    expect(cluster.delete('on-a', 'Pod').settle().admitted).toEqual(['train']);
  });

  test('two queues do not hand out one port in one cycle', () => {
    const cluster = domainId(NODES, { cohortName: 'all' }).apply(queue('second', undefined, { cohortName: 'all' }));
    cluster.submit(work('first', pods(1, listening())), work('train', pods(1, listening()), { queueName: 'second' }));
    expect([outcome(cluster, 'first'), outcome(cluster)]).toEqual(['a:1', 'b:1']);
  });

  test.each([
    ['port', listening(), listening()],
    ['anti-affinity', apart(BLOCK), DB],
  ])('only the Workload whose %s is in the way is preempted', (_, theirs, ours) => {
    const cluster = domainId({ 'b/r1/a': 4 }, { preemption: { withinClusterQueue: 'LowerPriority' } });
    cluster.run(work('rival', pods(1, theirs)), work('bystander', pods(1)));
    expect(Object.keys(cluster.submit(work('train', pods(1, ours), { priority: 9 })).preempted)).toEqual(['rival']);
    expect(cluster.delete('rival').settle().admitted).toEqual(['train']);
  });

  test.each([
    ['port', listening(), listening()],
    ['anti-affinity', DB, apart(BLOCK)],
  ])('backfill lets no long job start whose %s would delay the reserved start', (_, reserved, later) => {
    const cluster = domainId({ 'b/r1/a': 8 }).apply(policy('main', { backfill: true }));
    const lasting = (name, set, seconds) => work(name, set, { maximumExecutionTimeSeconds: seconds });
    cluster.run(lasting('first', pods(4), 3600));
    cluster.submit(work('big', [pods(1, { ...reserved, name: 'head' }), pods(5)]));
    expect(cluster.submit(work('long', pods(1, later)), work('plain', pods(1))).admitted).toEqual(['plain']);
    expect(cluster.submit(lasting('brief', pods(1, later), 60)).admitted).toEqual(['brief']);
  });
});

describe('a bound volume', () => {
  const mounting = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
  const [, claim] = bound('data', HOST, 'c');
  const labelled = (labels) => [
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'pv-data', labels } },
    claim,
  ];
  const selected = { name: 'data', annotations: { 'volume.kubernetes.io/selected-node': 'd' } };
  test.each([
    ['on a node', bound('data', HOST, 'c'), 'c:2'],
    ['in a zone', bound('data', ZONE, 'y'), 'b:2'],
    ['with a zone label', labelled({ [ZONE]: 'w__y' }), 'b:2'],
    ['with the old zone label', labelled({ 'failure-domain.beta.kubernetes.io/zone': 'y' }), 'b:2'],
    ['that any node reaches', labelled({}), 'a:2'],
    ['that is being made for a node', [{ ...claim, metadata: selected, spec: {} }], 'd:2'],
    ['of no claim', [], 'a:2'],
    ['out of reach', bound('data', HOST, 'z'), /4 by a bound volume/],
  ])('%s', (_, objects, want) => {
    expect(placed(domainId().apply(objects), work('train', pods(2, mounting)))).toMatch(exactly(want));
  });

  test('that goes wakes its Workload, which held up no other', () => {
    const cluster = domainId().apply(bound('data', HOST, 'z'), work('train', pods(2, mounting)), work('web', pods(2)));
    expect(cluster.settle().admitted).toEqual(['web']);
    expect(cluster.delete('data', 'PersistentVolumeClaim').settle().admitted).toEqual(['train']);
  });

  test.each([
    ['each rank its node', 'd a d', ANYWHERE, 'd:1 a:1 d:1'],
    ['the others the rack of the one that is bound', '- d -', { required: RACK }, 'c:1 d:1 c:1'],
    ['no place in two racks', 'a d', { required: RACK }, /in one rack on a node that its own volumes allow/],
    ['a wider domain than it prefers', 'd a', { preferred: RACK }, 'd:1 a:1'],
    ['a slice the rack of its member', '- d b -', slices(RACK, 2), 'c:1 d:1 b:1 a:1'],
    ['the bound ranks the first choice', '- a a a a', ANYWHERE, 'b:1 a:4'],
    ['no place beyond the capacity', 'a a a a a', ANYWHERE, /its own volumes allow/],
    ['a single Pod its node', 'c', ANYWHERE, 'c:1'],
  ])('of its own gives %s', (_, hosts, request, want) => {
    const workload = withDetails(work('train', pods(hosts.split(' ').length, { request })));
    expect(placed(domainId().apply(claimsOf(hosts)), workload)).toMatch(exactly(want));
  });
});

test('no placement breaks a rule of kube-scheduler', async () => {
  const all = { ...NODES, 'b2/r3/e': inZone('x'), 'b2/r4/f': 4 };
  const labelsOf = Object.fromEntries(nodes(all).map(({ metadata }) => [metadata.name, metadata.labels]));
  const maybe = (...values) => fc.constantFrom(undefined, ...values);
  const traits = {
    app: fc.constantFrom('db', 'web', 'cache'),
    port: maybe(undefined, 80, 81),
    key: maybe(undefined, HOST, RACK, ZONE),
    shuns: fc.constantFrom('db', 'web'),
  };
  const specOf = ({ app, port, key, shuns }) => ({
    labels: { app },
    ...(port && listening({ hostPort: port })),
    ...(key && apart(key, { app: shuns })),
  });
  const host = fc.constantFrom(...Object.keys(labelsOf));
  const job = fc.record({
    ...traits,
    request: fc.constantFrom(ANYWHERE, { required: RACK }, { preferred: RACK }, slices(BLOCK, 2)),
    volumes: fc.array(fc.oneof(fc.constant('-'), fc.constant('-'), host), { minLength: 1, maxLength: 4 }),
  });
  const strangers = fc.uniqueArray(fc.record({ ...traits, host }), { maxLength: 2, selector: (one) => one.host });
  const repels = (a, b) =>
    a.key &&
    matchesSelector({ matchLabels: { app: a.shuns } }, { app: b.app }) &&
    labelsOf[a.host][a.key] !== undefined &&
    labelsOf[a.host][a.key] === labelsOf[b.host][a.key];
  let admissions = 0;
  await fc.assert(
    fc.property(strangers, fc.array(job, { minLength: 1, maxLength: 5 }), (others, jobs) => {
      const cluster = domainId(all).apply(others.map((other) => foreign(other.host, specOf(other))));
      for (const [i, one] of jobs.entries()) {
        const set = pods(one.volumes.length, { ...specOf(one), request: one.request });
        cluster.apply(claimsOf(one.volumes.join(' '), `job${i}`), withDetails(work(`job${i}`, set)));
      }
      admissions += cluster.settle().admitted.length;
      const present = [...others];
      for (const [i, one] of jobs.entries()) {
        const domains = assignmentsOf(cluster.get(`job${i}`))?.split(' ') ?? [];
        const hosts = domains.flatMap((domain) => Array(Number(domain.slice(2))).fill(domain[0]));
        expect([0, one.volumes.length]).toContain(hosts.length);
        expect(new Set(hosts.map((name) => labelsOf[name][one.request.required])).size).toBeLessThan(2);
        for (const [rank, name] of hosts.entries()) {
          const pod = { ...one, host: name };
          const clashes = (other) => pod.port && pod.port === other.port && name === other.host;
          expect(['-', name]).toContain(one.volumes[rank]);
          expect(present.filter((other) => clashes(other) || repels(pod, other) || repels(other, pod))).toEqual([]);
          present.push(pod);
          expect(present.filter((other) => other.volumes && other.host === name).length).toBeLessThanOrEqual(4);
        }
      }
    }),
    { seed: 5, numRuns: 400 },
  );
  expect(admissions).toBeGreaterThan(400);
});
