import { stripVTControlCharacters } from 'node:util';

import { expect, test } from 'vitest';

import { isSettled } from './overview.ts';
import { drawOverview } from './table.ts';

const vision = { name: 'vision', quota: 8, used: 12, borrowed: 4 };
const speech = { name: 'speech', quota: 8, used: 0, borrowed: 0 };
const train = { name: 'train', queue: 'vision', gpus: 12, state: 'admitted', why: 'it fits', changing: false };
const sweep = { ...train, name: 'sweep', gpus: 8, state: 'waiting', why: 'insufficient unused quota, 4 more needed' };

test('Jobs stand under their queue, and a long reason wraps in its column', () => {
  const table = drawOverview({ queues: [vision, speech], jobs: [train, sweep] }, 80);
  expect(stripVTControlCharacters(table).split('\n')).toEqual([
    '  QUEUE   GPU QUOTA IN USE    JOB    GPUS  STATE     WHY',
    '  vision  8 of 8, 4 borrowed  train  12    admitted  it fits',
    '                              sweep  8     waiting   insufficient unused quota,',
    '                                                     4 more needed',
    '  speech  0 of 8',
  ]);
});

test.each([
  ['usage agrees with the admitted Jobs', [vision], [train, sweep], true],
  ["a queue's status lags", [{ ...vision, used: 0 }], [train], false],
  ['Pods are still starting', [vision], [{ ...train, changing: true }], false],
])('an overview is settled or not: %s', (_, queues, jobs, expected) => {
  expect(isSettled({ queues, jobs })).toBe(expected);
});
