import { expect, test } from 'vitest';
import { isLoopback, refuseForeignSites } from './guard.ts';

test.each([
  ['127.0.0.1', true],
  ['LocalHost', true],
  ['::1', true],
  ['0.0.0.0', false],
  ['::', false],
  ['', false],
  ['127.0.0.1.example.com', false],
])('%j is loopback: %s', (host, want) => {
  expect(isLoopback(host)).toBe(want);
});

test.each([
  { host: '127.0.0.1:8080' },
  { host: '[::1]:8080', origin: 'http://[::1]:8080' },
  { host: 'localhost:9000', origin: 'http://localhost:9000' },
])('$host may ask', (headers) => {
  expect(() => refuseForeignSites(headers)).not.toThrow();
});

test.each([
  [{}, 'Host'],
  [{ host: 'example.com:8080' }, 'Host'],
  [{ host: 'localhost:8080', origin: 'http://localhost:3000' }, 'Other sites'],
  [{ host: 'localhost:8080', origin: 'null' }, 'Other sites'],
])('%j may not', (headers, cause) => {
  expect(() => refuseForeignSites(headers)).toThrow(cause);
});
