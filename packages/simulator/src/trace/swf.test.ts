import { InputError } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { renameOf } from './headings.ts';
import { parseSwf } from './swf.ts';

const SEEDED = { seed: 13, numRuns: 500 };
const known = fc.integer({ min: 1, max: 2 ** 31 - 1 });

test('jobs come back as they were written, in any spacing and with any line ends', async () => {
  const job = fc.record({ arrival: known, runtime: known, timeLimit: known, count: known });
  const gap = fc.constantFrom(' ', '\t', '   ');
  const end = fc.constantFrom('\n', '\r\n', '\r', '\n\n', ' \n; a remark\n');
  const property = fc.property(fc.array(job), gap, end, (jobs, between, after) => {
    const lines = jobs.map(({ arrival, runtime, timeLimit, count }, index) =>
      ['', index, arrival, -1, runtime, count, -1, -1, -1, timeLimit, -1].join(between),
    );
    const read = parseSwf(lines.join(after), 'log.swf').jobs;
    expect(read.map((one) => ({ ...one, count: one.podSets[0].count }))).toMatchObject(jobs);
  });
  await fc.assert(property, SEEDED);
});

test('any line is a job that could run, is left out, or is refused by its line and column', async () => {
  const odd = fc.constantFrom('-1', '0', '1.5', '1e3', '1e999', '-1e999', '2147483648', '0x10', 'NaN', '1,5', ';', '٢');
  const cell = fc.oneof({ weight: 6, arbitrary: known.map(String) }, odd);
  const property = fc.property(fc.array(cell, { minLength: 8, maxLength: 18 }), (cells) => {
    let outcome;
    try {
      const { jobs } = parseSwf(`; header\n${cells.join(' ')}`, 'log.swf');
      const figures = jobs.flatMap((job) => [job.arrival + 1, job.runtime, job.timeLimit, job.podSets[0].count]);
      outcome = figures.every((figure) => Number.isInteger(figure) && figure > 0 && figure <= 2 ** 31) && 'sound';
    } catch (error) {
      outcome = error instanceof InputError && error.message;
    }
    expect(outcome).toMatch(
      /^sound$|^log\.swf:2: column \d+ \([a-z ]+\) (is missing|cannot be ".*"(: the limit is 2,147,483,647)?)$/,
    );
  });
  await fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

const line = (number, submit, runtime, status, queue = -1) =>
  `${number} ${submit} 5 ${runtime} 4 -1 -1 -1 900 2048 ${status} -1 -1 -1 ${queue} -1 -1 -1`;

test('the parts of a job are not jobs of their own', () => {
  const summedUp = [line(1, 0, 100, 1), line(1, 0, 60, 2), line(1, -1, 40, 3)];
  const inParts = [line(2, 7, 10, 2), line(2, -1, 20, 2), line(2, -1, 30, 4)];
  const { jobs, leftOut } = parseSwf([...summedUp, ...inParts, line(3, 9, -1, 5)].join('\n'), 'log.swf');
  expect(jobs).toMatchObject([
    { name: '1', arrival: 0, runtime: 100 },
    { name: '2', arrival: 7, runtime: 60 },
  ]);
  expect(Object.fromEntries(leftOut)).toEqual({ 'a part of another job': 2, 'no run time': 1 });
});

test('a line that was cut is refused', () => {
  expect(() => parseSwf(`${line(1, 0, 9, 1)}\n2 0 5 9 4 -1 -1 -1 9`, 'log.swf')).toThrow(
    /^log.swf:2: a field is missing/,
  );
});

test('fields with values are named if they are not read, and can be chosen', () => {
  expect(parseSwf(line(1, 0, 9, 1, 3), 'log.swf').columns[0].notRead).toEqual([
    'wait time',
    'requested memory',
    'queue',
  ]);
  const renames = ['queue=queue', 'memory=requested memory', 'gpu=allocated processors'].map(renameOf);
  const { jobs, columns } = parseSwf(line(1, 0, 9, 1, 3), 'log.swf', renames);
  expect(columns[0].notRead).toEqual(['wait time']);
  expect(jobs[0].route).toEqual({ queue: '3' });
  expect(jobs[0].podSets[0].template.spec.containers[0].resources.requests).toEqual({
    'nvidia.com/gpu': '1',
    memory: '2048Ki',
  });
});
