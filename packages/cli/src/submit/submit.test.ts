import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { literal, manifestsOf } from './manifests.ts';
import { progressOf } from './progress.ts';
import { arrayOf, cpusOf, memoryOf, secondsOf } from './values.ts';

/** As the API reference describes a container's `command`, with every variable defined. */
const expanded = (text) => text.replaceAll(/\$\$|\$\([^)]*\)/g, (found) => (found === '$$' ? '$' : 'VALUE'));

test('a kubelet makes of each argument what was typed', async () => {
  const text = fc.string({ unit: fc.constantFrom('$', '(', ')', 'A', ' ', '\\', '\n') });
  await fc.assert(
    fc.property(text, (typed) => expanded(literal(typed)) === typed),
    { seed: 25, numRuns: 5000 },
  );
  expect(['$HOME', '$(A)', '$$'].map(literal)).toEqual(['$HOME', '$$(A)', '$$$$']);
});

test.each([
  [secondsOf, '4h', 14_400],
  [secondsOf, '1d1.5h', 91_800],
  [secondsOf, '01:30:00', 5400],
  [secondsOf, '2-12', 216_000],
  [secondsOf, '1-00:00:01', 86_401],
  [arrayOf, '0-99%10', { count: 100, atOnce: 10 }],
  [arrayOf, '0-3%10', { count: 4, atOnce: 4 }],
  [cpusOf, '500m', '500m'],
])('%o reads %s', (read, text, want) => {
  expect(read(text)).toEqual(want);
});

test.each([
  [secondsOf, '60', /units/],
  [secondsOf, '10:00', /units/],
  [secondsOf, '1.2.3h', /units/],
  [secondsOf, '', /units/],
  [arrayOf, '1-10', /Use 0-9, and add 1/],
  [arrayOf, '1,3', /one range/],
  [arrayOf, '0-100000', /100000 tasks/],
  [arrayOf, '0-9%0', /At least one/],
  [memoryOf, '8000', /unit/],
  [memoryOf, '512m', /unit/],
])('%o refuses %j', (read, text, message) => {
  expect(() => read(text)).toThrow(message);
});

test('names are made from the image, and must leave room for the index', () => {
  const nameOf = (flags) =>
    manifestsOf([], { image: 'r.example:5000/a/3My_Net:1', ...flags }, 'ns', 'q').job.metadata.name;
  expect(nameOf({})).toMatch(/^my-net-[0-9a-f]{6}$/);
  expect(() => nameOf({ name: 'a'.repeat(62), nodes: 2 })).toThrow(/--name: .* at most 61/);
});

const withConditions = (conditions, active = true) => ({
  metadata: {},
  spec: { active },
  status: {
    conditions: conditions.map(([type, reason = type, status = 'True']) => ({ type, reason, status, message: 'Why' })),
  },
});

test.each([
  ['admitted', [['Admitted']], false, { text: 'is admitted', exitCode: 0 }],
  ['finished', [['Admitted']], false, { text: 'is admitted' }],
  ['finished', [['QuotaReserved', 'WaitingForQuota', 'False']], false, { text: 'waits (WaitingForQuota): Why' }],
  ['admitted', [['Finished', 'Succeeded']], true, { text: 'has succeeded', exitCode: 0 }],
  ['finished', [['Finished', 'Failed']], false, { text: 'has failed: Why', exitCode: 1 }],
  ['finished', [['Finished', 'WorkloadSliceReplaced']], false, { text: 'has no Workload yet' }],
  ['finished', [['Finished', 'OwnerNotFound']], true, { text: expect.stringContaining('was deleted'), exitCode: 1 }],
])('waiting until %s, with %j', (goal, conditions, isGone, want) => {
  expect(progressOf(goal, { metadata: {} }, [withConditions(conditions)], isGone)).toEqual(want);
});

test('a job that ran out of time ends the wait', () => {
  const workload = withConditions([['Evicted', 'DeactivatedDueToMaximumExecutionTimeExceeded']], false);
  expect(progressOf('finished', { metadata: {} }, [workload], false).exitCode).toBe(1);
});
