import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';

import { createAuthority, issueCertificate } from '../webhooks/certificates.ts';
import { connect } from './connect.ts';

const directory = mkdtempSync(join(tmpdir(), 'sluice-kubeconfig-'));
let files = 0;
function saved(text, name = `file-${files++}`) {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

const authority = await createAuthority();
saved(authority.cert, 'ca.crt');
const serving = await issueCertificate(authority, { hosts: ['127.0.0.1'] });
const echo = createServer(
  { ...serving, ca: authority.cert, requestCert: true, rejectUnauthorized: false },
  (request, response) => response.end(request.headers.authorization ?? request.socket.getPeerCertificate().subject?.CN),
);
await once(echo.listen(0, '127.0.0.1'), 'listening');
const server = `https://127.0.0.1:${echo.address().port}`;
afterAll(() => {
  echo.close();
  rmSync(directory, { recursive: true });
});

const kubeconfigOf = (user = { token: 'hush' }, changes = {}) =>
  stringify({
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'local', user: 'me', namespace: 'team' } }],
    clusters: [{ name: 'local', cluster: { server, 'certificate-authority': 'ca.crt' } }],
    users: [{ name: 'me', user }],
    ...changes,
  });

/** Returns a way to ask the server which credential it is shown. */
async function identityBy(text) {
  const connection = await connect({ kubeconfig: saved(text) });
  onTestFinished(() => connection.close());
  return () => connection.request({ method: 'GET', path: '/' });
}

test.each([
  ['as it is', (text) => text],
  ['with CRLF and a byte order mark', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['after a title and a separator', (text) => `# Our cluster\n---\n${text}`],
])('a kubeconfig is read %s', async (_, respell) => {
  const identity = await identityBy(respell(kubeconfigOf()));
  expect(await identity()).toBe('Bearer hush');
});

test('a rotated client certificate is used without a restart', async () => {
  async function issue(name) {
    const { cert, key } = await issueCertificate(authority, { name });
    saved(cert, 'client.crt');
    saved(key, 'client.key');
  }
  await issue('first');
  const identity = await identityBy(kubeconfigOf({ 'client-certificate': 'client.crt', 'client-key': 'client.key' }));
  expect(await identity()).toBe('first');
  await issue('second');
  await expect.poll(identity, { timeout: 10_000 }).toBe('second');
});

test("so is a rotated token file, such as a service account's", async () => {
  saved('first', 'projected');
  const identity = await identityBy(kubeconfigOf({ tokenFile: 'projected' }));
  expect(await identity()).toBe('Bearer first');
  saved('second', 'projected');
  await expect.poll(identity, { timeout: 10_000 }).toBe('Bearer second');
});

test('a password, an OIDC token and a retired auth-provider are each handled as kubectl does', async () => {
  expect(await (await identityBy(kubeconfigOf({ username: 'me', password: 'hush' })))()).toBe('Basic bWU6aHVzaA==');
  const token = `e30.${Buffer.from(JSON.stringify({ exp: 2 ** 33 })).toString('base64url')}.c2ln`;
  const oidc = { name: 'oidc', config: { 'id-token': token } };
  expect(await (await identityBy(kubeconfigOf({ 'auth-provider': oidc })))()).toBe(`Bearer ${token}`);
  await expect(identityBy(kubeconfigOf({ 'auth-provider': { name: 'gcp' } }))).rejects.toThrow(
    'the auth-provider "gcp" is not supported',
  );
});

test('a token comes from a file beside the kubeconfig, or from a plugin', async () => {
  saved('from-file\n', 'token');
  expect(await (await identityBy(kubeconfigOf({ tokenFile: 'token' })))()).toBe('Bearer from-file');
  const args = ['-p', 'JSON.stringify({ status: { token: JSON.parse(process.env.KUBERNETES_EXEC_INFO).kind } })'];
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: process.execPath, args };
  expect(await (await identityBy(kubeconfigOf({ exec })))()).toBe('Bearer ExecCredential');
});

test('of the files in KUBECONFIG, a missing one is skipped and the first to define a name wins', async () => {
  const first = saved(stringify({ contexts: [{ name: 'here', context: { cluster: 'local', namespace: 'first' } }] }));
  vi.stubEnv('KUBECONFIG', [join(directory, 'missing'), first, saved(kubeconfigOf())].join(delimiter));
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await connect()).toMatchObject({ server, context: 'here', namespace: 'first' });
});

test('a server that another authority signed is not trusted', async () => {
  saved((await createAuthority()).cert, 'other.crt');
  const identity = await identityBy(kubeconfigOf().replace('ca.crt', 'other.crt'));
  await expect(identity()).rejects.toThrow(/certificate/);
});

test.each([
  ['users:\n- user: {token: hush\n  name: [', 'is not valid YAML'],
  ['hush', 'is not a YAML mapping'],
  ['', 'current-context is not set'],
  [kubeconfigOf(undefined, { 'current-context': 'away' }), 'there is no context named "away"'],
  [kubeconfigOf(undefined, { clusters: [] }), 'names the cluster "local", which is not defined'],
  [kubeconfigOf(undefined, { users: [] }), 'names the user "me", which is not defined'],
  [kubeconfigOf().replace('https://', 'ftp://'), 'is not an http or https URL'],
  [kubeconfigOf({ token: ['hush'] }), 'token of user "me" must be text'],
  [kubeconfigOf({ 'client-certificate-data': btoa('hush') }), 'has a bad certificate or key'],
  [kubeconfigOf({ exec: { command: process.execPath, args: ['-p', '"hush"'] } }), 'did not print JSON'],
])('bad kubeconfig %# is refused by file and cause, and no credential is quoted', async (text, cause) => {
  const kubeconfig = saved(text);
  const { name, message } = await connect({ kubeconfig }).catch((error) => error);
  expect(name).toBe('KubeconfigError');
  expect(message).toContain(kubeconfig);
  expect(message).toContain(cause);
  expect(message).not.toContain('hush');
});

test('overrides choose another user or token, and one that is not defined is named', async () => {
  const users = ['me', 'you'].map((name) => ({ name, user: { token: `${name}-token` } }));
  const kubeconfig = saved(kubeconfigOf(undefined, { users }));
  async function identityWith(overrides) {
    const connection = await connect({ kubeconfig, overrides });
    onTestFinished(() => connection.close());
    return connection.request({ method: 'GET', path: '/' });
  }
  expect(await identityWith({ user: 'you' })).toBe('Bearer you-token');
  expect(await identityWith({ token: 'given' })).toBe('Bearer given');
  await expect(identityWith({ cluster: 'other' })).rejects.toThrow('--cluster names the cluster "other"');
});

const stub = (script) => ({ exec: { command: process.execPath, args: ['-e', script] } });

test('a plugin that does not end is ended at its deadline', async () => {
  const pidFile = saved('');
  const script = `fs.writeFileSync(${JSON.stringify(pidFile)}, String(process.pid)); setInterval(() => {}, 1000)`;
  const kubeconfig = saved(kubeconfigOf(stub(script)));
  await expect(connect({ kubeconfig, pluginTimeoutMs: 3000 })).rejects.toThrow('did not end within 3s');
  const pid = Number(readFileSync(pidFile, 'utf8'));
  expect(pid).toBeGreaterThan(0);
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'), 10_000);
});

test('a plugin runs once for many requests, and again when its token expires', async () => {
  const count = JSON.stringify(saved(''));
  const script = `fs.appendFileSync(${count}, 'x');
    const token = fs.readFileSync(${count}, 'utf8');
    const expirationTimestamp = new Date(Date.now() + (token === 'x' ? 0 : 1e6));
    console.log(JSON.stringify({ status: { token, expirationTimestamp } }))`;
  const identity = await identityBy(kubeconfigOf(stub(script)));
  const many = async () => new Set(await Promise.all(Array.from({ length: 8 }, identity)));
  await expect.poll(many, { timeout: 10_000 }).toEqual(new Set(['Bearer xx']));
  await new Promise((resolve) => setTimeout(resolve, 1100));
  expect(await many()).toEqual(new Set(['Bearer xx']));
});

test('an OIDC token that kubectl has renewed meanwhile is taken from the file', async () => {
  const tokenUntil = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.c2ln`;
  const having = (token) => kubeconfigOf({ 'auth-provider': { name: 'oidc', config: { 'id-token': token } } });
  const connection = await connect({ kubeconfig: saved(having(tokenUntil(Date.now() / 1000 + 13)), 'shared') });
  onTestFinished(() => connection.close());
  saved(having(tokenUntil(2 ** 33)), 'shared');
  const identity = () => connection.request({ method: 'GET', path: '/' });
  await expect.poll(identity, { timeout: 15_000 }).toBe(`Bearer ${tokenUntil(2 ** 33)}`);
});
