import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { expect, test } from 'vitest';

import { untilReady } from './readiness.ts';
import { Supervisor } from './supervisor.ts';

/** A zombie has ended too: in a container there may be nothing that collects it. */
const isRunning = (pid) =>
  /^[^Z]/.test(
    spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`])
      .stdout.toString()
      .trim(),
  );

test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'])(
  "nothing is left after %s to the owner's group",
  async (signal) => {
    const script = fileURLToPath(new URL('../../test/owner.ts', import.meta.url));
    const owner = spawn(process.execPath, ['--conditions=@sluice/source', script], { detached: true });
    const { directory, pid } = JSON.parse(await once(owner.stdout, 'data'));
    const traces = () => [existsSync(directory), isRunning(pid)];
    expect(traces()).toEqual([true, true]);
    process.kill(-owner.pid!, signal);
    await expect.poll(traces, { timeout: 20_000 }).toEqual([false, false]);
  },
);

test.each([
  [['sh', '-c', 'echo the port is taken; exit 2'], /server ended \(2\):\nthe port is taken/],
  [['no-such-program'], /server ended \(127\):\n.*ENOENT/],
])('a component that fails to start is reported with the end of its log: %j', async (command, message) => {
  const supervisor = new Supervisor(process.env);
  const never = () => Promise.reject(new Error('not yet'));
  await expect(untilReady([supervisor.launch('server', command)], never)).rejects.toThrow(message);
  await supervisor.close();
  expect(existsSync(supervisor.directory)).toBe(false);
});
