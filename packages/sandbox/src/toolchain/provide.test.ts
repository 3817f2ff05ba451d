import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { programs, isSupported } from './programs.js';
import { providePrograms, SetupError } from './index.js';

/**
 * Records what it is asked for, and makes the prefix. Like the real one, it refuses a settings file that is not there.
 * It fails half-way while the file `broken` exists.
 */
const fakeMicromamba = `#!/bin/sh
PATH=/usr/bin:/bin
echo "$8" >> "$MACHINE/installed"
for rc in $CONDARC $MAMBARC; do [ -e "$rc" ] || exit 1; done
mkdir -p "$4/bin"
if [ -e "$MACHINE/broken" ]; then touch "$4/debris"; echo 'no route to the channel' >&2; exit 1; fi
sleep 0.3
`;
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** A machine with only the given scripts on PATH, and a server on loopback in place of micromamba's release. */
async function machine(scripts = {}, release?: { program: string; checksum: string }) {
  const root = mkdtempSync(join(tmpdir(), 'toolchain-'));
  const bin = join(root, 'bin');
  mkdirSync(bin);
  for (const [name, text] of Object.entries<string>(scripts)) writeFileSync(join(bin, name), text, { mode: 0o755 });
  const server = createServer(({ url }, response) => {
    response.statusCode = release ? 200 : 404;
    response.end(url?.endsWith('.sha256') ? `${release?.checksum}\n` : release?.program);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    rmSync(root, { recursive: true });
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { PATH: bin, XDG_CACHE_HOME: root, MACHINE: root, SLUICE_MICROMAMBA_URL: url };
  return {
    root,
    bin,
    cache: join(root, 'sluice'),
    provide: async (...names) => (await providePrograms(names, { env, report() {} })).split(delimiter),
    installed: () => readFileSync(join(root, 'installed'), 'utf8').trim().split('\n'),
  };
}
const prints = (text) => `#!/bin/sh\necho '${text}'\n`;

test.each([
  ['node', 'v20.20.2', false],
  ['node', 'v24.16.0', true],
  ['node', 'v100.0.0', true],
  ['etcd', 'etcd Version: 3.4.9\nGo Version: go1.13.15', false],
  ['etcd', 'etcd Version: 3.6.1', true],
  ['kube-apiserver', 'Kubernetes v1.34.0', true],
  ['kube-apiserver', 'Kubernetes v1.35.0', false],
  ['kubectl', 'Client Version: v1.33.4\nKustomize Version: v5.7.1', true],
  ['helm', 'v3.19.0+g3d8990f', false],
  ['helm', 'command not understood', false],
])('%s that prints %j will do: %s', (name, printed, expected) => {
  expect(isSupported(programs[name], printed)).toBe(expected);
});

test('a program on PATH is used if its version will do, and each other package is installed once', async () => {
  const m = await machine({ etcd: prints('3.5.0'), 'kube-apiserver': prints('v1.29.0'), micromamba: fakeMicromamba });
  const expected = [join(m.cache, 'kubernetes-server-1.34.3', 'bin'), m.bin];
  expect(await m.provide('etcd', 'kube-apiserver', 'kube-scheduler')).toEqual(expected);
  expect(await m.provide('etcd', 'kube-apiserver', 'kube-scheduler')).toEqual(expected);
  expect(m.installed()).toEqual(['kubernetes-server=1.34.3']);
});

test('a program that was replaced on PATH is checked again', async () => {
  const m = await machine({ helm: prints('v4.2.0'), micromamba: fakeMicromamba });
  expect(await m.provide('helm')).toEqual([m.bin]);
  writeFileSync(join(m.bin, 'helm'), prints('v3.19.0'));
  expect(await m.provide('helm')).toHaveLength(2);
});

test('concurrent runs install once', async () => {
  const m = await machine({ micromamba: fakeMicromamba });
  await Promise.all([m.provide('helm'), m.provide('helm'), m.provide('helm')]);
  expect(m.installed()).toEqual(['kubernetes-helm=4.2.0']);
});

test('an interrupted run leaves nothing that the next one trusts or waits for', async () => {
  const m = await machine({ micromamba: fakeMicromamba });
  writeFileSync(join(m.root, 'broken'), '');
  await expect(m.provide('helm')).rejects.toThrow(/no route to the channel/);
  rmSync(join(m.root, 'broken'));
  const idOfNoProcess = 2 ** 30;
  writeFileSync(join(m.cache, 'programs.lock', `${idOfNoProcess}.killed`), '');

  await m.provide('helm');
  expect(m.installed()).toHaveLength(2);
  expect(existsSync(join(m.cache, 'kubernetes-helm-4.2.0', 'debris'))).toBe(false);
});

test('a missing micromamba is downloaded and used', async () => {
  const m = await machine({}, { program: fakeMicromamba, checksum: sha256(fakeMicromamba) });
  await m.provide('helm');
  expect(m.installed()).toEqual(['kubernetes-helm=4.2.0']);
});

test('a download that does not match its checksum is neither kept nor run', async () => {
  const m = await machine({}, { program: fakeMicromamba, checksum: sha256('another program') });
  await expect(m.provide('helm')).rejects.toThrow(/checksum/);
  expect(readdirSync(m.cache)).toEqual(['programs.lock']);
});

test('with no source at all, one message says what to install', async () => {
  const m = await machine({ etcd: prints('3.5.0') });
  const error = await m.provide('node', 'etcd', 'helm').catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(/status 404\n\nInstall micromamba .*:\n {2}node 24\.16\.0\n {2}helm 4\.2\.0$/);
});
