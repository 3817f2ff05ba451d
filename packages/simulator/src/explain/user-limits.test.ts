import { expect, test } from 'vitest';
import { flavor, pods, policy, queue, sourced, stateOf, workload } from '../../test/states.ts';
import { explain, lastingCauses, LiveCluster, parseTrace, plan, replay, snapshotOf, statusOf } from '../index.ts';

/** Its user is the first letter of its name. */
const job = (name, cpu, seconds?, annotations = {}) =>
  workload(name, 'q', pods(1, { cpu }), {
    maximumExecutionTimeSeconds: seconds,
    metadata: { annotations: { 'sluice.dev/user': name[0], ...annotations } },
  });
const under = (perUser, ...jobs) =>
  stateOf([flavor('f'), queue('q', { f: { cpu: 20 } }), policy('q', { perUser }), jobs]);
const messages = (items) => items.map(({ message }) => message);

test("explain names the user's jobs, the limit that would do, and the start", () => {
  const state = under({ resources: { cpu: 4 } }, job('b1', 1, 60), job('a1', 1, 600), job('a2', 2, 900), job('a3', 2));
  const answer = explain({ ...state, objects: snapshotOf(state.objects, state.now).objects }, 'default/a3');
  expect(answer).toMatchObject({
    cause: { reason: 'UserLimitReached' },
    notes: ['Its user a holds 3 cpu already: workload/a1 and workload/a2'],
    expectedStart: { time: '2026-01-01T12:10:00Z', after: ['workload/a1'] },
  });
  expect(messages(answer.remedies)).toEqual(['perUser.resources[cpu]: 5 in QueuePolicy q']);
});

test("no start is known while the user's jobs have no time limit", () => {
  const answer = explain(under({ maxRunning: 1 }, job('a1', 1), job('a2', 1)), 'default/a2');
  expect(answer.unknownStart).toEqual({ reason: 'NoTimeLimit', message: 'workload/a1 has no time limit' });
  expect(messages(answer.remedies)).toEqual(['perUser.maxRunning: 2 in QueuePolicy q']);
});

test('a job that is over a limit by itself never fits, for explain, doctor and plan', () => {
  const state = under({ resources: { cpu: 4 } }, job('a1', 5));
  const answer = explain(state, 'default/a1');
  expect([answer.neverFits, answer.expectedStart, answer.remedies[0].limit]).toEqual([true, undefined, '5']);
  expect(lastingCauses(state, [state.objects.at(-1)]).get('default/a1').verdict.kind).toBe('exceedsUserLimit');
  expect(plan(state, sourced(job('b1', 5)), { adapters: [] }).jobs).toMatchObject([{ outcome: 'neverRuns' }]);
});

test.each([
  ['a', 'waiting'],
  ['b', 'admitted'],
])('plan counts a new job as that of the caller %s', (user, outcome) => {
  const change = sourced(workload('new', 'q', pods(1, { cpu: 1 })));
  expect(plan(under({ maxRunning: 1 }, job('a1', 1)), change, { adapters: [], user }).jobs).toMatchObject([
    { outcome },
  ]);
});

test.each([
  ['jobs.csv', 'User,submit,runtime,cpu\nAnn,0,10,1\nAnn,0,10,1\nBob,0,10,1'],
  ['jobs.swf', [7, 7, 8].map((user, id) => `${id} 0 -1 10 1 -1 -1 -1 10 -1 1 ${user}`).join('\n')],
])('simulate reads the users of %s', (name, text) => {
  const { runs } = replay(under({ maxRunning: 1 }), parseTrace(text, name));
  expect(runs.map(({ start }) => start)).toEqual([0, 0, 10]);
});

test('explain counts an extension in the time left, and in the start of the next job', () => {
  const state = under({ maxRunning: 1 }, job('a1', 1, 600, { 'sluice.dev/extended-by': '1h' }), job('a2', 1));
  const running = state.objects.find(({ metadata }) => metadata.name === 'a1');
  // A request from before the run is dropped.
  expect(running.metadata.annotations).toEqual({ 'sluice.dev/user': 'a' });
  running.metadata.annotations['sluice.dev/extended-by'] = '1h';
  running.status.conditions.push({
    type: 'Extended',
    status: 'True',
    reason: 'Granted',
    message: 'Extended by 3600s of 3600s',
  });
  expect(explain(state, 'default/a1').timeLeft.until).toBe('2026-01-01T13:10:00Z');
  expect(explain(state, 'default/a2').expectedStart.time).toBe('2026-01-01T13:10:00Z');
});

test('status names and counts the waiting jobs of one user, and none that the reader may not read', () => {
  const state = under(
    { maxRunning: 1 },
    ['a1', 'b1', 'b2', 'a2', 'a3'].map((name) => job(name, 1)),
  );
  const cluster = new LiveCluster(state.configuration);
  cluster.update(state.objects, [], state.now);
  const [own] = statusOf(cluster, { waiting: 1, user: 'a' }).roots;
  expect(own).toMatchObject({ waiters: [{ name: 'default/a2', user: 'a', position: 2 }], moreWaiters: 1 });
  expect(statusOf(cluster, { waiting: 1, user: 'a', workloadsOf: 'other' }).roots[0].moreWaiters).toBe(0);
});
