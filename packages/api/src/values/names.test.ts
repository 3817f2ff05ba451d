import { expect, test } from 'vitest';
import { isDnsLabel, isDnsSubdomain, isDomainPrefixedPath, isLabelKey, isLabelValue } from './names.ts';

const a = (length) => 'a'.repeat(length);

test.each([
  { check: isDnsLabel, good: ['a', '0-a', a(63)], bad: ['', 'A', 'a.b', '-a', 'a-', 'a\n', a(64)] },
  { check: isDnsSubdomain, good: ['a.b-c', a(253)], bad: ['', 'a..b', 'a.', 'a_b', a(254)] },
  {
    check: isLabelKey,
    good: ['cpu', 'A_b.c', 'nvidia.com/gpu', `${a(253)}/${a(63)}`],
    bad: ['', '/a', 'a/', 'A/b', 'a/b/c', 'a b', a(64), `${a(254)}/a`, `a/${a(64)}`],
  },
  { check: isLabelValue, good: ['', 'A_b.c', a(63)], bad: ['a/b', '_a', 'a b', a(64)] },
  { check: isDomainPrefixedPath, good: ['example.com/a', 'a/b/c'], bad: ['a', 'a/', '/a', 'A/b', 'a/b c'] },
])('$check.name', ({ check, good, bad }) => {
  expect([...good, ...bad].filter((text) => check(text))).toEqual(good);
});
