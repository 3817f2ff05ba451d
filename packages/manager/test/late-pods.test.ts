// Pods that come, or stay, where their Workload's admission does not cover them.
import { statefulSet } from '@sluice/adapter-statefulset';
import { findCondition, holdsQuota, HOSTNAME_LABEL, Keys, kinds } from '@sluice/api';
import { pod as podAdapter } from '@sluice/adapter-pod';
import { silentLog } from '@sluice/kube';
import { describe, expect, test } from 'vitest';

import { flavor, queue } from '../../core/test/manifests.ts';
import { View } from '../src/cache/view.ts';
import { controlledBy } from './cluster/index.ts';
import { simulatedManager } from './simulated-manager.ts';

const containers = [{ name: 'main', resources: { requests: { cpu: '1' } } }];
const pool = (name, rest = {}) => flavor(name, { nodeLabels: { pool: name }, ...rest });
const jobNamed = (name) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels: { [Keys.queueName]: 'main' } },
  spec: { suspend: true, parallelism: 1, completions: 9, template: { spec: { restartPolicy: 'Never', containers } } },
});
const job = jobNamed('train');
const podOf = (owner, name, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { ...owner.spec.template.metadata, name, ownerReferences: [controlledBy(owner)] },
  spec: { ...owner.spec.template.spec, ...spec },
});

describe('a slow write that ungates a Pod', () => {
  const set = {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: 'serve', labels: { [Keys.queueName]: 'main' } },
    spec: {
      replicas: 1,
      template: { metadata: { annotations: { [Keys.podSuspendingParent]: 'statefulset' } }, spec: { containers } },
    },
  };

  async function admitted(delayMs) {
    let lags = false;
    const manager = await simulatedManager({ integrations: { frameworks: ['pod', 'statefulset'] } }, silentLog, {
      hasOperator: false,
      adapters: [podAdapter, statefulSet],
      delayOf: ({ method, path }) => (method !== 'GET' && path.includes('/pods/') ? delayMs : 0),
      isSilent: (watch) => lags && JSON.stringify(watch).includes('podset'),
    });
    await manager.create(pool('f'), queue('main', { f: { cpu: 1 } }), set);
    async function addPod() {
      const pod = podOf(manager.get(set), 'serve-0', { schedulingGates: [{ name: Keys.admissionGate }] });
      const annotations = { ...pod.metadata.annotations, [Keys.podGroupServing]: 'true' };
      await manager.create({ ...pod, metadata: { ...pod.metadata, annotations, labels: { [Keys.managed]: 'true' } } });
      return pod;
    }
    return { ...manager, addPod, workload: () => manager.store.list('workloads')[0], lag: () => (lags = true) };
  }

  test('keeps the quota while it is in flight, and after an orphaning that the watch has yet to show', async () => {
    const manager = await admitted(10_000);
    manager.lag();
    const pod = await manager.addPod();
    await manager.patch(manager.workload(), { spec: { active: false } });
    expect([manager.get(pod).spec.schedulingGates.length, holdsQuota(manager.workload())]).toEqual([1, true]);

    manager.store.listeners.add(({ plural, before, after }) => {
      if (plural === 'pods' && before.spec.schedulingGates && !after.spec.schedulingGates)
        void manager.delete(set, { propagationPolicy: 'Orphan' });
    });
    await manager.wait(15);
    expect([manager.get(set), manager.get(pod).spec.schedulingGates]).toEqual([undefined, undefined]);
    expect(holdsQuota(manager.workload())).toBe(true);
  });

  test('is not taken to be in a watch that has reached only the Workload', async () => {
    const manager = await admitted(0);
    await manager.delete(await manager.addPod(), { gracePeriodSeconds: 0 });
    await manager.patch(manager.workload(), { metadata: { labels: { seen: 'true' } } });
    const other = { name: 'other', labels: { [Keys.podSet]: 'main' } };
    await manager.create({ apiVersion: 'v1', kind: 'Pod', metadata: other, spec: { containers } });
    const { pods, cache } = manager.runtime;
    const since = manager.workload();
    const isCurrent = () => pods.lookup(new View(cache)).isCurrent(since, since);
    expect(isCurrent()).toBe(true);

    manager.lag();
    await manager.addPod();
    expect(isCurrent()).toBe(false);
    await manager.wait(5);
    expect(isCurrent()).toBe(false);
  });
});

describe('a Pod of an earlier start on another flavor', () => {
  const quotas = (old) => queue('main', { old: { cpu: old }, new: { cpu: 1 } })[0];

  /** A Job that was started on `old`, and now on `new`. */
  async function restarted(old = pool('old')) {
    const manager = await simulatedManager({}, silentLog, { hasOperator: false });
    const workload = () => manager.store.list('workloads')[0];
    await manager.create(old, pool('new'), queue('main', { old: { cpu: 1 }, new: { cpu: 1 } }), job);
    const first = manager.get(job);
    await manager.patch(workload(), { spec: { active: false } });
    await manager.patch(quotas(0), { spec: quotas(0).spec });
    await manager.wait(15);
    await manager.patch(workload(), { spec: { active: true } });
    expect(manager.get(job).spec.template.spec.nodeSelector).toEqual({ pool: 'new' });
    const used = () => manager.get(quotas(0)).status.flavorsReservation.map(({ resources }) => `${resources[0].total}`);
    const evictions = () => workload().status.schedulingStats.evictions.map(({ reason }) => reason);
    return { ...manager, first, workload, used, evictions };
  }

  test.each([
    ['has labels', pool('old')],
    ['has none', flavor('old')],
  ])('is charged to that flavor, which %s, and has its job start anew', async (_, old) => {
    const manager = await restarted(old);
    const pod = podOf(manager.first, 'late');
    await manager.create(pod);
    expect(manager.used()).toEqual(['1', '1']);
    expect(findCondition(manager.workload(), 'Evicted')).toMatchObject({ status: 'True', reason: 'MisplacedPods' });

    await manager.wait(15);
    expect([manager.get(job).spec.suspend, manager.used()]).toEqual([true, ['1', '1']]);
    await manager.delete(pod, { gracePeriodSeconds: 0 });
    await manager.wait(15);
    expect([manager.get(job).spec.suspend, manager.used()]).toEqual([false, ['0', '1']]);
  });

  test('has its job start anew if it waits at a gate that nothing will open', async () => {
    const manager = await restarted();
    await manager.create(podOf(manager.first, 'late', { schedulingGates: [{ name: Keys.topologyGate }] }));
    expect([manager.used(), manager.evictions()]).toEqual([
      ['0', '1'],
      ['Deactivated', 'MisplacedPods'],
    ]);
  });

  test("is told from a Pod whose flavor's labels were edited since the start", async () => {
    const manager = await restarted(flavor('old'));
    await manager.patch(pool('new'), { spec: { nodeLabels: { pool: 'renamed' } } });
    await manager.create(podOf(manager.get(job), 'own'));
    expect([manager.used(), manager.evictions()]).toEqual([['0', '1'], ['Deactivated']]);
  });

  test.each([
    ['is charged by a manager that may have missed the release', 0, ['1', '1']],
    ['is not assumed by a manager that would have seen the release', 600, ['0', '1']],
  ])('%s', async (_, age, want) => {
    const manager = await simulatedManager({}, silentLog, { hasOperator: false });
    await manager.wait(age);
    await manager.create(pool('old'), pool('new'), queue('main', { old: { cpu: 0 }, new: { cpu: 1 } }), job);
    await manager.create(podOf(manager.get(job), 'late', { nodeSelector: { pool: 'old' } }));
    await manager.wait(2);
    const reserved = manager.get(quotas(0)).status.flavorsReservation;
    expect(reserved.map(({ resources }) => `${resources[0].total}`)).toEqual(want);
  });
});

test('a Pod that terminates beside its replacement is charged until it has gone', async () => {
  const manager = await simulatedManager();
  const [main] = queue('main', { f: { cpu: 2 } });
  const used = () => `${manager.get(main).status.flavorsReservation[0].resources[0].total}`;
  await manager.create(pool('f'), queue('main', { f: { cpu: 2 } }), job);
  const [first] = manager.store.list('pods');
  manager.faults.strikes = (fault) => fault === 'deadKubelet';
  await manager.delete(first);
  await manager.create(jobNamed('next'));
  expect([manager.store.list('pods').length, used(), manager.get(jobNamed('next')).spec.suspend]).toEqual([
    2,
    '2',
    true,
  ]);
  await manager.delete(first, { gracePeriodSeconds: 0 });
  expect([manager.get(job).spec.suspend, used(), manager.get(jobNamed('next')).spec.suspend]).toEqual([
    false,
    '2',
    false,
  ]);
});

test('a node that comes back is not given away while a Pod that a repair has left is still on it', async () => {
  const manager = await simulatedManager({}, silentLog, { hasOperator: false });
  const node = (name) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { pool: 'f', [HOSTNAME_LABEL]: name } },
  });
  async function addNode(name) {
    await manager.create(node(name));
    const status = { allocatable: { cpu: '1', pods: '9' }, conditions: [{ type: 'Ready', status: 'True' }] };
    await manager.patchStatus(node(name), { status });
  }
  const spec = { levels: [{ nodeLabel: HOSTNAME_LABEL }] };
  await manager.create({ apiVersion: kinds.Topology.apiVersion, kind: 'Topology', metadata: { name: 'hosts' }, spec });
  await addNode('a');
  await manager.create(pool('f', { topologyName: 'hosts' }), queue('main', { f: { cpu: 9 } }), job);
  const pod = podOf(manager.get(job), 'stuck');
  await manager.create(pod);
  await addNode('b');
  manager.faults.strikes = (fault) => fault === 'deadKubelet';
  await manager.delete(pod, { gracePeriodSeconds: 600 });
  await manager.delete(node('a'));
  await manager.wait(5);
  const hosts = () =>
    manager.store
      .list('workloads')
      .map(
        ({ status }) => status.admission?.podSetAssignments[0].topologyAssignment.slices[0].valuesPerLevel[0].universal,
      );
  await manager.create(jobNamed('next'));
  await addNode('a');
  expect([manager.get(pod).spec.nodeName, hosts()]).toEqual(['a', ['b', undefined]]);

  await manager.delete(pod, { gracePeriodSeconds: 0 });
  expect(hosts()).toEqual(['b', 'a']);
});
