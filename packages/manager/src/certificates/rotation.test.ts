import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { selfIssued } from './certificate.ts';
import { nextStep, withAuthority } from './rotation.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const host = 'kueue-webhook-service.kueue-system.svc';
const [first, second, third] = [await selfIssued([host]), await selfIssued([host]), await selfIssued([host])];
const elsewhere = await selfIssued(['other.svc']);
const end = new X509Certificate(first.cert).validToDate.getTime();

const settled = { authorities: first.authorities, serving: first };
const staged = { authorities: first.authorities + second.authorities, serving: first, next: second };

test.each([
  { name: 'an empty Secret gets a certificate', keyring: { authorities: '' }, want: 'issue' },
  { name: 'so does garbage', keyring: { authorities: 'x', serving: { cert: 'y', key: 'z' } }, want: 'issue' },
  { name: 'so does one for another name', keyring: { ...elsewhere, serving: elsewhere }, want: 'issue' },
  { name: 'or with the wrong key', keyring: { ...settled, serving: { ...first, key: second.key } }, want: 'issue' },
  { name: 'or of another authority', keyring: { ...settled, serving: second }, want: 'issue' },
  { name: 'or expired', keyring: settled, left: -1, want: 'issue' },
  { name: 'a young certificate stays', keyring: settled, left: 123 * DAY, want: 'wait' },
  { name: 'its successor is made at two thirds of its life', keyring: settled, left: 121 * DAY, want: 'stage' },
  { name: 'the successor waits to be trusted', keyring: staged, left: DAY, want: 'wait' },
  { name: 'and then for an hour', keyring: staged, left: DAY, trustedFor: HOUR - 1, want: 'wait' },
  { name: 'before it is served', keyring: staged, left: DAY, trustedFor: HOUR, want: 'promote' },
  { name: 'sooner if time is short', keyring: staged, left: 30_000, trustedFor: 10_000, want: 'promote' },
  { name: 'and at once if nothing else can be', keyring: { ...staged, serving: undefined }, want: 'promote' },
])('$name', ({ keyring, left = 300 * DAY, trustedFor, want }) => {
  const now = end - left;
  const trustedSince = trustedFor === undefined ? undefined : now - trustedFor;
  expect(nextStep(keyring, { host, now, trustedSince }).is).toBe(want);
});

test('an authority is trusted until the rotation after its own', () => {
  expect(withAuthority(settled, second.authorities)).toBe(staged.authorities);
  const promoted = { authorities: staged.authorities, serving: second };
  expect(withAuthority(promoted, third.authorities)).toBe(second.authorities + third.authorities);
});
