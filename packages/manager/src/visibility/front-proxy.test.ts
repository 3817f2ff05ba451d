import { once } from 'node:events';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { defaultConfiguration } from '@sluice/api';
import { createAuthority, issueCertificate } from '@sluice/kube';
import { expect, onTestFinished, test } from 'vitest';
import { createIntermediate } from '../../../kube/test/intermediate.ts';
import { secureServer } from '../servers/https.ts';
import { frontProxyIn, proxiedUser } from './front-proxy.ts';

const proxy = frontProxyIn({
  'requestheader-client-ca-file': 'PEM',
  'requestheader-allowed-names': '["aggregator"]',
  'requestheader-username-headers': '["X-Remote-User"]',
  'requestheader-group-headers': '["X-Remote-Group"]',
  'requestheader-extra-headers-prefix': '["X-Remote-Extra-"]',
});
const headersDistinct = {
  'x-remote-user': [Buffer.from('zoë').toString('latin1')],
  'x-remote-group': ['a, b', 'c'],
  'x-remote-extra-example.com%2fscope': ['read'],
};
const from = (authorized, CN) => ({
  headersDistinct,
  socket: { authorized, getPeerCertificate: () => (CN ? { subject: { CN } } : {}) },
});

test('the front proxy names the user', () => {
  expect(proxiedUser(from(true, 'aggregator'), proxy)).toEqual({
    username: 'zoë',
    groups: ['a, b', 'c', 'system:authenticated'],
    extra: { 'example.com/scope': ['read'] },
  });
});

test.each([
  { name: "another authority's certificate", request: from(false, 'aggregator'), names: proxy.names },
  { name: 'a name that is not allowed', request: from(true, 'other'), names: proxy.names },
  { name: 'a resumed session that never had a certificate', request: from(true), names: [] },
])('with $name, the headers are ignored', ({ request, names }) => {
  expect(proxiedUser(request, { ...proxy, names })).toBeUndefined();
});

test('each authority of the bundle is trusted, root or not, and no other', async () => {
  const [root, intermediate, other] = await Promise.all([
    createAuthority(),
    createIntermediate(),
    createIntermediate(),
  ]);
  const trusting = frontProxyIn({
    'requestheader-client-ca-file': (root.cert + intermediate.cert).replaceAll('\n', '\r\n'),
    'requestheader-username-headers': '["X-Remote-User"]',
  });
  const certificate = { current: await issueCertificate(root, { hosts: ['127.0.0.1'] }), listen() {} };
  const listener = (request, response) => response.end(proxiedUser(request, trusting)?.username);
  const { server, trust } = secureServer(defaultConfiguration(), certificate, listener, { requestCert: true });
  trust(trusting.authorities);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  async function userBy(authority) {
    const tls = { ...(await issueCertificate(authority, {})), ca: root.cert, agent: false };
    const request = get({ ...tls, host: '127.0.0.1', port: server.address().port, headers: { 'x-remote-user': 'me' } });
    return text((await once(request, 'response'))[0]).catch(() => '');
  }
  expect(await Promise.all([root, intermediate, other].map((one) => userBy(one).catch(() => '')))).toEqual([
    'me',
    'me',
    '',
  ]);
});
