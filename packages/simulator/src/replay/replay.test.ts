import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { flavor, policy, queue, stateOf } from '../../test/states.ts';
import { textbookWaits } from '../../test/textbook.ts';
import { parseTrace, replay, reportOf, runsAsCsv, summarize } from '../index.ts';

const main = (spec = {}, ...more) => stateOf([flavor('f'), queue('main', { f: { cpu: 8 } }, spec), ...more]);
const filled = (row) => row + ','.repeat(7 - row.split(',').length);
const table = (...rows) =>
  parseTrace(['name,submit,runtime,cpu,priority,limit,queue', ...rows.map(filled)].join('\n'), 'jobs.csv');

test.each(['StrictFIFO', 'BestEffortFIFO', 'backfill'])(
  '%s gives every job the wait that the textbook does',
  async (discipline) => {
    const state =
      discipline === 'backfill' ? main({}, policy('main', { backfill: true })) : main({ queueingStrategy: discipline });
    const upTo = (max) => fc.integer({ min: 1, max });
    const anyJob = fc.record({ gap: fc.nat(6), runtime: upTo(30), limit: upTo(40), size: upTo(8) });
    await fc.assert(
      fc.property(fc.array(anyJob, { minLength: 15, maxLength: 40 }), (drawn) => {
        let arrival = 0;
        const jobs = drawn.map((job) => ({ ...job, arrival: (arrival += job.gap) }));
        const swf = jobs.map(
          (job, index) => `${index} ${job.arrival} -1 ${job.runtime} ${job.size} -1 -1 -1 ${job.limit}`,
        );
        const waits = [];
        for (const { job, start } of replay(state, parseTrace(swf.join('\n'), 'jobs.swf')).runs)
          waits[job.name] = start - job.arrival;
        expect(waits).toEqual(textbookWaits(jobs, 8, discipline));
      }),
      { seed: Number(process.env.SEED ?? 11), numRuns: Number(process.env.RUNS ?? 60) },
    );
  },
);

test('a preempted job starts over, and its work is lost', () => {
  const state = main({ preemption: { withinClusterQueue: 'LowerPriority' } });
  const summary = summarize(replay(state, table('low,0,2h,8', 'high,3600,30m,4,5')));
  expect(summary).toMatchObject({
    jobs: 2,
    waitSeconds: { mean: 900, median: 900, p95: 1800, worst: 1800 },
    preemptions: 1,
    lostWorkHours: { cpu: 8 },
    utilisation: { cpu: 26 / 28 },
    queues: { main: { jobs: 2 } },
  });
});

test('every job that does not run is counted by its cause, and holds up no other', () => {
  const state = main({ queueingStrategy: 'StrictFIFO' }, policy('main', { runtime: { max: '1h' } }));
  const trace = table(
    'huge,0,60,9',
    'instant,0,0,1',
    'empty,0,60,',
    'lost,0,60,1,,,other',
    'greedy,0,60,1,,2h',
    'long,0,2h,1',
  );
  expect(summarize(replay(state, trace))).toMatchObject({
    jobs: 1,
    timedOut: 1,
    leftOut: {
      'no run time': 1,
      'no size': 1,
      'can never fit in ClusterQueue main: too little cpu': 1,
      'LocalQueue other does not exist': 1,
      'Its time limit is longer than the 3600s that QueuePolicy main allows': 1,
    },
  });
});

test('a spent budget holds a job until the next period, and an empty one for good', () => {
  const budget = (cpu) => main({}, policy('main', { budget: { period: 'Day', hours: { cpu } } }));
  const trace = table('spender,0,1h,8', 'held,7200,60,1');
  expect(summarize(replay(budget(8), trace)).waitSeconds.worst).toBe(86_400 - 7200);
  expect(summarize(replay(budget(0), trace)).leftOut).toEqual({
    'never started: QueuePolicy main has no budget for it': 2,
  });
});

test('a job waits until the budget covers its time limit beside the others', () => {
  const state = main({}, policy('main', { budget: { period: 'Day', hours: { cpu: 10 } } }));
  const { runs } = replay(state, table('first,0,1h,2,0,4h', 'second,0,1h,2,0,4h', 'third,0,1h,2,0,4h'));
  expect(runs.map(({ start }) => start / 3600)).toEqual([0, 1, 21]);
});

test('with several LocalQueues, jobs that name none need one to be chosen', () => {
  const state = main({}, queue('other', { f: { cpu: 1 } }));
  expect(() => replay(state, table('a,0,1,1'))).toThrow(/--queue.*default\/main, default\/other/);
  expect(replay(state, table('a,0,1,1'), { queue: 'other' }).runs).toMatchObject([{ clusterQueue: 'other' }]);
});

test('names stay text in CSV and in the report', () => {
  const label = '<script>alert(1)</script>';
  const replays = new Map([[label, replay(main(), table('=1+1,0,60,1', 'b,0,60,1,,,<img>'))]]);
  expect([...runsAsCsv(replays)].join('')).toContain(",'=1+1,main,0,0,60,0,finished");
  const page = reportOf(replays, label);
  expect(page).not.toMatch(/<script|<img|NaN|Infinity|undefined|https?:/);
  expect(page.match(/<svg/g)).toHaveLength(4);
});
