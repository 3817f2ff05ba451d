import { Keys, kinds } from '@sluice/api';
import { releaseQuota } from '@sluice/core/internal';
import { HistoryStore } from '@sluice/history/store';
import { silentLog } from '@sluice/kube';
import { expect, test } from 'vitest';

import { flavor, queue, workload } from '../../core/test/manifests.ts';
import { Recorder } from '../src/history/recorder.ts';
import { RunTracker } from '../src/history/tracker.ts';
import { simulatedManager } from './simulated-manager.ts';

const HOUR = 3600;
const bare = (name, cpu, { queueName = 'main', count = 1, ...rest } = {}) => {
  const object = workload(name, queueName, { cpu }, rest);
  object.spec.podSets[0].count = count;
  return { ...object, metadata: { ...rest.metadata, name } };
};

/** A manager whose recorder can be replaced, as by a new leader's, and whose database can fail. */
async function recording(options = {}, settings = {}) {
  const errors = [];
  const log = { ...silentLog, error: (message, fields) => errors.push(`${message} ${fields.error}`) };
  const manager = await simulatedManager(settings, log, { hasOperator: false });
  const rules = { cohortName: 'all', preemption: { withinClusterQueue: 'LowerPriority' } };
  await manager.create(flavor('x'), queue('main', { x: { cpu: 4 } }, rules), queue('other', { x: { cpu: 2 } }, rules));
  const now = () => Math.floor(manager.runtime.clock.now() / 1000);
  const state = { database: await HistoryStore.open(':memory:'), isDown: false, isLeading: true, term: 0 };
  function lead() {
    const life = new AbortController();
    let isDead = false;
    const call = async (method, ...args) => {
      if (state.isDown || isDead) throw new Error('it is down');
      return state.database[method](...structuredClone(args));
    };
    // The manager itself goes on deciding.
    const runtime = {
      ...manager.runtime,
      signal: life.signal,
      reconcilers: { queue: { stop() {} } },
      writeRules: { mayWrite: () => state.isLeading },
    };
    state.recorder = new Recorder(runtime, { call }, { election: { term: ++state.term }, ...options });
    state.recorder.start();
    state.kill = () => ((isDead = true), life.abort());
    state.stop = () => (life.abort(), Promise.all([state.recorder.stop(), manager.wait(1)]));
    return manager.wait(3);
  }
  await lead();
  function finish(object, reason = 'Succeeded') {
    const lastTransitionTime = new Date(now() * 1000).toISOString().replace('.000', '');
    const finished = { type: 'Finished', status: 'True', reason, message: '', lastTransitionTime };
    return manager.patchStatus(object, {
      status: { conditions: [...manager.get(object).status.conditions, finished] },
    });
  }
  /** A Workload without a job is released by whoever made it. */
  const release = (object) =>
    manager.patchStatus(object, {
      status: { ...releaseQuota(manager.get(object), now() * 1000)[0].status, admission: null },
    });
  const page = () => state.database.runs({ limit: 100 }, now());
  const runs = async () => (await page()).runs.toReversed();
  const gaps = async () =>
    (await page()).gaps?.map(({ since, until }) => [since, until].map((time) => Date.parse(time) / 1000));
  return Object.assign(state, manager, { lead, finish, release, runs, gaps, errors, now });
}

const cpuSeconds = (run) => Math.round(run.hours.cpu * HOUR);

test('a preempted job has two runs, and the first names its preemptor', async () => {
  const t = await recording();
  const low = bare('low', 6, { metadata: { labels: { team: 'x' }, annotations: { 'sluice.dev/user': 'ada' } } });
  await t.create(low);
  await t.wait(100);
  await t.create(bare('high', 3, { priority: 9 }));
  await t.release(low);
  await t.wait(50);
  await t.delete(bare('high', 3));
  await t.finish(low, 'Failed');
  await t.wait(3);
  expect(await t.runs()).toMatchObject([
    {
      job: 'workload/low',
      user: 'ada',
      labels: { team: 'x' },
      attempt: 1,
      borrowed: true,
      state: 'Preempted',
      seconds: 104,
      preemptedBy: { job: 'workload/high' },
      resources: { cpu: '6' },
    },
    {
      job: 'workload/high',
      user: 'namespace/team',
      priority: 9,
      borrowed: false,
      state: 'Cancelled',
      seconds: 52,
      estimated: false,
    },
    { job: 'workload/low', attempt: 2, state: 'Failed', seconds: 2, estimated: false },
  ]);
  expect([t.errors, await t.gaps()]).toEqual([[], undefined]);
});

test('the preemptor is that of the decision, whatever the message says', async () => {
  const t = await recording();
  const reword = (workload) => {
    const conditions = workload?.status?.conditions?.map((condition) => ({ ...condition, message: '' }));
    return conditions ? { ...workload, status: { ...workload.status, conditions } } : workload;
  };
  const find = (key) => reword(t.runtime.cache.watch(kinds.Workload).get(key));
  const runs = [];
  const tracker = new RunTracker({ findWorkload: find, findQueue() {}, onRun: (run) => runs.push(run) });
  t.runtime.scheduling.observe({ onCycle: (decisions) => decisions.forEach((each) => tracker.noteDecision(each)) });
  t.runtime.cache
    .watch(kinds.Workload)
    .listen((_, old, key) => tracker.update(key, find(key), reword(old), t.now(), { at: t.now(), isExact: true }));
  await t.create(bare('low', 6));
  await t.create(bare('high', 3, { priority: 9 }));
  await t.delete(bare('high', 3));
  await t.release(bare('low', 6));
  expect(runs.find(({ released }) => released).preemptedBy).toEqual({
    namespace: 'team',
    workload: 'high',
    clusterQueue: 'main',
    job: 'workload/high',
    user: 'namespace/team',
  });
});

test.each([
  ['waits', false],
  ['runs again', true],
])('a run that was preempted and never stored is estimated from its Workload, which %s', async (_, runsAgain) => {
  const t = await recording();
  const [low, high] = [bare('low', 3, { count: 2 }), bare('high', 3, { priority: 9 })];
  t.isDown = true;
  await t.create(low);
  await t.wait(96);
  await t.create(high);
  await t.release(low);
  if (runsAgain) await t.finish(high);
  t.kill();
  t.isDown = false;
  for (const _ of [1, 2]) {
    await t.lead();
    expect((await t.runs()).filter(({ workload, state }) => workload === 'low' && state !== 'Running')).toMatchObject([
      {
        attempt: 1,
        state: 'Preempted',
        seconds: 100,
        resources: { cpu: '6' },
        flavors: ['x'],
        clusterQueue: 'main',
        preemptedBy: { job: 'workload/high' },
        estimated: true,
      },
    ]);
    t.kill();
  }
});

test('no run is made up for a Workload that was deactivated while it waited', async () => {
  const t = await recording();
  t.kill();
  await t.create(bare('huge', 99));
  await t.patch(bare('huge', 99), { spec: { active: false } });
  await t.lead();
  expect(await t.runs()).toEqual([]);
});

test('a run that left no trace lies in a gap', async () => {
  const t = await recording();
  await t.wait(60);
  t.isDown = true;
  const from = t.now();
  await t.create(bare('gone', 1));
  await t.wait(30);
  await t.delete(bare('gone', 1));
  expect(await t.gaps()).toEqual([[expect.closeTo(from - 3, -1), NaN]]);
  t.kill();
  t.isDown = false;
  const until = t.now();
  await t.lead();
  expect([await t.runs(), await t.gaps()]).toEqual([[], [[expect.closeTo(from - 3, -1), until]]]);
});

test.each([
  ['the next leader leaves no gap', () => {}, undefined],
  ['a leader that recorded nothing leaves a gap', (t) => t.term++, 1],
  ['an end that nobody saw leaves a gap', (t) => t.delete(bare('train', 1)), 1],
])('after a stop in good order, %s', async (_, meanwhile, gaps) => {
  const t = await recording();
  await t.create(bare('train', 1));
  await t.stop();
  await meanwhile(t);
  await t.lead();
  expect((await t.gaps())?.length).toBe(gaps);
});

test('a leader whose Lease is overdue writes nothing', async () => {
  const t = await recording();
  t.isLeading = false;
  await t.create(bare('train', 1));
  expect(await t.runs()).toEqual([]);
  t.isLeading = true;
  await t.wait(10);
  expect(await t.runs()).toMatchObject([{ workload: 'train' }]);
});

test('a database that comes back from a backup gets the runs that are still known, and a gap', async () => {
  const t = await recording();
  const [backup, progress] = [await HistoryStore.open(':memory:'), await t.database.progress()];
  await backup.noteProgress(progress);
  await t.create(bare('stays', 1), bare('ends', 1));
  await t.finish(bare('ends', 1));
  t.isDown = true;
  await t.wait(10);
  Object.assign(t, { database: backup, isDown: false });
  await t.wait(10);
  expect((await t.runs()).map(({ state }) => state).sort()).toEqual(['Running', 'Succeeded']);
  expect(await t.gaps()).toMatchObject([[progress.recordedUntil, expect.any(Number)]]);
});

test('a run is charged for the Pods that it still needs, across a change of leader', async () => {
  const t = await recording();
  const object = bare('sweep', 1, { count: 4 });
  const reclaim = (count) => t.patchStatus(object, { status: { reclaimablePods: [{ name: 'main', count }] } });
  await t.create(object);
  await t.wait(98);
  await reclaim(1);
  t.kill();
  await t.lead();
  await t.wait(95);
  await reclaim(3);
  await t.wait(98);
  await t.finish(object);
  expect((await t.runs()).map((run) => [cpuSeconds(run), run.estimated])).toEqual([[400 + 300 + 100, false]]);
});

test('a slice is not charged beside the one that replaces it', async () => {
  const t = await recording({}, { featureGates: { ElasticJobsViaWorkloadSlices: true } });
  const annotations = { [Keys.elasticJob]: 'true' };
  const first = bare('first', 1, { count: 2, metadata: { annotations } });
  await t.create(first);
  await t.wait(98);
  const second = bare('second', 1, {
    count: 4,
    metadata: { annotations: { ...annotations, [Keys.workloadSliceReplacementFor]: 'team/first' } },
  });
  await t.create(second);
  await t.wait(48);
  await t.finish(first, 'WorkloadSliceReplaced');
  await t.finish(second);
  expect((await t.runs()).map((run) => [run.state, cpuSeconds(run), run.borrowed])).toEqual([
    ['Resized', 200, false],
    ['Succeeded', 4 * 52, false],
  ]);
});

test('a time limit and a deactivation are told apart', async () => {
  const t = await recording();
  await t.create(bare('limited', 1, { maximumExecutionTimeSeconds: 30 }));
  await t.create(bare('stopped', 1));
  await t.wait(58);
  await t.patch(bare('stopped', 1), { spec: { active: false } });
  expect(await t.runs()).toMatchObject([
    { state: 'TimedOut', seconds: 30, timeLimitSeconds: 30 },
    { state: 'Deactivated', seconds: 60 },
  ]);
});

test('an extension is part of the time limit', async () => {
  const t = await recording();
  await t.create(bare('longer', 1, { maximumExecutionTimeSeconds: 30 }));
  await t.patch(bare('longer', 1), { metadata: { annotations: { 'sluice.dev/extended-by': '1m' } } });
  await t.wait(100);
  expect(await t.runs()).toMatchObject([{ state: 'TimedOut', seconds: 90, timeLimitSeconds: 90 }]);
});

test('a variant is not charged beside its parent', async () => {
  const t = await recording({}, { featureGates: { ConcurrentAdmission: true } });
  const concurrentAdmissionPolicy = { migration: { mode: 'RetainFirstAdmission' } };
  await t.create(flavor('y'), queue('any', { x: { cpu: 1 }, y: { cpu: 1 } }, { concurrentAdmissionPolicy }));
  await t.create(bare('train', 1, { queueName: 'any' }));
  await t.wait(98);
  await t.finish(bare('train', 1));
  t.kill();
  await t.lead();
  const runs = await t.runs();
  expect(runs).toContainEqual(expect.objectContaining({ state: 'HandedOver', job: 'workload/train' }));
  expect(runs.filter(cpuSeconds).map((run) => [run.state, cpuSeconds(run), run.borrowed])).toEqual([
    ['Succeeded', 100, false],
  ]);
});

test('a new leader squares the database with the Workloads, and counts no run twice', async () => {
  const t = await recording();
  const [stays, ends, vanishes, unseen] = ['stays', 'ends', 'vanishes', 'unseen'].map((name) => bare(name, 1));
  for (const object of [stays, ends, vanishes]) await t.create(object);
  await t.wait(60);
  t.kill();
  await t.wait(600);
  await t.finish(ends);
  await t.delete(vanishes);
  await t.create(unseen);
  await t.finish(unseen);
  for (const _ of [1, 2]) {
    t.kill();
    await t.lead();
    const runs = await t.runs();
    expect(runs).toMatchObject([
      { workload: 'stays', state: 'Running', estimated: false, borrowed: false },
      { workload: 'ends', state: 'Succeeded', seconds: 664, estimated: false },
      { workload: 'vanishes', state: 'Unknown', estimated: true },
      { workload: 'unseen', state: 'Succeeded', seconds: 2, estimated: false },
    ]);
    expect(Math.abs(runs[2].seconds - 59)).toBeLessThanOrEqual(3);
  }
});

test('runs wait while the database is down, up to a bound, and decisions go on', async () => {
  const t = await recording({ mostWaiting: 2 });
  t.isDown = true;
  for (const name of ['a', 'b', 'c', 'd']) {
    await t.create(bare(name, 4));
    await t.finish(bare(name, 4));
    if (name !== 'c') await t.delete(bare(name, 4));
  }
  expect(t.recorder.status).toEqual({ waiting: 2, dropped: 2, problem: 'it is down' });
  t.isDown = false;
  await t.wait(10);
  expect((await t.runs()).map(({ workload, seconds }) => [workload, seconds])).toEqual([
    ['a', 2],
    ['b', 2],
    ['c', 2],
  ]);
  expect([t.recorder.status, t.errors.length]).toEqual([{ waiting: 0, dropped: 2 }, 1]);
  expect(await t.gaps()).toHaveLength(1);
});

test('a run is kept for the retention after its end, and does not come back from its Workload', async () => {
  const t = await recording({ retentionMs: 100_000 });
  await t.create(bare('short', 1), bare('long', 1));
  await t.finish(bare('short', 1));
  await t.wait(90);
  expect(await t.runs()).toHaveLength(2);
  await t.wait(120);
  t.kill();
  await t.lead();
  expect(await t.runs()).toMatchObject([{ workload: 'long' }]);
});
