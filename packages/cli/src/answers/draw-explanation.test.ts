import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { drawExplanation } from './draw-explanation.ts';

const cause = { reason: 'Any', message: 'The cause' };
const base = { title: 'job/it', seconds: 25, cause, findings: [], notes: [], remedies: [], isComplete: true };

test.each([
  [{ state: 'running' }, /^job\/it has run for 25s\.\nIt has no time limit\.$/],
  [{ state: 'running', timeLeft: { seconds: 1200, until: '2026-01-01T12:20:00Z' } }, /\nIt has 20m left: /],
  [{ state: 'running', cause: { ...cause, reason: 'PodsNotReady' } }, /^job\/it was admitted 25s ago\.\nThe cause\./],
  [{ state: 'admitted' }, /^job\/it was admitted 25s ago\.\nThe cause\.$/],
  [
    { state: 'timedOut', notes: ['To run it again: x'] },
    /^job\/it timed out 25s ago\.\nThe cause\.\nTo run it again: x/,
  ],
  [{ state: 'starting', unknownStart: { message: 'why' } }, /is about to get quota\..*No start time is known: why\.$/s],
  [{ state: 'waiting', place: { position: 2, within: 'ClusterQueue' } }, /25s, 2nd in the queue\.\nThe cause\.$/],
])('%j', (fields, want) => {
  expect(stripVTControlCharacters(drawExplanation({ ...base, ...fields }, 0))).toMatch(want);
});
