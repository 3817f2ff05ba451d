import { expect, test } from 'vitest';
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
