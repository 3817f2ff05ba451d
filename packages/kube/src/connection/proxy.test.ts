import { expect, test } from 'vitest';

import { proxyFor } from './proxy.ts';

const HTTPS_PROXY = 'http://proxy.invalid:3128/';

test.each([
  ['https://api.example.com', '', true],
  ['https://api.example.com', '*', false],
  ['https://api.example.com', 'other, EXAMPLE.com', false],
  ['https://example.com', 'example.com', false],
  ['https://example.com', '.example.com', true],
  ['https://api.example.com', '*.example.com', false],
  ['https://badexample.com', 'example.com', true],
  ['https://api.example.com', 'example.com:443', false],
  ['https://api.example.com:6443', 'example.com:443', true],
  ['https://10.96.0.1', '10.96.0.0/12', false],
  ['https://10.128.0.1', '10.96.0.0/12,10.0.0.0/99,0.1', true],
  ['https://10.96.0.1:6443', '10.96.0.1:6443', false],
  ['https://[fd00::1]', 'fd00::/8', false],
  ['https://[fd00::1]', 'fd00:0::1', false],
  ['https://[fd00::1]:6443', '[fd00::1]:443', true],
  ['https://localhost', '', false],
  ['https://127.1.2.3', '', false],
  ['https://[::1]', '', false],
  ['http://api.example.com', '', false],
])('%s with NO_PROXY=%s goes through HTTPS_PROXY: %s', (server, NO_PROXY, isProxied) => {
  expect(proxyFor(new URL(server), undefined, { HTTPS_PROXY, NO_PROXY })?.href).toBe(
    isProxied ? HTTPS_PROXY : undefined,
  );
});

test('a proxy that is no URL is named, without its password', () => {
  expect(() => proxyFor(new URL('http://api'), undefined, { http_proxy: 'ftp://me:hush@proxy' })).toThrow(
    /^HTTP_PROXY is not an http, https or socks5 URL$/,
  );
});
