import { Readable } from 'node:stream';

import { expect, test } from 'vitest';

import { errorOfStatus, linesOf } from './responses.ts';

test('lines are whole wherever the chunks end, and one that was cut off is dropped', async () => {
  const bytes = Buffer.from('{"a":"é€"}\n{"b":2}\n{"cut');
  for (let split = 0; split <= bytes.length; split++) {
    const chunks = Readable.from([bytes.subarray(0, split), bytes.subarray(split)]);
    expect((await Array.fromAsync(linesOf(chunks))).flat()).toEqual(['{"a":"é€"}', '{"b":2}']);
  }
});

test.each([
  { error: errorOfStatus({ code: 410, reason: 'Expired' }), want: { status: 410, reason: 'Expired' } },
  { error: errorOfStatus({}, 429, 3), want: { retryAfterMs: 3000, message: 'The API server answered 429.' } },
  { error: errorOfStatus({ details: { retryAfterSeconds: 2 } }, 504, NaN), want: { retryAfterMs: 2000 } },
])('a Status becomes $want', ({ error, want }) => expect(error).toMatchObject(want));
