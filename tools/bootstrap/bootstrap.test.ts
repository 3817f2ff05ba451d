import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

import { expect, test } from 'vitest';

import { covers } from './dependencies.js';

const bootstrap = fileURLToPath(new URL('../bootstrap.js', import.meta.url));

test('a command gets its arguments unchanged, and has stdout and the exit status to itself', () => {
  const script = 'console.log(process.argv[1]); process.exit(7)';
  const ended = spawnSync(process.execPath, [bootstrap, 'node', '-e', script, 'a "b" $c'], { encoding: 'utf8' });
  expect(ended).toMatchObject({ status: 7, stdout: 'a "b" $c\n' });
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('%s is passed on, and the command is waited for', async (signal) => {
  const script = `process.on('${signal}', () => setTimeout(process.exit, 100, 3)); setTimeout(() => {}, 60000); console.log()`;
  const child = spawn(process.execPath, [bootstrap, 'node', '-e', script]);
  await once(child.stdout, 'data');
  child.kill(signal);
  expect(await once(child, 'exit')).toEqual([3, null]);
});

const native = { version: '1.0.0', optional: true, os: [process.platform], cpu: [process.arch] };
const wanted = {
  '': {},
  'node_modules/zod': { version: '4.0.0' },
  'node_modules/binding-gnu': native,
  'node_modules/binding-musl': native,
  'node_modules/binding-aix': { ...native, os: ['aix'] },
};

test.each([
  [
    'all that this platform needs',
    { 'node_modules/zod': { version: '4.0.0' }, 'node_modules/binding-gnu': native },
    true,
  ],
  ['another version', { 'node_modules/zod': { version: '3.0.0' }, 'node_modules/binding-gnu': native }, false],
  ['no native package', { 'node_modules/zod': { version: '4.0.0' } }, false],
])('node_modules with %s', (_, installed, expected) => {
  expect(covers(installed, wanted)).toBe(expected);
});
