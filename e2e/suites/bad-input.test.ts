// What `sluice run` says when it cannot start. No cluster is needed.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { freePort, localConfiguration } from '@sluice/sandbox';
import { afterAll, test } from 'vitest';

import { run, sluice, start } from '../harness/cli.ts';
import { sleep } from '../lib/waiting.ts';

const directory = mkdtempSync(join(tmpdir(), 'sluice-e2e-'));
afterAll(() => rmSync(directory, { recursive: true }));

function write(name, text) {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

const deadServer = `https://127.0.0.1:${await freePort()}`;
const kubeconfig = write(
  'kubeconfig',
  JSON.stringify({
    'current-context': 'nowhere',
    clusters: [{ name: 'nowhere', cluster: { server: deadServer } }],
    users: [{ name: 'nobody', user: { token: 'none' } }],
    contexts: [{ name: 'nowhere', context: { cluster: 'nowhere', user: 'nobody' } }],
  }),
);
const runWith = (config) => [...sluice, 'run', '--local', '--kubeconfig', kubeconfig, '--config', config];
const head = 'apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n';
const stackFrame = /^\s+at .+:\d+/m;

test.for([
  ['an unknown field', 'waitForPodsReady:\n  timout: 5m\n', /waitForPodsReady\.timout/],
  ['a bad value', 'waitForPodsReady:\n  timeout: soon\n', /waitForPodsReady\.timeout/],
  ['broken YAML', 'integrations:\n  frameworks: [batch/job\nhealth: {}\n', /line \d|:\d+:\d+/],
])('a Configuration with %s ends the process, and is named with the place', async ([name, text, place], { expect }) => {
  const file = write(`${name.replaceAll(' ', '-')}.yaml`, head + text);
  const { status, stderr } = await run(runWith(file));
  expect(status).toBe(1);
  expect(stderr).toContain(file);
  expect(stderr).toMatch(place);
  expect(stderr).not.toMatch(stackFrame);
});

test.for([
  ['run', '--kubeconfig', kubeconfig, '--config'],
  ['run', '--kubeconfig'],
  ['sandbox', '--config'],
])('a missing file is named: %s %s', async (args, { expect }) => {
  const missing = join(directory, 'missing.yaml');
  const { status, stderr } = await run([...sluice, ...args, missing]);
  expect(status).toBe(1);
  expect(stderr).toContain(missing);
  expect(stderr).not.toMatch(stackFrame);
});

test('an unreachable API server is retried, with one clear line', async ({ expect }) => {
  using manager = start(runWith(write('good.json', JSON.stringify(await localConfiguration(directory)))));
  const printed = () => manager.output.stdout + manager.output.stderr;
  await expect.poll(printed, { timeout: 120_000 }).toContain('ECONNREFUSED');
  await sleep(4000);
  expect(manager.child.exitCode).toBeNull();
  expect(printed()).toContain('nowhere');
  expect(printed()).toContain(deadServer);
  expect(printed().match(/^.*ECONNREFUSED.*$/gm)).toHaveLength(1);

  manager.child.kill('SIGTERM');
  expect((await manager.ended).status).toBe(0);
  expect(printed()).not.toMatch(stackFrame);
});
