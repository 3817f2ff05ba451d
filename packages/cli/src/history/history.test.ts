import { parseTrace } from '@sluice/simulator';
import { expect, test } from 'vitest';
import { pastTime, span } from '../arguments/times.ts';
import { csvOf, RUN_COLUMNS } from './csv.ts';

const NOW = Date.parse('2027-03-10T12:00:00Z');

test.each([
  ['7d', '2027-03-03T12:00:00Z'],
  ['1h30m', '2027-03-10T10:30:00Z'],
  ['2027-02', '2027-02-01T00:00:00Z'],
  [' 2027-02-28 14:05 ', '2027-02-28T14:05:00Z'],
  ['2027-02-01T00:30:00.250+01:00', '2027-01-31T23:30:00Z'],
  ['Yesterday', '2027-03-09T00:00:00Z'],
])('%j is %s', (text, time) => expect(pastTime(text, NOW)).toBe(time));

test.each(['', '7', '3M', '-7d', '2027-02-30', '2027-13', '03/04/2027', '2027-02-01T25:00', 'last week', '9999999w'])(
  '%j is refused with the forms that a time takes',
  (text) => expect(() => pastTime(text, NOW)).toThrow(/2027-01-31.*7d/),
);

test('a retention is a span above zero', () => {
  expect(span('2w')).toBe(14 * 86_400_000);
  for (const text of ['0d', '90', 'never']) expect(() => span(text)).toThrow('such as 90d');
});

test.each([
  ['=1+1', "'=1+1"],
  ['\t@sum(a1)', "' @sum(a1)"],
  ['a;-1+2', `"a;'-1+2"`],
  ['a,"b"\n', '"a,""b"" "'],
  ['\u001B[2J', String.raw`\u001b[2J`],
  ['ada@example.com', 'ada@example.com'],
  [-5, '-5'],
])('%j stays what it is in CSV', (cell, text) => expect(csvOf([[cell]])).toBe(`${text}\n`));

test('the CSV is a trace with one job for each Workload, as long as its last run', () => {
  const run = (name, start, seconds, state, rest = {}) => ({
    job: `job/${name}`,
    workloadUid: name,
    namespace: 'team',
    user: '=ada',
    localQueue: 'main',
    clusterQueue: 'all',
    priority: -5,
    state,
    submitted: '2027-01-01T00:00:00Z',
    admitted: `2027-01-01T00:0${start}:00Z`,
    seconds,
    pods: 3,
    resources: { cpu: '1500m', memory: '3Gi', 'amd.com/gpu': '6', pods: '3' },
    flavors: ['x'],
    estimated: false,
    labels: {},
    ...rest,
  });
  const runs = [
    run('low', 3, 90, 'Succeeded'),
    run('high', 1, 120, 'TimedOut', { timeLimitSeconds: 120 }),
    run('low', 0, 60, 'Preempted'),
  ];
  const text = csvOf([
    Object.keys(RUN_COLUMNS),
    ...runs.map((each) => Object.values(RUN_COLUMNS).map((cellOf) => cellOf(each))),
  ]);
  const { jobs, assumed } = parseTrace(text, 'history.csv');
  expect(jobs).toMatchObject([
    {
      name: 'job/low',
      runtime: 90,
      route: { namespace: 'team', queue: 'main', priority: -5 },
      podSets: [{ count: 3 }],
    },
    { name: 'job/high', runtime: 120, timeLimit: 120 },
  ]);
  expect(jobs[0].podSets[0].template.spec.containers[0].resources.requests).toEqual({
    cpu: '500000000n',
    memory: `${2 ** 30}`,
    'amd.com/gpu': '2',
  });
  expect(assumed.size).toBe(0);
});
