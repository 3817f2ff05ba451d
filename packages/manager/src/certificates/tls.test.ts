import { defaultConfiguration } from '@sluice/api';
import { expect, test } from 'vitest';
import { tlsOptions } from './tls.ts';

const optionsOf = (tls) => tlsOptions(defaultConfiguration({ tls }));

test.each([
  ['TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256', 'ECDHE-ECDSA-AES128-GCM-SHA256'],
  ['TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA', 'ECDHE-RSA-AES256-SHA'],
  ['TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256', 'ECDHE-RSA-CHACHA20-POLY1305'],
  ['TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305', 'ECDHE-ECDSA-CHACHA20-POLY1305'],
  ['TLS_RSA_WITH_AES_128_GCM_SHA256', 'AES128-GCM-SHA256'],
  ['TLS_AES_256_GCM_SHA384', 'TLS_AES_256_GCM_SHA384'],
])('%s is known to OpenSSL', (suite, ciphers) => {
  expect(optionsOf({ cipherSuites: [suite] }).ciphers).toBe(ciphers);
});

test('the least version and the groups are passed on', () => {
  expect(optionsOf({ minVersion: 'VersionTLS13', curvePreferences: [29, 23] })).toEqual({
    minVersion: 'TLSv1.3',
    ecdhCurve: 'X25519:P-256',
  });
});

test.each([
  [{ cipherSuites: ['TLS_RSA_WITH_AES_128_GCM_SHA256', 'TLS_NONE_WITH_SUCH'] }, 'tls.cipherSuites[1]: TLS_NONE_WITH'],
  [{ curvePreferences: [9999] }, 'tls.curvePreferences[0]: 9999 is not supported'],
])('what cannot be honoured is refused by name', (tls, message) => {
  expect(() => optionsOf(tls)).toThrow(message);
});
