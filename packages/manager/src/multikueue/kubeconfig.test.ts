import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sanitizeKubeconfig } from './kubeconfig.ts';
import { readKubeconfigFile } from './sources.ts';

const server = 'https://worker.example.com:6443';
const kubeconfig = ({ cluster = {}, user = {}, spareCluster = {}, spareUser = {}, ...top } = {}) =>
  JSON.stringify(
    {
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'east', user: 'hub' } }],
      clusters: [
        { name: 'east', cluster: { server, ...cluster } },
        { name: 'spare', cluster: { server, ...spareCluster } },
      ],
      users: [
        { name: 'hub', user: { token: 's3cret', ...user } },
        { name: 'spare', user: spareUser },
      ],
      ...top,
    },
    null,
    1,
  );

test.each([
  [{ user: { exec: { command: 'true' } } }, 'user "hub" has exec, which would run a program'],
  [{ user: { 'auth-provider': { name: 'oidc' } } }, 'user "hub" has auth-provider, which would run a plugin'],
  [{ user: { username: 'a', password: 'b' } }, 'user "hub" has username, which would send a password'],
  [{ user: { 'client-key': 'key.pem' } }, 'user "hub" has client-key, which would read a file'],
  [{ spareUser: { tokenFile: 'token' } }, 'user "spare" has tokenFile, which would read a file'],
  [
    { spareCluster: { 'certificate-authority': 'ca.pem' } },
    'cluster "spare" has certificate-authority, which would read a file',
  ],
  [
    { cluster: { 'insecure-skip-tls-verify': true } },
    'cluster "east" has insecure-skip-tls-verify, which would skip TLS checks',
  ],
  [{ spareCluster: { server: '' } }, 'cluster "spare" has no server'],
  [{ cluster: { server: 'http://worker.example.com' } }, 'the server of cluster "east" must be https://'],
  [{ cluster: { server: 'https://not_a_name' } }, 'the server of cluster "east" must be https://'],
  [{ 'current-context': 'other' }, 'there is no context named "other"'],
  [{ clusters: 'east' }, 'clusters: '],
])('%j is refused', (changes, message) => {
  expect(() => sanitizeKubeconfig(kubeconfig(changes))).toThrow(message);
});

test('a fault in its YAML is reported without its text', () => {
  expect(() => sanitizeKubeconfig('users:\n  token: s3cret: x\n')).toThrow(/^line 2 is not valid YAML$/);
});

test.each([
  [
    'contexts that are not in use and name nothing',
    kubeconfig({
      contexts: [{ name: 'a' }, { name: 'b', context: {} }, { name: 'c', context: { cluster: 'east', user: 'hub' } }],
    }),
  ],
  ["another context's plugin", kubeconfig({ spareUser: { exec: { command: 'true' } } })],
  [
    'fields that are not known to be safe',
    kubeconfig({ user: { 'token-file': 'token' }, cluster: { extensions: [] } }),
  ],
  ['a byte order mark and CRLF', `\uFEFF${kubeconfig().replaceAll('\n', '\r\n')}`],
])('one with %s gives the same as a plain one', (_, text) => {
  expect(sanitizeKubeconfig(text)).toEqual(sanitizeKubeconfig(kubeconfig()));
  expect(sanitizeKubeconfig(text)).toMatchObject({
    clusters: [{ cluster: { server } }],
    users: [{ user: { token: 's3cret' } }],
  });
});

test.each([
  ['allowed/config', undefined],
  ['allowed/link-in', undefined],
  ['allowed/absent', 'does not exist'],
  ['allowed/link-out', 'must be absolute, and lie in'],
  ['allowed/../allowed-not/config', 'must be absolute, and lie in'],
  ['allowed-not/absent', 'must be absolute, and lie in'],
])('the file %s: %s', async (path, fault) => {
  const root = mkdtempSync(join(tmpdir(), 'sluice-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [folder, link] of [
    ['allowed', 'link-in'],
    ['allowed-not', 'link-out'],
  ]) {
    mkdirSync(join(root, folder));
    writeFileSync(join(root, folder, 'config'), kubeconfig());
    symlinkSync(join(root, folder, 'config'), join(root, 'allowed', link));
  }
  const source = await readKubeconfigFile(`${root}/${path}`, join(root, 'allowed'));
  expect([source.reason, source.message ?? '']).toEqual([
    fault && 'BadKubeConfig',
    expect.stringContaining(fault ?? ''),
  ]);
});

test('all fields of an impersonation are kept', () => {
  const user = { as: 'hub', 'as-uid': '7', 'as-groups': ['a'], 'as-user-extra': { scope: ['jobs'] } };
  expect(sanitizeKubeconfig(kubeconfig({ user }))).toMatchObject({ users: [{ user }] });
});
