import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../release/workspace.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const sourceOf = (pattern) =>
  globSync(pattern, { cwd: ROOT })
    .filter((path) => !path.endsWith('.test.ts'))
    .map(read)
    .join('\n');
const matches = (text, pattern) => [...new Set(text.matchAll(pattern).map(([, found]) => found))];

test('the names that the architecture shows are in the source', () => {
  const known = new Set(sourceOf('packages/*/src/**/*.ts').match(/\w+/g));
  const shown = matches(read('docs/architecture.md'), /`(\w*[A-Z]\w*)`/g);
  expect(shown.filter((name) => !known.has(name) && name !== 'NAME')).toEqual([]);
});

test('troubleshooting has a row for each waiting reason', () => {
  const tables = sourceOf('packages/core/src/scheduler/{model/waiting-reasons.ts,policies/*/index.ts}');
  const reasons = matches(tables, /(?:until[A-Z]\w+\(\s*|^ +reason: )'(\w+)'/gm);
  const rows = matches(read('docs/troubleshooting.md'), /^\| `(\w+)`/gm);
  expect(reasons).toContain('ExceedsMaxRuntime');
  expect(reasons.filter((reason) => !rows.includes(reason))).toEqual([]);
});
