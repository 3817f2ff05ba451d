// Each kubeconfig is given to kubectl and to Sluice, and a server on loopback tells both what it was shown.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';

import { createAuthority, issueCertificate } from '@sluice/kube';
import { afterAll, test } from 'vitest';

import { createIntermediate } from '../../packages/kube/test/intermediate.ts';

const directory = mkdtempSync(join(tmpdir(), 'sluice-kubeconfigs-'));
afterAll(() => rmSync(directory, { recursive: true }));
async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => server.close().closeAllConnections());
  return server.address().port;
}

const [authority, intermediate] = await Promise.all([createAuthority(), createIntermediate()]);
const hosts = ['127.0.0.1', 'localhost', 'cluster.invalid'];
const serving = await issueCertificate(authority, { hosts });
const client = await issueCertificate(authority, { name: 'certified' });
const authorityFile = join(directory, 'ca.crt');
writeFileSync(authorityFile, authority.cert);

const json = (response, body, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
const tunnels = new Set();
const turnedAway = new Set();
function echo({ headersDistinct, socket }, response) {
  const [token] = headersDistinct.authorization ?? [];
  if (token?.includes('busy') && !turnedAway.delete(token)) {
    turnedAway.add(token);
    return response.writeHead(503, { 'retry-after': '1' }).end();
  }
  const shown = Object.entries(headersDistinct)
    .filter(([name]) => /^(authorization|impersonate-)/.test(name))
    .map(([name, values]) => [name, Buffer.from(values.join('|'), 'latin1').toString()]);
  const certificate = socket.getPeerCertificate?.().subject?.CN;
  json(response, { ...Object.fromEntries(shown), certificate, proxied: tunnels.has(socket.remotePort) || undefined });
}
const port = await listen(https.createServer({ ...serving, requestCert: true, rejectUnauthorized: false }, echo));
const plainPort = await listen(http.createServer(echo));
const chainedPort = await listen(https.createServer(await issueCertificate(intermediate, { hosts }), echo));

/** Whatever it is asked for, it leads to the echo server. */
function tunnel(_, near) {
  const far = net.connect(port, '127.0.0.1', () => {
    const { localPort } = far;
    tunnels.add(localPort);
    far.on('close', () => tunnels.delete(localPort));
    near.write('HTTP/1.1 200 OK\r\n\r\n');
  });
  pipeline(near, far, near, () => {});
}
const proxyPort = await listen(http.createServer().on('connect', tunnel));
const secureProxyPort = await listen(https.createServer(serving).on('connect', tunnel));

const idToken = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.c2ln`;
async function identityProvider(request, response) {
  if (request.method === 'GET') return json(response, { token_endpoint: `https://${request.headers.host}/token` });
  const form = new URLSearchParams(await text(request));
  const isKnown =
    form.get('refresh_token') === 'wants-form'
      ? form.get('client_secret') === 'hush'
      : form.get('refresh_token') === 'wants-header' && request.headers.authorization === `Basic ${btoa('cli:hush')}`;
  if (!isKnown) return json(response, { error: 'invalid_grant' }, 400);
  json(response, { access_token: 'unused', token_type: 'Bearer', id_token: idToken(2 ** 32), refresh_token: 'next' });
}
const issuerPort = await listen(https.createServer(serving, (...exchange) => void identityProvider(...exchange)));
const oidc = (refreshToken) => ({
  'auth-provider': {
    name: 'oidc',
    config: {
      'idp-issuer-url': `https://127.0.0.1:${issuerPort}`,
      'idp-certificate-authority': authorityFile,
      'client-id': 'cli',
      'client-secret': 'hush',
      'id-token': idToken(1),
      'refresh-token': refreshToken,
    },
  },
});

const apiVersion = 'client.authentication.k8s.io/v1';
/** A plugin whose status is the value of a JavaScript expression. */
const plugin = (status, more = {}) => ({
  exec: {
    apiVersion,
    command: process.execPath,
    args: ['-p', `JSON.stringify({ apiVersion: '${apiVersion}', kind: 'ExecCredential', status: (${status}) })`],
    interactiveMode: 'IfAvailable',
    ...more,
  },
});
const clusterInfo = 'JSON.parse(process.env.KUBERNETES_EXEC_INFO).spec.cluster';
const certified = { 'client-certificate-data': btoa(client.cert), 'client-key-data': btoa(client.key) };
const hush = { authorization: 'Bearer hush' };
const far = { server: `https://cluster.invalid:${port}` };

const programs = {
  kubectl: ['kubectl', 'get', '--raw', '/api'],
  sluice: [process.execPath, '--conditions=@sluice/source', join(import.meta.dirname, 'get-raw.ts')],
};

async function run([command, ...args], { cluster, user = { token: 'hush' }, spare = {}, respell = String, ...more }) {
  const home = mkdtempSync(join(directory, 'home-'));
  const file = join(home, 'config');
  const own = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': btoa(authority.cert), ...cluster };
  const config = {
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'local', user: 'me' } }, ...(spare.contexts ?? [])],
    clusters: [{ name: 'local', cluster: own }, ...(spare.clusters ?? [])],
    users: [{ name: 'me', user }, ...(spare.users ?? [])],
  };
  const lines = Object.entries(config).map(([field, value]) => `${field}: ${JSON.stringify(value)}\n`);
  writeFileSync(file, respell(lines.join('')));
  // No proxy of this machine's is inherited.
  const env = { PATH: process.env.PATH, HOME: home, KUBECONFIG: file, ...more.env };
  const { error, stdout, stderr } = await new Promise((resolve) =>
    execFile(command, [...args, ...(more.flags ?? [])], { env }, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    ),
  );
  return { shown: error ? 'refused' : JSON.parse(stdout), stderr, file: readFileSync(file, 'utf8') };
}

test.for([
  {
    name: 'an intermediate as the authority',
    cluster: { server: `https://127.0.0.1:${chainedPort}`, 'certificate-authority-data': btoa(intermediate.cert) },
    want: hush,
  },
  { name: 'an intermediate that did not sign', cluster: { 'certificate-authority-data': btoa(intermediate.cert) } },
  {
    name: "an authority in the system's store",
    cluster: { 'certificate-authority-data': undefined },
    env: { SSL_CERT_FILE: authorityFile },
    want: hush,
  },
  { name: 'an authority in no store', cluster: { 'certificate-authority-data': undefined } },
  {
    name: "the system's store beside another authority",
    cluster: { 'certificate-authority-data': btoa(intermediate.cert) },
    env: { SSL_CERT_FILE: authorityFile },
  },
  { name: 'a token and plain HTTP', cluster: { server: `http://127.0.0.1:${plainPort}` }, want: {} },
  {
    name: 'a plugin and a server without a scheme',
    cluster: { server: `127.0.0.1:${plainPort}` },
    user: { ...plugin('process.exit(1)'), as: 'you' },
    want: { 'impersonate-user': 'you' },
  },
  { name: 'a token beside a file that is missing', user: { token: 'hush', tokenFile: 'missing' }, want: hush },
  {
    name: 'a plugin that prompts and reads its input',
    user: plugin(`console.error('Sign in'), { token: 'hush' + fs.readFileSync(0) }`),
    want: hush,
    says: 'Sign in',
  },
  { name: 'a plugin that fails', user: plugin(`console.error('Expired'), process.exit(3)`), says: 'Expired' },
  { name: 'a plugin that needs a terminal', user: plugin(`{ token: 'hush' }`, { interactiveMode: 'Always' }) },
  { name: 'a plugin that gives nothing', user: plugin('{}') },
  {
    name: 'a plugin that is not installed',
    user: plugin('', { command: 'no-such-stub', installHint: 'Ask the desk' }),
    says: 'Ask the desk',
  },
  {
    name: 'a plugin that wants to know the cluster',
    cluster: { extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'east' } }] },
    user: plugin(
      `{ token: [${clusterInfo}.server, ${clusterInfo}.config.audience, ${clusterInfo}['certificate-authority-data']].join() }`,
      { provideClusterInfo: true },
    ),
    want: { authorization: `Bearer https://127.0.0.1:${port},east,${btoa(authority.cert)}` },
  },
  {
    name: 'a plugin that does not',
    user: plugin(`{ token: ${clusterInfo} ?? process.env.WORD }`, { env: [{ name: 'WORD', value: 'hush' }] }),
    want: hush,
  },
  {
    name: 'a plugin that gives a certificate',
    user: plugin(JSON.stringify({ clientCertificateData: client.cert, clientKeyData: client.key })),
    want: { certificate: 'certified' },
  },
  { name: 'a plugin beside a token', user: { token: 'hush', ...plugin('process.exit(1)') }, want: hush },
  {
    name: 'a plugin beside a certificate',
    user: { ...certified, ...plugin('process.exit(1)') },
    want: { certificate: 'certified' },
  },
  ...['wants-header', 'wants-form'].map((refreshToken) => ({
    name: `an expired OIDC token, whose provider ${refreshToken}`,
    user: oidc(refreshToken),
    want: { authorization: `Bearer ${idToken(2 ** 32)}` },
    saves: /refresh-token"?: "?next/,
  })),
  { name: 'a revoked OIDC refresh token', user: oidc('revoked'), says: 'invalid_grant' },
  {
    name: 'broken entries that are not in use',
    spare: {
      clusters: [{ name: 'a', cluster: {} }, { name: 'b' }, { name: 'c', cluster: { 'certificate-authority': 'no' } }],
      users: [{ name: 'a' }, { name: 'b', user: { exec: {} } }, { user: {} }],
      contexts: [{ name: 'a', context: { cluster: '' } }, { name: 'b' }],
    },
    want: hush,
  },
  {
    name: 'a merge key, a repeated key, yes for true and a second document',
    cluster: { 'certificate-authority-data': undefined, '<<': { 'insecure-skip-tls-verify': 'yes' } },
    respell: (yaml) => `current-context: away\n${yaml.replace('"<<":', '<<: ').replace('"yes"', ' yes')}---\na: b\n`,
    want: hush,
  },
  {
    name: 'impersonation',
    user: {
      token: 'hush',
      as: 'zoë',
      'as-uid': '7',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'x.io/k': ['1', '2'] },
    },
    want: {
      ...hush,
      'impersonate-user': 'zoë',
      'impersonate-uid': '7',
      'impersonate-group': 'a|b',
      'impersonate-extra-x.io%2fk': '1|2',
    },
  },
  {
    name: 'impersonation, and a flag for one of its fields',
    user: { token: 'hush', as: 'you', 'as-groups': ['a'] },
    flags: ['--as-group=b'],
    want: { ...hush, 'impersonate-user': 'you', 'impersonate-group': 'b' },
  },
  { name: 'groups to impersonate without a user', user: { token: 'hush', 'as-groups': ['a'] } },
  {
    name: 'another server than the one whose name is stored',
    cluster: { 'tls-server-name': 'other.invalid' },
    flags: [`--server=https://127.0.0.1:${port}`],
    want: hush,
  },
  {
    name: 'an https proxy that the same authority signed',
    cluster: { 'proxy-url': `https://127.0.0.1:${secureProxyPort}` },
    want: { ...hush, proxied: true },
  },
  {
    name: 'HTTPS_PROXY',
    cluster: far,
    env: {
      HTTPS_PROXY: `http://127.0.0.1:${proxyPort}`,
      NO_PROXY: 'uster.invalid, .cluster.invalid,cluster.invalid:1',
    },
    want: { ...hush, proxied: true },
  },
  {
    name: 'https_proxy without a scheme',
    cluster: far,
    env: { https_proxy: `127.0.0.1:${proxyPort}` },
    want: { ...hush, proxied: true },
  },
  { name: 'HTTPS_PROXY and a server on loopback', env: { HTTPS_PROXY: `http://127.0.0.1:${proxyPort}` }, want: hush },
  {
    name: 'proxy-url beside NO_PROXY',
    cluster: { 'proxy-url': `http://127.0.0.1:${proxyPort}` },
    env: { NO_PROXY: '*' },
    want: { ...hush, proxied: true },
  },
  { name: 'a 503 with Retry-After', user: { token: 'busy' }, want: { authorization: 'Bearer busy' } },
])('with $name, Sluice does as kubectl does', async ({ want = 'refused', says, saves, ...setting }, { expect }) => {
  for (const [name, program] of Object.entries(programs)) {
    const { shown, stderr, file } = await run(program, setting);
    expect(shown, `${name}: ${stderr}`).toEqual(want);
    expect(stderr, name).toMatch(says ?? (want === 'refused' ? /./ : /^$/));
    expect(file, name).toMatch(saves ?? /./);
  }
});
