import { expect, test } from 'vitest';
import { gapsText } from './questions.ts';

const span = (n) => ({ since: `${n}a`, until: `${n}b` });

test.each([
  [[{ until: 'T' }], /^The history begins at T,[^.]+\.$/],
  [[span(1)], /^The history has a gap from 1a to 1b\. /],
  [[1, 2, 3, 4].map(span), /gap from 2a to 2b, and from 3a to 3b, and from 4a to 4b, and at earlier times\. /],
  [[span(1), { since: 'T' }], /from 1a to 1b\. .* Nothing has been recorded since T\./],
])('the gaps %j are put in words', (gaps, text) => expect(gapsText(gaps)).toMatch(text));

test('no gap needs no words', () => expect(gapsText()).toBeUndefined());
