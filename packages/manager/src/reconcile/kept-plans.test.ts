import { Keys } from '@sluice/api';
import { expect, test } from 'vitest';
import { Timeline } from '../../test/cluster/timeline.ts';
import { KeptPlans } from './kept-plans.ts';

const object = (kind, name, more = {}) => ({ kind, metadata: { name, namespace: 'team', generation: 1, ...more } });
const podOf = (workload) => object('Pod', 'p', { annotations: { [Keys.workload]: workload } });
const [a, b, job] = [object('Workload', 'a'), object('Workload', 'b'), object('Job', 'job')];
const EFFECTS = {
  'start a': { verb: 'update', object: podOf('a'), workload: 'team/a' },
  'start b': { verb: 'update', object: podOf('b'), workload: 'team/b' },
  'shrink a': { verb: 'applyStatus', object: a, workload: 'team/a' },
  any: { verb: 'update', object: job },
};

function kept({ objects = 10_000, isInFlight = false, isCurrent = true } = {}) {
  const timeline = new Timeline();
  const enqueued = [];
  const plans = new KeptPlans({
    clock: timeline.clockWhile(() => true),
    isCurrent: () => isCurrent,
    isInFlight: () => isInFlight,
    enqueue: (request) => enqueued.push(request),
  });
  plans.keep('r', { effects: Object.values(EFFECTS) }, objects);
  const left = () => {
    const result = plans.next('r', () => false);
    return result && Object.keys(EFFECTS).filter((name) => result.effects.includes(EFFECTS[name]));
  };
  return { plans, left, enqueued, wait: (ms) => timeline.runUntil(() => ms) };
}

test.each([
  ["another Workload's Pod", [podOf('c')], {}, ['start a', 'start b', 'shrink a', 'any']],
  ['a Pod of a', [podOf('a')], {}, ['start a', 'start b', 'any']],
  ['the same, with the write sent', [podOf('a')], { isInFlight: true }, ['start a', 'start b', 'shrink a', 'any']],
  ['the Workload a', [a, a], {}, ['start b']],
  ['the deletion of b', [undefined, b], {}, ['start a', 'shrink a']],
  ["the job's status", [job, job], {}, ['start a', 'start b', 'shrink a', 'any']],
  ["the job's spec", [object('Job', 'job', { generation: 2 }), job], {}, undefined],
  ["the job's labels", [object('Job', 'job', { labels: {} }), job], {}, undefined],
  ['the deletion of the job', [undefined, job], {}, undefined],
  ['anything else', undefined, {}, undefined],
  ['the objects of the effects', [podOf('c')], { isCurrent: false }, []],
  ['a Pod of a small job', [podOf('c')], { objects: 199 }, undefined],
])('the effects that stand after a change of %s', (_, change, options, want) => {
  const { plans, left } = kept(options);
  plans.absorbs('r', change);
  expect(left()).toEqual(want);
});

test.each([
  [true, ['r']],
  [false, []],
])('when the time is over, a job is reconciled again only if anything has changed: %s', async (changes, want) => {
  const { plans, left, enqueued, wait } = kept();
  if (changes) plans.absorbs('r', [podOf('c'), undefined]);
  await wait(499);
  expect([left()?.length, enqueued]).toEqual([4, []]);
  await wait(500);
  expect([left(), enqueued]).toEqual([undefined, want]);
});
