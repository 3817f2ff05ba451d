import { pod } from '@sluice/adapter-pod';
import { Keys, findCondition, isTrue } from '@sluice/api';
import { Scheduler } from '@sluice/core/internal';
import { afterEach, describe, expect, test, vi } from 'vitest';

import { claimTemplate, deviceClass, exactly, isModel, selecting, slice } from '../../core/test/devices.ts';
import { flavor, localQueue, podSet, queue, workload } from '../../core/test/manifests.ts';
import { isLive, whileLive } from '../src/liveness.ts';
import { simulatedManager } from './simulated-manager.ts';

afterEach(() => vi.restoreAllMocks());

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const inTeam = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'team' } });
const asking = (name, podSets: object = { cpu: 1 }) => inTeam(workload(name, 'q', podSets));

async function withQueue(quota, settings = {}, options = {}) {
  const manager = await simulatedManager(settings, undefined, options);
  const [clusterQueue] = [queue('q', { f: quota })].flat();
  await manager.create(flavor('f'), clusterQueue, inTeam(localQueue('q', 'q')));
  return manager;
}

describe('liveness', () => {
  const fail = () => {
    throw new Error('the test broke it');
  };
  const breaks = (method, implementation) => () =>
    vi.spyOn(Scheduler.prototype, method).mockImplementation(implementation);

  test.each([
    ['a cycle never ends', breaks('cycle', () => [])],
    ['each cycle throws', breaks('cycle', fail)],
    ['each slice throws after its cycles', breaks('takeChanges', fail)],
    ['the scheduler cannot be rebuilt', breaks('upsert', fail)],
  ])('a leader fails the probe and gives up the Lease if %s', async (_, breakIt) => {
    const manager = await withQueue({ cpu: 1 }, {}, { soonMs: 100 });
    const ending = whileLive(manager.runtime).catch((error) => error.message);
    breakIt();
    await manager.create(asking('w'));
    await manager.wait(50);
    expect(isLive(manager.runtime)).toBe(true);
    await manager.wait(20);
    expect(isLive(manager.runtime)).toBe(false);
    expect(await ending).toMatch(/Giving up the Lease/);
  });

  test('a leader that recovers in time stays live, however long it is then idle', async () => {
    const manager = await withQueue({ cpu: 1 });
    const broken = breaks('cycle', fail)();
    await manager.create(asking('w'));
    await manager.wait(30);
    broken.mockRestore();
    await manager.wait(600);
    expect([isLive(manager.runtime), isTrue(manager.get(asking('w')), 'Admitted')]).toEqual([true, true]);
  });

  test('a follower stays live', async () => {
    const manager = await withQueue({ cpu: 1 }, {}, { leads: false });
    await manager.create(asking('w'));
    await manager.wait(120);
    expect(isLive(manager.runtime)).toBe(true);
  });

  test('a leader that is still listing stays live', async () => {
    const manager = await withQueue(
      { cpu: 1 },
      {},
      { delayOf: ({ path }) => (path.endsWith('/workloads') ? 100_000 : 0) },
    );
    await manager.wait(90);
    expect([manager.runtime.scheduling.isRunning, isLive(manager.runtime)]).toEqual([false, true]);
  });

  const slowWrites = { delayOf: ({ method }) => (method === 'PATCH' ? 100_000 : 0) };

  test('a leader that waits for its admissions to be stored stays live', async () => {
    const manager = await withQueue({ cpu: 1000 }, {}, slowWrites);
    await manager.create(times(1000, (index) => asking(`w${index}`)));
    await manager.wait(90);
    expect(manager.runtime.reconcilers.queue.backlog('admit')).toBeGreaterThanOrEqual(300);
    expect(isLive(manager.runtime)).toBe(true);
  });

  test('so does one whose rebuild waits for them', async () => {
    const manager = await withQueue({ cpu: 1 }, {}, slowWrites);
    await manager.create(asking('first'));
    vi.spyOn(Scheduler.prototype, 'cycle').mockImplementationOnce(fail);
    await manager.create(asking('second'));
    await manager.wait(90);
    expect([manager.runtime.supervisor.isRebuilding, isLive(manager.runtime)]).toEqual([true, true]);
  });

  test('the loop yields after 10 ms of cycles that decide nothing', async () => {
    const manager = await withQueue({ cpu: 1 });
    const { clock } = manager.runtime;
    const monotonic = clock.monotonic.bind(clock);
    let [spent, inTurn, most] = [0, 0, 0];
    vi.spyOn(clock, 'monotonic').mockImplementation(() => monotonic() + spent);
    vi.spyOn(Scheduler.prototype, 'cycle').mockImplementation(() => {
      if (inTurn++ === 0) queueMicrotask(() => (inTurn = 0));
      most = Math.max(most, inTurn);
      return (spent += 4) < 400 ? [] : undefined;
    });
    await manager.create(asking('w'));
    expect([most, spent >= 400]).toEqual([3, true]);
  });
});

test('a rebuild takes in what changes while it pauses', async () => {
  const manager = await withQueue({ cpu: 1 }, {}, { soonMs: 50 });
  await manager.create(asking('first'));
  const chargeWith = Reflect.get(Scheduler.prototype, 'chargeWith');
  vi.spyOn(Scheduler.prototype, 'chargeWith').mockImplementationOnce(function (charger) {
    chargeWith.call(this, charger);
    manager.store.delete('workloads', asking('first').metadata);
  });
  vi.spyOn(Scheduler.prototype, 'cycle').mockImplementationOnce(() => {
    throw new Error('the test broke it');
  });
  await manager.create(asking('second'));
  await manager.wait(5);
  expect(isTrue(manager.get(asking('second')), 'Admitted')).toBe(true);
});

describe('devices', () => {
  const settings = { resources: { deviceClassMappings: [{ name: 'gpus', deviceClassNames: ['gpu'] }] } };
  const claiming = (name) =>
    asking(name, [podSet({ cpu: 1 }, { pod: { resourceClaims: [{ name: 'c', resourceClaimTemplateName: name }] } })]);
  const template = (name, expression) => inTeam(claimTemplate(name, exactly('gpu', 1, selecting(expression))));

  test('a Workload keeps its place while its selector is evaluated', async () => {
    const manager = await withQueue({ cpu: 1, gpus: 1 }, settings, { soonMs: 20 });
    const slices = times(100, (index) => slice(`s${index}`, Array(100).fill('a')));
    await manager.create(deviceClass('gpu'), slices, template('a-first', isModel('a')));
    await manager.create(claiming('a-first'), asking('b-second'));
    const first = manager.get(asking('a-first'));
    expect([isTrue(first, 'Admitted'), findCondition(first, 'Requeued')]).toEqual([true, undefined]);
  });

  test('others are admitted while many costly ones are evaluated', async () => {
    const manager = await withQueue({ cpu: 99, gpus: 99 }, settings, { soonMs: 20 });
    const costly = (id) => template(`c${id}`, `"${'a'.repeat(4000)}".upperAscii() != "${id}"`);
    await manager.create(
      deviceClass('gpu'),
      times(10, (index) => slice(`s${index}`, Array(100).fill('a'))),
      times(40, costly),
    );
    await manager.create(
      times(40, (id) => claiming(`c${id}`)),
      asking('plain'),
    );
    expect(isTrue(manager.get(asking('plain')), 'Admitted')).toBe(true);
    expect(findCondition(manager.get(asking('c39')), 'Requeued').message).toMatch(/still being compared/);
    await manager.wait(30);
    expect(isTrue(manager.get(asking('c39')), 'Admitted')).toBe(true);
  });
});

describe('a large Pod group', () => {
  const SIZE = 1000;
  const member = (index) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `p${index}`,
      labels: { [Keys.managed]: 'true', [Keys.queueName]: 'q', [Keys.podGroupName]: 'group' },
      annotations: { [Keys.podGroupTotalCount]: `${SIZE}`, [Keys.roleHash]: 'main' },
      finalizers: [Keys.managed],
    },
    spec: {
      containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }],
      schedulingGates: [{ name: Keys.admissionGate }],
    },
  });
  const ungated = ({ store }) => store.list('pods').filter(({ spec }) => !spec.schedulingGates?.length).length;

  test('starts whole, in a number of reconciles that is far below that of its Pods', async () => {
    const units = vi.spyOn(pod, 'units');
    const manager = await withQueue({ cpu: SIZE });
    await manager.create(times(SIZE, member));
    await manager.wait(5);
    expect(ungated(manager)).toBe(SIZE);
    expect(units.mock.calls.length).toBeLessThan(SIZE / 10);
  });

  test('starts no further Pod once the manager has seen its eviction', async () => {
    const sent = [];
    const delayOf = ({ path, body }) => {
      if (!path.includes('/pods/') || !body?.spec) return 0;
      const seen = manager.runtime.cache.find(asking('group')).get('team/group');
      sent.push(isTrue(seen, 'Evicted'));
      if (sent.length === 120) manager.store.patch('workloads', seen.metadata, { spec: { active: false } });
      return 0;
    };
    const manager = await withQueue({ cpu: SIZE }, {}, { delayOf });
    await manager.create(times(SIZE, member));
    await manager.wait(5);
    expect(sent.length).toBeGreaterThanOrEqual(120);
    expect(sent.length).toBeLessThan(SIZE);
    expect(sent).not.toContain(true);
  });
});
