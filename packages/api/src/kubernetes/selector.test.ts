import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../test/objects.ts';
import { matchesSelector, meetsRequirement } from './selector.ts';

const labels = { team: 'a', gpus: '8' };

test.each([
  [undefined, false],
  [{}, true],
  [{ matchLabels: { team: 'a', gpus: '8' } }, true],
  [{ matchLabels: { team: 'a', zone: '' } }, false],
  [{ matchLabels: { team: 'a' }, matchExpressions: [{ key: 'zone', operator: 'Exists' }] }, false],
])('the selector %j gives %s', (selector, want) => {
  expect(matchesSelector(selector, labels)).toBe(want);
});

test.each([
  ['team', 'In', ['a', 'b'], true],
  ['team', 'In', ['b'], false],
  ['zone', 'NotIn', ['a'], true],
  ['team', 'Exists', [], true],
  ['constructor', 'Exists', [], false],
  ['gpus', 'Gt', ['7'], true],
  ['gpus', 'Gt', ['8'], false],
  ['gpus', 'Lt', ['10'], true],
  ['team', 'Lt', ['10'], false],
  ['zone', 'Lt', ['10'], false],
  ['team', 'Is', ['a'], false],
])('%s %s %j is %s', (key, operator, values, want) => {
  expect(meetsRequirement({ key, operator, values }, labels)).toBe(want);
});

test('each operator is the opposite of its negation, and matchLabels is In', async () => {
  const word = fc.constantFrom('a', 'b', '', 'toString');
  const property = fc.property(fc.dictionary(word, word), word, word, (some, key, value) => {
    const meets = (operator) => meetsRequirement({ key, operator, values: [value] }, some);
    expect(meets('NotIn')).toBe(!meets('In'));
    expect(meets('DoesNotExist')).toBe(!meets('Exists'));
    expect(matchesSelector({ matchLabels: { [key]: value } }, some)).toBe(meets('In'));
  });
  await fc.assert(property, SEEDED);
});
