import { expect, test } from 'vitest';
import { parseTrace } from './parse.ts';

const NOON = Date.parse('2026-03-25T12:00:00Z') / 1000;
const read = (...lines) => parseTrace(lines.join('\n'), 'jobs.csv');
const plain = ({ name, arrival, runtime, timeLimit, podSets: [{ count, template }] }) => ({
  name,
  arrival,
  runtime,
  timeLimit,
  count,
  ...template.spec.containers[0].resources.requests,
});

test.each([
  ['commas', 'name,submit,runtime,cpu\ntrain,2026-03-25T12:00:00Z,5400,1.5'],
  ['semicolons and decimal commas', 'name;submit;runtime;cpu\r\ntrain;25.03.2026 12:00;1,5h;1,5\r\n'],
  ['tabs, and other letter case', 'CPU\tRun Time\tSUBMIT\tName\n1.5\t01:30:00\t1774440000\ttrain'],
  [
    'a title and empty rows',
    'Jobs, as of March\n\nname,submit,runtime,cpu\n,,,\n"train", 2026-03-25 14:00+02:00 ,1h30m,1.5\n\n',
  ],
  [
    'a start and an end',
    'job,created,start,end,cores\ntrain,3/25/2026 12:00 PM,25 Mar 2026 13:00,2026/03/25 14:30,1.5',
  ],
])('a table with %s', (_, text) => {
  expect(read(text).jobs.map(plain)).toEqual([{ name: 'train', arrival: NOON, runtime: 5400, count: 1, cpu: '1.5' }]);
});

test('sacct --parsable', () => {
  const { jobs, leftOut } = read(
    'JobID|JobName|Partition|Submit|Elapsed|Timelimit|AllocTRES|',
    '7|train|gpu|2026-03-25T12:00:00|1-00:00:30|UNLIMITED|billing=8,cpu=8,gres/gpu=4,mem=2G,node=2|',
    '7.batch|batch||2026-03-25T12:00:00|1-00:00:30||cpu=4,mem=1G,node=1|',
    '8|pending|gpu|2026-03-25T12:00:00|00:00:00|30:00||',
  );
  expect(jobs.map(plain)).toEqual([
    { name: 'train', arrival: NOON, runtime: 86_430, count: 2, cpu: '4', memory: `${2 ** 30}`, 'nvidia.com/gpu': '2' },
  ]);
  expect(Object.fromEntries(leftOut)).toEqual({ 'a step of another job': 1, 'no run time': 1 });
});

test('sacct in columns', () => {
  const { jobs } = read(
    'JobID                     Submit    Elapsed  Timelimit  AllocCPUS ',
    '------------ ------------------- ---------- ---------- ---------- ',
    '7            2026-03-25T12:00:00   00:01:30      30:00         16 ',
  );
  expect(jobs.map(plain)).toEqual([{ name: '7', arrival: NOON, runtime: 90, timeLimit: 1800, count: 1, cpu: '16' }]);
});

test('SWF falls back on the requested processors, and on the run time as the limit', () => {
  const { jobs, leftOut } = read(
    '; UnixStartTime: 1000',
    '1 5 -1 60 4 -1 -1 8 90 -1',
    '2 6 -1 60 -1 -1 -1 8 -1',
    '3 7 -1 -1 4 -1 -1 4 9',
    '4 8 -1 9 -1 -1 -1 -1 9',
  );
  expect(jobs.map(plain)).toEqual([
    { name: '1', arrival: 1005, runtime: 60, timeLimit: 90, count: 4, cpu: '1' },
    { name: '2', arrival: 1006, runtime: 60, timeLimit: 60, count: 8, cpu: '1' },
  ]);
  expect(Object.fromEntries(leftOut)).toEqual({ 'no run time': 1, 'no size': 1 });
});

test.each([
  ['a,03/04/2026,60,1', /^jobs.csv:3: column 2 \(submit\): "03\/04\/2026" is ambiguous/],
  ['a,2026-02-30,60,1', /column 2 .* not in the calendar/],
  ['a,46049.375,60,1', /column 2 .* a spreadsheet's days/],
  ['a,,60,1', /column 2 .* every job needs one/],
  ['a,0,1:30,1', /column 3 \(runtime\): "1:30" may be hours or minutes/],
  ['a,0,"1,234",1', /column 3 .* separator of thousands/],
  ['a,0,soon,1', /column 3 .* no duration/],
  ['a,0,-5,1', /column 3 .* no duration/],
  ['a,0,60,many', /column 4 \(cpu\): "many" is no quantity/],
  ['a,0,60,1,5', /jobs.csv:3: the row has 5 columns/],
  ['"a,0,60,1', /jobs.csv:3: a quote is not closed/],
])('the row %s is refused', (row, message) => {
  expect(() => read('A title', 'name,submit,runtime,cpu', row)).toThrow(message);
});

test.each([
  ['name,runtime,cpu\na,1,1', /found no header/],
  ['name,submit,cpu', /jobs.csv:1: the header needs a column runtime/],
  ['name,submit,runtime', /needs a column with a size/],
  ['1 0 -1 60 4 -1 -1 8 90\n2 0 -1 x 4 -1 -1 8 90', /jobs.csv:2: column 4 \(run time\) cannot be "x"/],
])('%j is refused', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
