import { expect, test } from 'vitest';
import { flavor, NOW, pods, policy, queue, sourced, stateOf, workload } from '../../test/states.ts';
import { plan } from '../index.ts';

const job = (name, cpu, spec = {}, queueName = 'a') => workload(name, queueName, pods(1, { cpu }), spec);
const sized = (cpu, spec = {}) =>
  queue('a', { f: { cpu } }, { preemption: { withinClusterQueue: 'LowerPriority' }, ...spec });
const state = { ...stateOf([flavor('f'), sized(8), job('runs', 6), job('waits', 6)]), now: NOW + 7_200_000 };
const outlookOf = (...change) => plan(state, sourced(...change), { adapters: [] });

test.each([
  { name: 'a job that fits', change: job('new', 2), jobs: { new: 'admitted' } },
  { name: 'a job that has to wait', change: job('new', 3), jobs: { new: 'waiting' } },
  { name: 'a job that preempts', change: job('new', 4, { priority: 1 }), jobs: { new: 'admitted', runs: 'preempted' } },
  { name: 'a job that is there already', change: job('runs', 6), jobs: { runs: 'notQueued' } },
  { name: 'more quota', change: sized(12), jobs: { waits: 'admitted' } },
  { name: 'a drain', change: sized(8, { stopPolicy: 'HoldAndDrain' }), jobs: { runs: 'evicted' } },
  { name: 'a new default time limit', change: policy('a', { runtime: { default: '1h' } }), jobs: {} },
  { name: 'a job that is too large', change: job('new', 9), jobs: { new: 'neverRuns' }, isValid: false },
  { name: 'a job without a queue', change: job('new', 1, {}, 'nowhere'), jobs: { new: 'neverRuns' }, isValid: false },
  { name: 'less quota than a waiting job needs', change: sized(5), jobs: { waits: 'neverRuns' }, isValid: false },
])('$name', ({ change, jobs, isValid = true }) => {
  const outlook = outlookOf(change);
  expect(Object.fromEntries(outlook.jobs.map(({ title, outcome }) => [title.split('/')[1], outcome]))).toEqual(jobs);
  expect(outlook).toMatchObject({ isValid, refusals: [] });
});

test('a job that the budget does not cover waits, and a shorter default stops none that runs', () => {
  const limits = (span) => policy('a', { runtime: { default: span }, budget: { period: 'Month', hours: { cpu: 30 } } });
  const limited = { ...stateOf([flavor('f'), sized(8), limits('4h'), job('runs', 6)]), now: NOW + 600_000 };
  const change = sourced(limits('1m'), job('new', 2, { maximumExecutionTimeSeconds: 4 * 3600 }));
  expect(plan(limited, change, { adapters: [] }).jobs).toMatchObject([
    { isNew: true, outcome: 'waiting', message: expect.stringContaining('cpu budget of QueuePolicy a') },
  ]);
});

test.each([
  { change: sized({ nominalQuota: 1, borrowingLimit: 1 }), message: /borrowingLimit/ },
  { change: sized({ nominalQuota: 1, borowingLimit: 1 }), message: /resources\[0\]\.borowingLimit: unknown field/ },
  { change: policy('a', { runtime: { max: '3 days' } }), message: /spec\.runtime\.max: must be a duration/ },
])('a refusal names the file, the object and the field: $message', ({ change, message }) => {
  const object = expect.stringMatching(/\/a$/);
  expect(outlookOf(change)).toMatchObject({
    isValid: false,
    refusals: [{ source: 'test.yaml', object, message: expect.stringMatching(message) }],
  });
});
