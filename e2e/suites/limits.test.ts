// Files past the limits of docs/limits.md, each refused within a heap that could not hold what the file stands for.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import { afterAll, test } from 'vitest';

import { repository, run, sluice } from '../harness/cli.ts';

const MEBIBYTE = 2 ** 20;
const HEAP = { NODE_OPTIONS: '--max-old-space-size=256' };
/** Of CPU time, which the machine's load does not stretch. A refusal takes a few, most of them to start. */
const MOST_SECONDS = 30;

const directory = mkdtempSync(join(tmpdir(), 'sluice-e2e-'));
afterAll(() => rmSync(directory, { recursive: true }));

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n');
const simulate = ['simulate', '-f', `${repository}examples/simulate/queues.yaml`, '--trace'];

test.for([
  ['large.yaml', ['convert'], () => '#'.repeat(33 * MEBIBYTE), 'larger than 32 MiB'],
  ['configuration.yaml', ['manifests', '--config'], () => '#'.repeat(2 * MEBIBYTE), 'larger than 1 MiB'],
  ['brackets.yaml', ['convert'], () => '['.repeat(30 * MEBIBYTE), 'more than 100 levels'],
  ['dashes.yaml', ['convert'], () => '- '.repeat(15 * MEBIBYTE), 'more than 100 levels'],
  [
    'laughs.yaml',
    ['convert'],
    () => `- &a0 []\n${lines(90, (n) => `- &a${n + 1} [*a${n}, *a${n}]`)}`,
    'more than 1000000 values',
  ],
  ['anchors.yaml', ['convert'], () => lines(30_000, (n) => `- &a${n} x\n- *a${n}`), 'more than 10000 anchors'],
  [
    'bomb.csv.gz',
    simulate,
    () => Buffer.concat(Array(8192).fill(gzipSync(Buffer.alloc(MEBIBYTE)))),
    'larger than 256 MiB',
  ],
  [
    'row.csv',
    simulate,
    () => `name,submit,runtime,cpu\n${'x'.repeat(30 * MEBIBYTE)}`,
    'longer than 1,000,000 characters',
  ],
  ['cell.csv', simulate, () => `name,submit,runtime,cpu\na,${'1'.repeat(1001)},1,1`, 'is too long'],
])('%s is refused', async ([name, command, contents, cause], { expect }) => {
  const file = join(directory, name);
  writeFileSync(file, contents());
  const capped = ['sh', '-c', `ulimit -t ${MOST_SECONDS} && exec "$@"`, 'sh'];
  const { status, stderr } = await run([capped, sluice, command, file].flat(), HEAP);
  expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(file)]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(cause)]);
});
