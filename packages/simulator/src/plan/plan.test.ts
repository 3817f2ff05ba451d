import { expect, test } from 'vitest';
import { cohort, flavor, NOW, pods, policy, queue, sourced, stateOf, workload } from '../../test/states.ts';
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
  {
    name: 'less quota than a waiting job needs',
    change: sized(5),
    jobs: { runs: 'cannotRestart', waits: 'neverRuns' },
    isValid: false,
  },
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

const member = (name, cpu, spec = {}) => queue(name, { f: { cpu } }, { cohortName: 'all', ...spec });
const shared = stateOf([flavor('f'), member('a', 4), member('b', 4), policy('all', {}, 'Cohort'), job('runs', 6)]);
const sole = (name) => member(name, 4, { cohortName: undefined });

test.each([
  { name: 'nothing', change: member('a', 4), lines: [], jobs: {} },
  { name: 'another spelling', change: member('a', '4000m'), lines: [], jobs: {} },
  {
    name: 'a lender that leaves',
    change: sole('b'),
    lines: [
      'b note leaves cohort all, and so neither borrows nor lends',
      'b note could get at most 4 cpu on f with borrowing, in place of 8',
      'a warning would hold 6 of 4 cpu on f, which is over its quota until jobs end',
      'a note could get at most 4 cpu on f with borrowing, in place of 8',
    ],
    jobs: { runs: 'cannotRestart' },
  },
  {
    name: 'less quota, where the rest can be borrowed',
    change: member('a', 3),
    lines: [
      'a note nominalQuota of cpu on f goes from 4 to 3',
      'a warning would hold 6 of 3 cpu on f, and borrow the rest if others spare it',
      'b note could get at most 7 cpu on f with borrowing, in place of 8',
    ],
    jobs: {},
  },
  {
    name: 'a stop',
    change: member('a', 4, { stopPolicy: 'Hold' }),
    lines: ['a note stopPolicy goes from None to Hold', 'a warning would admit nothing: Its stopPolicy is Hold'],
    jobs: {},
  },
  {
    name: 'a selector that leaves a running job out',
    change: member('a', 4, { namespaceSelector: { matchLabels: { team: 'x' } } }),
    lines: [
      'a note namespaceSelector goes from {} to {"matchLabels":{"team":"x"}}',
      'default/a warning would admit nothing: the namespaceSelector of ClusterQueue a does not select default',
    ],
    jobs: { runs: 'cannotRestart' },
  },
])('what changes for queues: $name', ({ change, lines, jobs }) => {
  const result = plan(shared, sourced(change), { adapters: [] });
  const lineOf = ({ object, namespace, level, message }) =>
    `${namespace ? `${namespace}/` : ''}${object.split('/')[1]} ${level} ${message}`;
  expect(result.queues.map(lineOf)).toEqual(lines);
  expect(Object.fromEntries(result.jobs.map(({ title, outcome }) => [title.split('/')[1], outcome]))).toEqual(jobs);
  expect(result.isValid).toBe(true);
  expect(JSON.parse(JSON.stringify(result))).toEqual(result);
});

test.each([
  { change: [sole('a'), sole('b')], object: 'queuepolicy/all', message: /Cohort all does not exist/ },
  { change: cohort('all', [], { parentName: 'all' }), object: 'clusterqueue/b', message: /cycle/ },
])('a change that breaks $object is an error', ({ change, object, message }) => {
  const { isValid, queues } = plan(shared, sourced(change), { adapters: [] });
  expect(queues).toContainEqual(
    expect.objectContaining({ object, level: 'error', message: expect.stringMatching(message) }),
  );
  expect(isValid).toBe(false);
});

test('a new admission check is taken to become active', () => {
  const check = { ...flavor('c'), kind: 'AdmissionCheck', spec: { controllerName: 'example.com/c' } };
  const checked = sized(12, { admissionChecksStrategy: { admissionChecks: [{ name: 'c' }] } });
  expect(outlookOf([check, checked])).toMatchObject({
    isValid: true,
    notices: [{ level: 'warning', message: expect.stringContaining('until example.com/c says so') }],
    jobs: expect.arrayContaining([expect.objectContaining({ title: 'workload/waits', message: 'once c is Ready' })]),
  });
});

test('Workloads follow the new value of their priority class', () => {
  const high = (value) => ({ ...flavor('high'), kind: 'WorkloadPriorityClass', spec: undefined, value });
  const priorityClassRef = { group: 'kueue.x-k8s.io', kind: 'WorkloadPriorityClass', name: 'high' };
  const classed = stateOf([
    flavor('f'),
    sized(8),
    high(0),
    job('runs', 6),
    job('waits', 6, { priority: 0, priorityClassRef }),
  ]);
  const { jobs } = plan(classed, sourced(high(9)), { adapters: [] });
  expect(jobs.map(({ outcome }) => outcome)).toEqual(['preempted', 'admitted']);
});
