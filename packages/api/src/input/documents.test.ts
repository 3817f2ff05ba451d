import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../test/objects.ts';
import { parseDocuments } from './documents.ts';
import { InputError } from './field-error.ts';

test.each([
  { name: 'an empty file', text: '', want: [] },
  { name: 'empty documents', text: '---\n# none\n---\na: 1\n---\n---\nb: 2\n---\n', want: [{ a: 1 }, { b: 2 }] },
  { name: 'a byte order mark and CRLF', text: '\uFEFFa: 1\r\nb: |\r\n  x\r\n', want: [{ a: 1, b: 'x\n' }] },
  { name: 'lines that end in CR', text: 'a: 1\rb: 2\r', want: [{ a: 1, b: 2 }] },
  { name: 'JSON with tabs', text: '{\n\t"a": [1e3, "no"]\n}', want: [{ a: [1000, 'no'] }] },
  {
    name: 'scalars as kubectl reads them',
    text: '[yes, Off, 0644, 2026-01-01, 1:30]',
    want: [[true, false, 420, '2026-01-01', '1:30']],
  },
  {
    name: 'the deepest nesting',
    text: `${'- '.repeat(100)}x`,
    want: [JSON.parse(`${'['.repeat(100)}"x"${']'.repeat(100)}`)],
  },
  { name: 'null', text: 'a:\nb: ~', want: [{}] },
  { name: 'a merge', text: 'a: &x {p: 1, q: 1}\nb: {<<: *x, q: 2}', want: [{ a: { p: 1, q: 1 }, b: { p: 1, q: 2 } }] },
])('reads $name', ({ text, want }) => {
  expect(parseDocuments(text, 'f.yaml')).toEqual(want);
});

const levels = (count, line) => Array.from({ length: count }, (_, i) => line(i + 1, `*a${i}`)).join('\n');

test.each([
  { name: 'broken YAML', text: 'a: 1\n b: 2', want: /^f\.yaml:1:4: invalid YAML: / },
  { name: 'a duplicate field', text: 'a:\n- b: 1\n  "b": 2', want: /^f\.yaml:3:3: a\[0\]\.b: duplicate field$/ },
  { name: 'a no-break space from a web page', text: 'a:\u00A01\nb: 2', want: /no-break space/ },
  { name: 'an unknown alias', text: 'a: *b', want: /^f\.yaml:1:1: Unresolved alias/ },
  { name: 'UTF-16', text: Buffer.from('a: 1', 'utf16le').toString(), want: /not UTF-8/ },
  { name: 'deep nesting', text: '['.repeat(101) + ']'.repeat(101), want: /more than 100 levels/ },
  { name: 'nesting past the stack', text: '['.repeat(20_000) + ']'.repeat(20_000), want: /more than 100 levels/ },
  { name: 'an alias inside its anchor', text: '&a [*a]', want: /more than 100 levels/ },
  {
    name: 'aliases that multiply',
    text: `a0: &a0 [x]\n${levels(60, (n, a) => `a${n}: &a${n} [${a}, ${a}]`)}`,
    want: /alias/,
  },
  {
    name: 'aliases of nothing that multiply',
    text: `a0: &a0 []\n${levels(60, (n, a) => `a${n}: &a${n} [${a}, ${a}]`)}`,
    want: /alias/,
  },
  {
    name: 'merges that multiply',
    text: `a0: &a0 {x: 1}\n${levels(60, (n, a) => `a${n}: &a${n} {<<: [${a}, ${a}]}`)}`,
    want: /alias/,
  },
  {
    name: 'merges of nothing that multiply',
    text: `a0: &a0 {}\n${levels(60, (n, a) => `a${n}: &a${n} {<<: [${a}, ${a}]}`)}`,
    want: /alias/,
  },
  { name: 'an anchor that holds itself twice', text: '&a [*a, *a]', want: /more than 100 levels/ },
  {
    name: 'too many anchors',
    text: levels(10_001, (n) => `- &a${n} x`),
    want: /^f\.yaml:10001:.* more than 10000 anchors/,
  },
  {
    name: 'an anchor that is used too often',
    text: `- &a x\n${'- *a\n'.repeat(1001)}`,
    want: /^f\.yaml:.*alias count/,
  },
  { name: 'a huge file', text: '#'.repeat(2 ** 25 + 1), want: /^f\.yaml: the file is larger than 32 MiB$/ },
])('refuses $name', ({ text, want }) => {
  expect(() => parseDocuments(text, 'f.yaml')).toThrow(want);
});

test('any text is either read or refused as bad input', async () => {
  const piece = fc.constantFrom(
    'a',
    ': ',
    '- ',
    '\n',
    ' ',
    '[',
    ']',
    '{',
    '}',
    '&x ',
    '*x',
    '<<',
    '? ',
    '"',
    '---',
    '!!int ',
  );
  const property = fc.property(fc.array(piece), (pieces) => {
    let outcome;
    try {
      outcome = parseDocuments(pieces.join(''), 'f.yaml');
    } catch (error) {
      outcome = error;
    }
    expect([Array, InputError]).toContain(outcome.constructor);
  });
  await fc.assert(property, SEEDED);
});

test.each(['', ' ', '\n', '\r\n\r\n'])('JSON objects with %j between them are documents', (gap) => {
  const objects = [{ a: '}{"\\', b: { c: [{}] } }, {}, { d: 1 }];
  for (const indent of [0, 2, '\t']) {
    const text = objects.map((object) => JSON.stringify(object, undefined, indent)).join(gap);
    expect(parseDocuments(text, 'f.json')).toEqual(objects);
  }
});

test('a fault in a stream of JSON objects has its line', () => {
  expect(() => parseDocuments('{"a": 1}\n{"a": 1}\n{"a": 1, "a": 2}\n', 'f.json')).toThrow('f.json:3:10: a: duplicate');
});
