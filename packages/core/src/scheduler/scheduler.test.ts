import { describe, expect, test } from 'vitest';
import { Cluster } from '../../test/cluster.ts';
import { flavor, podSet, queue, workload } from '../../test/manifests.ts';

const QUOTA = { f: { cpu: 4 } };
const clusterWith = (spec = {}, config = {}) => new Cluster(config, flavor('f'), queue('q', QUOTA, spec));
const job = (name, cpu, spec) => workload(name, 'q', { cpu }, spec);

describe('a reservation that is not stored yet', () => {
  function decided() {
    const cluster = clusterWith().apply(job('w', 4), job('next', 4));
    cluster.decide();
    return cluster;
  }

  test('keeps its quota through a version that changes nothing for it', () => {
    const cluster = decided().apply(job('w', 4, { metadata: { labels: { a: 'b' } } }));
    expect(cluster.decide()).toEqual([]);
    expect(cluster.scheduler.standingOf('default/w').reservation.clusterQueue).toBe('q');
  });

  test('is decided again, for the latest version, after an edit', () => {
    const [decision] = decided().apply(job('w', 3)).decide();
    expect(decision.admission.podSetAssignments[0].resourceUsage).toEqual({ cpu: '3' });
  });

  test('is decided again after its write was refused', () => {
    const cluster = decided();
    cluster.scheduler.retract('default/w');
    expect(cluster.decide()).toMatchObject([{ workload: 'default/w' }]);
  });

  test.each([
    ['finishes', (cluster) => cluster.patch('w', { conditions: { Finished: true } })],
    ['is deactivated', (cluster) => cluster.apply(job('w', 4, { active: false }))],
    ['is deleted', (cluster) => cluster.delete('w')],
    ['is made anew', (cluster) => cluster.apply(job('w', 9, { metadata: { uid: 'other' } }))],
  ])('goes to the next when the Workload %s, and that does not go back into the queue', (_, change) => {
    expect(change(decided()).decide()).toMatchObject([{ workload: 'default/next' }]);
  });
});

test('after a restart, what holds quota is charged, and the finished and deactivated are left alone', () => {
  const before = clusterWith().run(job('done', 1), job('running', 3));
  before
    .patch('done', { conditions: { Finished: true } })
    .apply(job('inactive', 1, { active: false }), job('large', 2), job('small', 1));
  const after = new Cluster();
  for (const object of [...before.objects.values()].toReversed()) after.store(object);
  expect(after.settle().admitted).toEqual(['small']);
  expect(after.scheduler.clusterQueueReport('q')).toMatchObject({ pendingWorkloads: 1, reservingWorkloads: 2 });
});

test('a Workload whose pod sets cannot be read stays charged', () => {
  const cluster = clusterWith().run(job('w', 3));
  cluster.store({ ...cluster.get('w'), spec: { ...cluster.get('w').spec, podSets: [] } });
  expect(cluster.reserved('q')).toEqual({ 'f/cpu': '3' });
});

test('with blockAdmission, one Workload at a time starts in the whole cluster, the most senior first', () => {
  const cluster = clusterWith({}, { waitForPodsReady: { blockAdmission: true } }).apply(queue('other', QUOTA));
  expect(
    cluster.submit(job('a', 1), job('b', 1), workload('urgent', 'other', { cpu: 1 }, { priority: 1 })).admitted,
  ).toEqual(['urgent']);
  expect([cluster.why('a').reason, cluster.why('b').reason]).toEqual(['WaitingForPodsReady', 'WaitingForPodsReady']);
  expect(cluster.patch('urgent', { conditions: { PodsReady: true } }).settle().admitted).toEqual(['a']);
});

const check = (name, controllerName = 'example.com/check', status = 'True') => ({
  apiVersion: 'kueue.x-k8s.io/v1beta2',
  kind: 'AdmissionCheck',
  metadata: { name },
  spec: { controllerName },
  status: {
    conditions: [{ type: 'Active', status, reason: 'Set', message: '', lastTransitionTime: '2026-01-01T00:00:00Z' }],
  },
});
const checking = (...admissionChecks) => ({ admissionChecksStrategy: { admissionChecks } });

test.each([
  ['Ready', checking({ name: 'on' })],
  ['Stopped', { stopPolicy: 'Hold', ...checking({ name: 'absent' }) }],
  ['FlavorNotFound', { resourceGroups: queue('q', { absent: { cpu: 1 } })[0].spec.resourceGroups }],
  ['AdmissionCheckNotFound', checking({ name: 'off' }, { name: 'absent' })],
  ['AdmissionCheckInactive', checking({ name: 'off' })],
  ['MultipleMultiKueueAdmissionChecks', checking({ name: 'hub' }, { name: 'hub2' })],
  ['MultiKueueAdmissionCheckAppliedPerFlavor', checking({ name: 'hub', onFlavors: ['f'] })],
  ['MultiKueueWithProvisioningRequest', checking({ name: 'hub' }, { name: 'nodes' })],
])('a ClusterQueue is %s', (reason, spec) => {
  const cluster = clusterWith(spec).apply(check('on'), check('off', undefined, 'False'));
  cluster.apply(['hub', 'hub2'].map((name) => check(name, 'kueue.x-k8s.io/multikueue')));
  cluster.apply(check('nodes', 'kueue.x-k8s.io/provisioning-request'));
  expect(cluster.scheduler.clusterQueueReport('q').active.reason).toBe(reason);
  expect(cluster.submit(job('w', 1)).admitted).toHaveLength(reason === 'Ready' ? 1 : 0);
});

test('a ClusterQueue that is being deleted goes on reporting', () => {
  const cluster = clusterWith().run(job('a', 1), job('b', 1));
  cluster.apply({ ...queue('q', QUOTA)[0], metadata: { name: 'q', deletionTimestamp: '2026-01-02T00:00:00Z' } });
  cluster.scheduler.takeChanges();
  cluster.delete('a');
  expect([...cluster.scheduler.takeChanges().clusterQueues]).toEqual(['q']);
  expect(cluster.scheduler.clusterQueueReport('q')).toMatchObject({
    active: { reason: 'Terminating' },
    reservingWorkloads: 1,
  });
});

test('a LocalQueue reports all of 64 flavors, with zeros', () => {
  const names = Array.from({ length: 64 }, (_, index) => `f${index}`);
  const cluster = new Cluster({}, queue('q', Object.fromEntries(names.map((name) => [name, { memory: 1, cpu: 1 }]))));
  const zeros = ['cpu', 'memory'].map((name) => ({ name, total: '0' }));
  expect(cluster.scheduler.localQueueReport('default/q').flavorsUsage).toEqual(
    names.map((name) => ({ name, resources: zeros })),
  );
});

describe('a slice that replaces another', () => {
  const slice = (name, count, replaced) =>
    workload(name, 'q', [podSet({ cpu: 1 }, { count })], {
      metadata: { annotations: replaced && { 'kueue.x-k8s.io/workload-slice-replacement-for': `default/${replaced}` } },
    });

  test('needs only its growth, and is never charged together with the old one', () => {
    const cluster = clusterWith()
      .run(slice('old', 3))
      .apply(slice('new', 4, 'old'));
    expect(cluster.decide()).toHaveLength(1);
    expect(cluster.reserved('q')).toEqual({ 'f/cpu': '4' });
    expect(cluster.delete('new').reserved('q')).toEqual({ 'f/cpu': '3' });
  });

  test('cannot go uncharged by naming its own successor', () => {
    const cluster = clusterWith().run(slice('a', 1, 'b'), slice('b', 2, 'a'));
    expect(cluster.reserved('q')).toEqual({ 'f/cpu': '3' });
  });
});
