import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../release/workspace.ts';
import { OPERATORS } from './operators.ts';
import { stepsOf } from './steps.ts';

test.each([
  [[], /neither is running\. "npm run e2e" runs the same suites on the sandbox/],
  [['--operators=jobsets'], /"jobsets" is not one of jobset, /],
  [['--operators=mpi,training'], /both define MPIJob/],
  [['--operators=trainer,jobset'], /both define JobSet/],
])('with no program on PATH and %j, it says what is wrong', (args, message) => {
  const main = join(import.meta.dirname, 'main.ts');
  const { status, stderr } = spawnSync(process.execPath, [main, ...args], { env: { PATH: ROOT }, encoding: 'utf8' });
  expect(stderr).toMatch(message);
  expect(status).toBe(1);
});

test("the chart takes the run's values, and then uses the image that was built", () => {
  const steps = stepsOf({ engine: 'docker', operators: Object.keys(OPERATORS), directory: '.', filters: [] });
  const [, , ...args] = steps.find(([program]) => program === 'helm');
  const rendered = execFileSync('helm', ['template', ...args], { cwd: ROOT, encoding: 'utf8', maxBuffer: 2 ** 26 });
  const built = steps[0].find((word) => word.startsWith('--tag=')).slice('--tag='.length);
  expect(/image: "(.*)"/.exec(rendered)[1]).toBe(built);
  expect(rendered.includes('mpytorchjob.kb.io')).toBe(true);
});
