import { InvariantError } from '@sluice/api';
import { CycleError, Scheduler } from '@sluice/core/internal';
import { ApiError } from '@sluice/kube';
import { afterEach, expect, test, vi } from 'vitest';

import { localQueue } from '../../core/test/manifests.ts';
import { after, job, jobs, PRIORITY, QUOTA, start } from './slow-admissions.ts';

afterEach(() => vi.restoreAllMocks());

/** Has a method of the scheduler do its work, and then throw whatever `faultOf` returns. */
function failAfter(method, faultOf) {
  const original = Scheduler.prototype[method];
  vi.spyOn(Scheduler.prototype, method).mockImplementation(function (...args) {
    const result = original.apply(this, args);
    const fault = faultOf(result, ...args);
    if (fault) throw fault;
    return result;
  });
}

const broken = () => new InvariantError('the test broke it');
const treeFault = (name) => new CycleError([{ name }], broken());

const networks = {
  'are slow': (send, timeline) => after(timeline, 6000).then(send),
  'are stored after the client gave up': (send, timeline) => {
    timeline.after(9000, () => send().catch(() => {}));
    return after(timeline, 2000).then(() => Promise.reject(new Error('read ECONNRESET')));
  },
  'fail for as long as they are sent': (_send, timeline) =>
    after(timeline, 2000).then(() => Promise.reject(new ApiError(500, 'InternalError', 'a webhook is down'))),
};
const faults = {
  cycle: () => treeFault('a'),
  upsert: broken,
  takeChanges: () => new TypeError('x is undefined'),
  standingOf: broken,
};

test.each(Object.keys(networks).flatMap((network) => Object.keys(faults).map((method) => [method, network])))(
  'after a fault in %s, with admissions unwritten and others in flight that %s, no quota is given twice',
  async (method, network) => {
    let [isImpaired, isArmed] = [true, false];
    const onAdmission = (send, timeline) => (isImpaired ? networks[network](send, timeline) : send());
    const manager = await start({ onAdmission });
    failAfter(method, () => isArmed && ((isArmed = false), faults[method]()));
    manager.create(jobs(QUOTA, 'second', 'late', { [PRIORITY]: 'urgent' }));
    await manager.wait(2);
    manager.create(jobs(QUOTA, 'first', 'a'));
    await manager.wait(1);
    const { waiting, inFlight } = manager.runtime.reconcilers.queue.stats().lanes.admit;
    expect([waiting, inFlight, manager.holding('a').length]).toEqual([QUOTA - 16, 16, 0]);

    // A scheduler that knew nothing of the writes in flight would give the urgent jobs the whole quota.
    isArmed = true;
    manager.create(localQueue('late', 'a'));
    await manager.wait(90);
    expect(manager.faults()).toBe(1);
    expect(manager.errors[0]).toMatchObject({ message: 'The scheduler failed.', stack: expect.any(String) });
    expect(manager.held()).toEqual([]);
    expect(manager.holding('a')).toHaveLength(QUOTA);

    isImpaired = false;
    for (const { metadata } of manager.holding('a'))
      manager.store.delete(
        'jobs',
        { namespace: 'team', name: metadata.ownerReferences[0].name },
        { propagationPolicy: 'Background' },
      );
    await manager.wait(120);
    expect(manager.everAdmitted.size).toBe(2 * QUOTA);
    expect(manager.mostHeld()).toBe(QUOTA);
  },
);

/** A manager whose scheduler fails whenever it admits to `a`, until `mend`. */
async function withFailingTree() {
  const manager = await start();
  let isBroken = true;
  failAfter(
    'cycle',
    (decisions) => isBroken && decisions?.some((one) => one.admission?.clusterQueue === 'a') && treeFault('a'),
  );
  manager.create(jobs(3, 'a', 'a'), jobs(3, 'b', 'b'));
  await manager.wait(10);
  return { ...manager, mend: () => (isBroken = false) };
}

test('a tree that fails again is held and reported, and the others go on', async () => {
  const manager = await withFailingTree();
  manager.create(job('later', 'b'));
  await manager.wait(10);
  expect([manager.holding('a').length, manager.holding('b').length]).toEqual([0, 4]);
  expect([manager.faults(), manager.held()]).toEqual([2, ['a']]);
  expect(manager.errors.at(-1)).toMatchObject({ clusterQueues: ['a'], seconds: 60 });
  expect(manager.store.list('events').filter(({ reason }) => reason === 'SchedulerFault')).toMatchObject([
    { type: 'Warning', involvedObject: { kind: 'ClusterQueue', name: 'a' } },
  ]);
});

test('a hold ends by itself, and doubles if the tree still fails', async () => {
  const manager = await withFailingTree();
  await manager.wait(60);
  expect([manager.faults(), manager.errors.at(-1).seconds]).toEqual([3, 120]);
  manager.mend();
  await manager.wait(60);
  expect(manager.holding('a')).toEqual([]);
  await manager.wait(60);
  expect([manager.holding('a').length, manager.held()]).toEqual([3, []]);
});

test('an edit of its ClusterQueue ends a hold', async () => {
  const manager = await withFailingTree();
  manager.mend();
  manager.store.patch('clusterqueues', { name: 'a' }, { spec: { queueingStrategy: 'StrictFIFO' } });
  await manager.wait(3);
  expect([manager.holding('a').length, manager.held()]).toEqual([3, []]);
});

test('an admitted Workload that no scheduler can take has its tree held, so its quota is not given again', async () => {
  const manager = await start();
  manager.create(jobs(QUOTA, 'first', 'a'));
  await manager.wait(10);
  const [{ metadata }] = manager.holding('a');
  failAfter('upsert', (_, object) => object.metadata.name === metadata.name && broken());
  manager.store.patch('workloads', metadata, { metadata: { labels: { edited: 'true' } } });
  manager.create(job('more', 'a'), job('other', 'b'));
  await manager.wait(200);
  expect([manager.mostHeld(), manager.holding('b').length, manager.held()]).toEqual([QUOTA, 1, ['a']]);
});

test('a fault in the statistics leaves the metrics that report it', async () => {
  const manager = await start();
  failAfter('stats', broken);
  expect(manager.faults()).toBe(1);
});
