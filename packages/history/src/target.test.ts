import { expect, test } from 'vitest';
import { describeTarget } from './target.ts';

test.each([
  ['/var/lib/sluice/history.db', '/var/lib/sluice/history.db'],
  ['history.db', 'history.db'],
  ['postgres://ada:secret@db:5432/runs', 'postgres://db:5432/runs'],
  ['postgresql://db/runs?password=secret', 'postgres://db/runs'],
])('%s is shown as %s', (target, shown) => expect(describeTarget(target)).toBe(shown));

test.each([
  '',
  'mysql://ada:secret@db/runs',
  'postgres:/ada:secret@db',
  'postgres://ada:12/secret@db/runs',
  'jdbc:postgresql://db/runs?password=secret',
  'host=db password=secret',
])('%j is refused, and not repeated', (target) => {
  expect(() => describeTarget(target)).toThrow(/^--history: must be a file, or a URL(?!.*secret)/);
});
