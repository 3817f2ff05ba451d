import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { flavor, GPU, queue, stateOf } from '../../test/states.ts';
import { parseTrace, replay, summarize } from '../index.ts';

const state = stateOf([flavor('a100'), queue('main', { a100: { cpu: 1000, memory: '10Ti', [GPU]: 8 } })]);
const stored = (file, columns = []) =>
  parseTrace(readFileSync(new URL(`../../test/traces/${file}`, import.meta.url), 'utf8'), file, { columns });

test.each([
  ['typed-gres.csv', 3600],
  ['alloc-gres.csv', 3600],
  ['num-gpus.csv', 3600],
  ['other-headings.csv', 3600],
  ['nodes.csv', 3600],
  ['minutes.csv', 3600],
  ['invalid-limit.csv', 3600],
  ['bar-in-name.csv', 3600],
  ['high-priority.csv', 3600],
  ['req-mem.csv', 3600],
  ['eligible.csv', 0],
  ['compact-dates.csv', 0, ['submit_date=submit']],
])('both jobs of %s run to their end, and the worst wait is %i s', (file, worst, columns = []) => {
  const summary = summarize(replay(state, stored(file, columns)));
  expect(summary).toMatchObject({ jobs: 2, timedOut: 0, waitSeconds: { worst } });
  expect([summary.leftOut, summary.assumed]).toEqual([{}, {}]);
});

test.each([
  ['cut-row.csv', /^cut-row.csv:3: a cell is missing/],
  ['shortened.txt', /^shortened.txt:3: column 4 \(AllocTRES\): .* cut short by sacct/],
  ['steps-without-id.csv', /:3: .* is a step.* -X, or add JobID/],
  ['compact-dates.csv', /column 2 \(submit\): .* is ambiguous.* --column submit_date=submit/],
])('%s is refused', (file, message) => {
  expect(() => stored(file)).toThrow(message);
});

const AT = '2026-01-05T08:00:00';
const sacct = (header, ...rows) =>
  parseTrace(
    [`JobID|Submit|Elapsed|${header}`, ...rows.map((row, index) => `${index}|${AT}|01:00:00|${row}`)].join('\n'),
    'jobs',
  );
const plain = ({ name, timeLimit, route, podSets: [{ count, template }] }) => ({
  name,
  timeLimit,
  count,
  ...route,
  ...template.spec.containers[0].resources.requests,
});
const gibi = (amount) => String(amount * 2 ** 30);

test.each([
  ['AllocTRES', 'gres/gpu=8,gres/gpu:a100=8,node=2', { count: 2, [GPU]: '4', gpuTypes: ['a100'] }],
  ['AllocTRES', 'gres/gpu:a100=2,gres/gpu:1g.5gb=1', { [GPU]: '3', gpuTypes: ['a100', '1g.5gb'] }],
  ['AllocTRES', 'cpu=3,mem=1G,node=3', { count: 3, cpu: '1', memory: '357913941' }],
  ['AllocTRES', 'cpu=7,mem=1.50G,node=2', { count: 1, cpu: '7', memory: gibi(1.5) }],
  ['AllocTRES|AllocGRES', 'cpu=8,node=2|gpu:v100:8(IDX:0,1),nic:1', { count: 2, [GPU]: '4', gpuTypes: ['v100'] }],
  ['AllocTRES|ReqTRES', 'cpu=64,node=1|cpu=1,gres/gpu=2,node=1', { cpu: '64', [GPU]: '2' }],
  ['AllocGRES', '7696487:2', { [GPU]: '2' }],
  ['AllocGRES', 'gpu:2080ti', { [GPU]: '1', gpuTypes: ['2080ti'] }],
  ['NNodes|ReqGRES', '2|gpu:4', { count: 2, [GPU]: '4' }],
  ['NNodes|ReqGRES', '2|PER_JOB:gpu:4', { count: 2, [GPU]: '2' }],
  ['NNodes|NCPUS|ReqMem', '2|8|16G', { count: 2, cpu: '4', memory: gibi(8) }],
  ['NNodes|NCPUS|ReqMem', '2|8|16Gn', { memory: gibi(16) }],
  ['NNodes|NCPUS|ReqMem', '2|8|1024Mc', { memory: gibi(4) }],
  ['NNodes|NCPUS|ReqMem', '1K|2K|0?', { count: 1024, cpu: '2' }],
  ['NCPUS|Timelimit', '1|2-12', { timeLimit: 60 * 3600 }],
  ['NCPUS|Timelimit', '1|1-02:30', { timeLimit: 26.5 * 3600 }],
  ['NCPUS|TimelimitRaw', '1|90', { timeLimit: 5400 }],
  ['NCPUS|TimelimitRaw', '1|Partition_Limit', { timeLimit: undefined }],
  ['JobName|NCPUS', '"a|4', { name: '"a', cpu: '4' }],
  ['JobName|NCPUS|Partition', 'a|b|4|', { name: 'a|b', cpu: '4' }],
  ['JobName|NCPUS|Partition|', 'a|b|4|gpu|', { name: 'a|b', cpu: '4', partition: 'gpu' }],
  ['JobName|NCPUS|Constraints|Account', 'a|4|x|y|Physics', { name: 'a', cpu: '4', account: 'physics' }],
])('%s with %s', (header, row, want) => {
  expect(plain(sacct(header, row).jobs[0])).toMatchObject(want);
});

test.each([
  ['NCPUS|JobName|Partition|Constraints', '1|a|b|c|d', /the row has 8 columns.*--delimiter/],
  ['NNodes|NCPUS|gpu', '2|8|8', /column 6 \(gpu\): "8" is ambiguous/],
  ['ReqMem', '4Gc', /memory is given for each CPU/],
  ['ReqGRES', 'PER_TASK:gpu:1', /their total is unknown/],
  ['NCPUS|Partition', '1|gpu-shor+', /cut short by sacct/],
  ['NCPUS', '1.95K', /--noconvert/],
])('%s with %s is refused', (header, row, message) => {
  expect(() => sacct(header, row)).toThrow(message);
});

test('a list whose commas are also the separator is one cell', () => {
  const { jobs } = parseTrace(`JobID,AllocTRES,Submit,Elapsed\n1,cpu=8,gres/gpu=2,${AT},10:00`, 'jobs');
  expect(plain(jobs[0])).toMatchObject({ cpu: '8', [GPU]: '2' });
});

test('what is not read or not known is said', () => {
  const { columns, assumed } = sacct('State|AllocTRES|Comment', 'RUNNING|billing=9,cpu=3,gres/shard=1,node=2|ann');
  expect(columns[0].notRead).toEqual(['Comment', 'billing in AllocTRES', 'gres/shard in AllocTRES']);
  expect([...assumed.keys()]).toEqual([expect.stringContaining('one Pod'), expect.stringContaining('still running')]);
});

test('the outputs for two periods, one after the other, count a job once', () => {
  const period = (...ids) => ['JobID|Submit|Elapsed|NCPUS', ...ids.map((id) => `${id}|${AT}|10:00|1`)];
  const { jobs, leftOut } = parseTrace([...period(1, '2_1'), ...period('2_1', '2_2')].join('\n'), 'jobs');
  expect(jobs.map(({ name }) => name)).toEqual(['1', '2_1', '2_2']);
  expect([...leftOut.values()]).toEqual([1]);
});

test('priorities past 31 bits keep their order', () => {
  const trace = sacct('Priority|AllocGRES', '5|gpu:8', '4294967294|gpu:8', '4294967295|gpu:8', '2147483648|gpu:8');
  expect(replay(state, trace).runs.map(({ job }) => job.name)).toEqual(['2', '1', '3', '0']);
});
