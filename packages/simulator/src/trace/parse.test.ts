import { describe, expect, test } from 'vitest';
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
  ['a,b,c\n1,1,1', /found no header.*--column/],
  [
    'name,when,runtime,cpu\na,0,1,1',
    /jobs.csv:1: the header needs a column submit. It has: name, when.* --column submit=/,
  ],
  ['submit,runtime,gpu,GPU', /columns 3 \(gpu\) and 4 \(GPU\) hold the same/],
  ['submit,runtime,memory\n0,1,64', /"64" is less than 1Mi.*--column memory_gib=memory/],
  ['submit,runtime,gpu,priority\n0,1,1,(5)', /is neither a whole number/],
  ['submit_date,runtime,gpu\n46037,1,1', /a spreadsheet's days/],
  ['submit,runtime,gpu,nodes\n0,1,1,n[1-2]', /is no whole number.*--column ignore=nodes$/],
  ['submit,runtime,gpu\n0,1,unknown', /"unknown" is no quantity/],
  [
    'submit,runtime,node_num,gpu_num\n0,1,2,16',
    /"16" is ambiguous: add --column gpu=gpu_num .* --column total_gpu=gpu_num/,
  ],
  ['submit,elapsed,timelimit,gpu\n0,1,120,1', /"120" is ambiguous.*--column timelimit_minutes=timelimit/],
  ['submit,start,end,gpu\n0,20260105,20260106,1', /column 2 \(start\): "20260105" is ambiguous/],
  [`submit,runtime,gpu\n0,1,${'1'.repeat(1001)}`, /jobs.csv:2: .*a cell may have 1,000 characters/],
  ['submit,runtime,gpu,name\n0,1,1,"a" b', /jobs.csv:2: text follows the closing quote/],
  ['name,submit,cpu', /jobs.csv:1: the header needs a column runtime/],
  ['name,submit,runtime', /needs a column with a size/],
  ['1 0 -1 60 4 -1 -1 8 90\n2 0 -1 x 4 -1 -1 8 90', /jobs.csv:2: column 4 \(run time\) cannot be "x"/],
])('refusal %#', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test.each(['', '"'])('a row past the limit is refused in our words, with quotes or without (%#)', (quote) => {
  expect(() => read('name,submit,runtime,cpu', `${quote}${'x'.repeat(1_000_100)}${quote},0,1,1`)).toThrow(
    /^jobs.csv:2: the row is longer than 1,000,000 characters/,
  );
});

const GPU = 'nvidia.com/gpu';

test.each([
  ['submit,runtime,# GPUs', '0,60,2', { [GPU]: '2' }],
  ['submit,runtime,gpuCount,vCPUs,RAM', '0,60,2,4,16 GiB', { [GPU]: '2', cpu: '4', memory: '16Gi' }],
  ['submit,runtime,gpus_requested,Memory (GB)', '0,60,2,1.5', { [GPU]: '2', memory: '1.5G' }],
  [
    'submit,runtime,mem_mib_per_node,gpus_per_node,num_nodes',
    '0,60,512,4,3',
    { count: 3, [GPU]: '4', memory: '512Mi' },
  ],
  ['submit,runtime,total_gpus,cpu,nodes', '0,60,8,500m,2', { count: 2, [GPU]: '4', cpu: '500m' }],
  ['submit,runtime,total_gpus,cpu,nodes', '0,60,7,500m,2', { count: 1, [GPU]: '7', cpu: '1' }],
  ['submit,runtime,gpus,pods,nodes', '0,60,1,8,2', { count: 8, [GPU]: '1' }],
  ['submit,runtime,AMD.com/gpu,ephemeral-storage', '0,60,1,1Gi', { 'amd.com/gpu': '1', 'ephemeral-storage': '1Gi' }],
  ['submit,Runtime (hours),time_limit_min,cpu', '0,1.1,90,1', { runtime: 3960, timeLimit: 5400 }],
  ['submit,duration_ms,cpu', '1774440000000,60000,1', { arrival: NOON, runtime: 60 }],
  ['submit,runtime,mem_gb,priority', '0,60,1.2E+03,\u22125', { memory: '1200G' }],
  ['submit_timestamp,runtime,cpu', '20260325,60,1\n5,60,1', { arrival: 20_260_325 }],
  ['arrival_hours,runtime,cpu', '2,60,1', { arrival: 7200 }],
  ['submit,runtime,cpu', '20260325120000,60,1', { arrival: NOON }],
  ['submit,runtime,cpu', '20260325T140000+0200,60,1', { arrival: NOON }],
  ['submit_date,runtime,cpu', '20260325,60,1', { arrival: NOON - 43_200 }],
  ['submit,runtime,cpu', '20260325,60,1\n20260399,60,1', { arrival: 20_260_325 }],
  ['job_id,submit,runtime,timelimit,cpu', '7.server,0,60,120,1', { name: '7.server', timeLimit: 120 }],
])('the columns %s with %j', (header, row, want) => {
  expect(plain(read(header, row).jobs[0])).toMatchObject(want);
});

test('a name is a name, even if it looks like no value', () => {
  expect(read('submit,runtime,cpu,namespace,queue', '0,1,1,NA,none').jobs[0].route).toEqual({
    namespace: 'na',
    queue: 'none',
  });
});

test('every column is named as read or as not read', () => {
  const { columns } = read('submit,runtime,gpu,gpus,gpu_util,CPU %,,comment', '0,60,1,1,80,3,x,ann');
  expect(columns).toEqual([
    {
      source: 'jobs.csv',
      read: [
        { heading: 'submit', as: 'submit time' },
        { heading: 'runtime', as: 'run time' },
        { heading: 'gpu', as: `${GPU} of each Pod` },
      ],
      notRead: ['gpus', 'gpu_util', 'CPU %', 'comment', 'column 7'],
    },
  ]);
});

describe('--column', () => {
  const text = 'when,took,cards,gpu,nodes,memory\n20260325,2,8,1,2,64';
  const withColumns = (...columns) => parseTrace(text, 'jobs.csv', { columns });

  test('settles unknown and ambiguous headings, and comes before known ones', () => {
    const trace = withColumns('submit_date=when', 'runtime_hours=TOOK', 'total_gpu=cards', 'ignore=memory');
    expect(trace.jobs.map(plain)).toEqual([
      { name: 'line 2', arrival: NOON - 43_200, runtime: 7200, count: 2, [GPU]: '4' },
    ]);
    expect(trace.columns[0].notRead).toEqual(['gpu', 'memory']);
  });

  test.each([
    [['cards'], /write it as KNOWN=HEADING/],
    [['cards=gpu'], /The known one comes first: --column gpu=cards/],
    [['gpu=card'], /there is no column card. There are: when, took/],
    [['gpu=cards', 'gpu=took'], /hold the same thing/],
  ])('%j is refused', (columns, message) => {
    expect(() => withColumns('submit=when', ...columns)).toThrow(message);
  });
});
