import { expect, test } from 'vitest';
import { folderWith } from '../../test/shell.ts';

const files = { 'own.csv': 'when,runtime,Team,cores,comment\n0,1h,physics,256,ann\n0,1h,physics,256,bo\n' };
const SIMULATE =
  'sluice simulate -f queues.yaml --trace own.csv --column submit=when --column queue=Team --map physics=main';
const COLUMNS = [
  'Read from own.csv: when as submit time; runtime as run time; Team as LocalQueue; cores as cpu of each Pod',
  'Not read from own.csv: comment',
];

test('the table and the report say how each column was read', () => {
  const { run, read } = folderWith(files);
  expect(run(`${SIMULATE} --report page.html`).stdout).toContain(COLUMNS.join('\n'));
  for (const line of COLUMNS) expect(read('page.html')).toContain(line);
});

test('with -o json, that goes to the standard error', () => {
  const { stdout, stderr } = folderWith(files).run(`${SIMULATE} -o json`);
  expect(JSON.parse(stdout)).toMatchObject({ jobs: 2, waitSeconds: { worst: 3600 } });
  expect(stderr).toBe(`${COLUMNS.join('\n')}\n`);
});

test('a trace of manifests names those that are no jobs', () => {
  const { stderr } = folderWith().run('sluice simulate -f queues.yaml --trace backfill.yaml');
  expect(stderr).toMatch(/^Not replayed from backfill.yaml: queuepolicy\/.*\n.*there is no job to replay/);
});
