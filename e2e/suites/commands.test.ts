// `sluice demo` and `sluice sandbox`, as a user runs them.
/** @module-tag own-manager */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { describe, expect, onTestFinished, test } from 'vitest';

import { kubectl, run, sluice, start } from '../harness/cli.ts';
import { clusterQueue, flavor, job, localQueue } from '../lib/objects.ts';

const longPoll = { timeout: 120_000, interval: 200 };

/** A temporary folder for one command, and the files and processes that refer to it. */
function scratch() {
  const TMPDIR = mkdtempSync(join(tmpdir(), 'sluice-e2e-'));
  onTestFinished(() => rmSync(TMPDIR, { recursive: true }));
  const processes = () => execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  return {
    env: { TMPDIR },
    traces: () => [...readdirSync(TMPDIR), ...processes().filter((line) => line.includes(TMPDIR))],
  };
}

describe('each on a control plane of its own', { concurrent: false }, () => {
  test('the demo tells its story without a terminal, ends with status 0, and leaves nothing behind', async () => {
    const { env, traces } = scratch();
    const { status, stdout, stderr } = await run([...sluice, 'demo'], env);
    expect({ status, stderr }).toMatchObject({ status: 0 });
    const story = [
      /train-3 +4 +waiting +\S/,
      /It would start now\s+with .*priority-class.*Expected start: by/,
      /train-1 +4 +finished/,
      /8 of 8, 8 borrowed/,
      /sweep +8 +stopping +preempted; 2 of 2 Pods terminating\n +speech +0 of 8 +transcribe +8 +waiting +Quota is held/,
      /sweep +8 +waiting +preempted.*transcribe +8 +admitted/,
      /transcribe +8 +finished/,
      /rack-2 +\[ node-3: pretrain \] \[ node-4: pretrain \]/,
      /What to try next/,
    ];
    expect(stdout).toMatch(new RegExp(story.map(({ source }) => source).join('.*'), 's'));
    expect(traces()).toEqual([]);
  });

  test('the sandbox runs a Job through the printed kubeconfig, and Ctrl-C removes all of it', async () => {
    const { env, traces } = scratch();
    using sandbox = start([...sluice, 'sandbox', '--nodes', '1', '--job-seconds', '1'], env);
    await expect.poll(() => sandbox.output.stdout, longPoll).toContain('Ctrl-C');
    const [, kubeconfig] = /export KUBECONFIG=(\S+)/.exec(sandbox.output.stdout);

    const items = [
      flavor('any'),
      clusterQueue('all', { any: { cpu: 1 } }),
      localQueue('main', 'all'),
      job('hello', 'main', { cpu: 1 }),
    ];
    await kubectl(kubeconfig, ['apply', '--filename=-'], { apiVersion: 'v1', kind: 'List', items });
    await kubectl(kubeconfig, ['wait', 'job/hello', '--for=condition=Complete', '--timeout=60s']);
    expect(traces().length).toBeGreaterThan(5);

    sandbox.child.kill('SIGINT');
    expect((await sandbox.ended).status).toBe(0);
    expect(traces()).toEqual([]);
  });

  test.for(['SIGTERM', 'SIGHUP', 'SIGKILL'])('%s while the sandbox starts leaves nothing behind', async (signal) => {
    const { env, traces } = scratch();
    using sandbox = start([...sluice, 'sandbox'], env);
    await expect.poll(() => traces().join('\n'), longPoll).toContain('kube-apiserver');
    sandbox.child.kill(signal);
    expect((await sandbox.ended).stderr).not.toMatch(/^\s+at /m);
    await expect.poll(traces, longPoll).toEqual([]);
  });
});
