// Stories that seeds have found, written out so that they stay the same, and judged by the same invariants.
import { defaultConfiguration, findCondition, holdsQuota, Keys, kinds as own } from '@sluice/api';
import { loadAdapters } from '@sluice/cli/install';
import { silentLog } from '@sluice/kube';
import { Controller } from '@sluice/manager';
import { Cluster, Network, Operator } from '@sluice/manager/cluster';
import { describe, expect, test } from 'vitest';

import { checkRest } from '../invariants/rest.ts';
import { Safety } from '../invariants/safety.ts';
import { job } from '../lib/objects.ts';
import { kinds } from './kinds.ts';

/** A manager that meets no fault, a queue of five CPUs, and an operator whose next steps take `stalls` milliseconds. */
async function clusterFor(kind) {
  const cluster = new Cluster(1);
  const { store, timeline, dice } = cluster;
  cluster.faults.isOn = cluster.kubelets.podsMayEnd = false;
  const stalls = [];
  new Operator(
    Object.assign(Object.create(cluster), { soon: (run) => timeline.after(stalls.shift() ?? 10, run) }),
    kind,
  );
  const safety = new Safety(store, [kind], { now: () => timeline.now, mayLag: () => false });
  store.listeners.add((change) => safety.check(change));

  const create = ({ apiVersion, kind: name, plural, namespaced }, metadata, spec) =>
    store.create(plural, { apiVersion, kind: name, metadata: { ...metadata, ...(namespaced && TEAM) }, spec });
  const resources = [{ name: 'cpu', nominalQuota: 5 }];
  const resourceGroups = [{ coveredResources: ['cpu'], flavors: [{ name: 'reserved', resources }] }];
  create(own.Namespace, { name: 'team' }, {});
  create(own.ResourceFlavor, { name: 'reserved' }, { nodeLabels: { pool: 'reserved' } });
  create(own.ClusterQueue, { name: 'main' }, { namespaceSelector: {}, resourceGroups });
  create(own.LocalQueue, { name: 'main' }, { clusterQueue: 'main' });

  const configuration = defaultConfiguration({ integrations: { frameworks: [kind.framework] } });
  void new Controller({
    configuration,
    adapters: await loadAdapters(configuration, ''),
    transport: new Network(cluster, () => {}),
    clock: timeline.clockWhile(() => true),
    random: dice.random,
    log: silentLog,
  }).lead();

  function wait(seconds) {
    const end = timeline.elapsed + seconds * 1000;
    return timeline.runUntil(() => end);
  }
  return {
    cluster,
    store,
    stalls,
    wait,
    submit: (spec, annotations?) =>
      create(kind.type, { name: 'train', annotations, labels: { [Keys.queueName]: 'main' } }, spec),
    workload: () => store.list('workloads')[0],
    usage: () => Number(store.list('clusterqueues')[0].status.flavorsReservation[0].resources[0].total),
    settle: async () => {
      await wait(400);
      safety.noteRest();
      checkRest(store, [kind], timeline.now, safety.unpaidUses());
    },
  };
}

const TEAM = { namespace: 'team' };
const TRAIN = { ...TEAM, name: 'train' };

describe('a Job that an edit stops while its operator stalls on the start', () => {
  async function edited() {
    const story = await clusterFor(kinds.Job);
    const { store, stalls, wait } = story;
    store.listeners.add(({ plural, before, after }) => {
      if (plural === 'jobs' && before?.spec.suspend && after?.spec.suspend === false && !store.list('pods').length)
        stalls.splice(0, Infinity, 18_000, 3000);
    });
    story.submit({ ...job('train', undefined, { cpu: 1 }, { pods: 1, completions: 9 }).spec, suspend: true });
    await wait(3);
    store.patch('jobs', TRAIN, { spec: { suspend: true, parallelism: 6 } });
    return story;
  }

  test('keeps its quota for 10 s, and the Pod that comes later is charged', async () => {
    const { store, wait, usage, settle } = await edited();
    await wait(9);
    expect(usage()).toBe(1);
    await wait(4);
    expect([usage(), store.list('pods').length]).toEqual([0, 0]);
    await wait(3);
    expect([usage(), store.list('pods').length]).toEqual([1, 1]);
    await settle();
    expect(usage()).toBe(0);
  });

  test('breaks an invariant if its quota goes sooner', async () => {
    const { store, wait, workload } = await edited();
    await wait(5);
    store.patch('workloads', workload().metadata, { metadata: { finalizers: null } });
    store.delete('workloads', workload().metadata);
    await expect(wait(20)).rejects.toThrow('came after a release that did not wait');
  });
});

test('an elastic Job that shrinks as it fails is charged for the Pod that still terminates', async () => {
  const { cluster, store, wait, submit, usage, settle } = await clusterFor(kinds.Job);
  const { spec } = job('train', undefined, { cpu: 1 }, { pods: 3, completions: 9 });
  const template = { ...spec.template, spec: { ...spec.template.spec, schedulingGates: [{ name: Keys.elasticJob }] } };
  submit({ ...spec, template, suspend: true }, { [Keys.elasticJob]: 'true' });
  await wait(5);
  const [stuck, ...others] = store.list('pods');
  cluster.faults.strikes = (fault) => fault === 'deadKubelet';
  store.delete('pods', stuck.metadata);
  // The operator fails a Job by chance, and only among faults.
  cluster.faults.isOn = true;
  cluster.dice.chance = () => true;
  for (const { metadata } of others) store.patchStatus('pods', metadata, { status: { phase: 'Failed' } });
  await wait(5);
  cluster.faults.isOn = false;
  expect(usage()).toBe(1);
  store.patch('jobs', TRAIN, { spec: { parallelism: 1 } });
  await wait(5);
  expect(usage()).toBe(1);
  await settle();
  expect(usage()).toBe(0);
});

describe('a Kubeflow job whose last run has left a Pod that never goes', () => {
  const stops = {
    'loses its Workload': ({ store, workload }) => store.delete('workloads', workload().metadata),
    async 'is evicted'({ store, workload, wait }) {
      store.patch('workloads', workload().metadata, { spec: { active: false } });
      await wait(1);
      store.patch('workloads', workload().metadata, { spec: { active: true } });
    },
  };

  test.for([
    ['loses its Workload', 'Running'],
    ['loses its Workload', 'Failed'],
    ['is evicted', 'Running'],
    ['is evicted', 'Failed'],
  ])('holds no quota, and starts once that has gone: it %s, and the Pod is %s', async ([how, phase]) => {
    const story = await clusterFor(kinds.XGBoostJob);
    const { cluster, store, wait, workload, usage, settle } = story;
    const { spec } = kinds.XGBoostJob.build('train', cluster.dice, true);
    story.submit({ ...spec, runPolicy: { suspend: true } });
    await wait(5);
    const [{ metadata: stuck }] = store.list('pods');
    cluster.faults.strikes = (fault) => fault === 'deadKubelet';
    store.delete('pods', stuck);
    cluster.faults.strikes = () => false;
    const stopping = stops[how](story);
    store.patchStatus('pods', stuck, { status: { phase } });
    await stopping;
    await settle();
    expect([holdsQuota(workload()), usage(), store.list('pods').length]).toEqual([false, 0, 1]);
    expect(findCondition(workload(), 'QuotaReserved')).toMatchObject({
      reason: 'OnHold',
      message: expect.stringContaining(stuck.name),
    });

    store.delete('pods', stuck, { gracePeriodSeconds: 0 });
    await settle();
    expect([usage(), store.list('pods').length]).toEqual([5, 5]);
  });
});
