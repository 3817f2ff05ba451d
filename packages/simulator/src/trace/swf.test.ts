import { InputError } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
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
    expect(outcome).toMatch(/^sound$|^log\.swf:2: column \d \([a-z ]+\) (is missing|cannot be ".*")$/);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 2000 });
});
