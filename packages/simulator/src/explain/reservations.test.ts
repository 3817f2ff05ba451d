// What explain, plan, a replay and a snapshot make of a Reservation.
import { timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { flavor, NOW, podSet, queue, reservation, sourced, stateOf, workload } from '../../test/states.ts';
import { plan } from '../plan/plan.ts';
import { replay } from '../replay/replay.ts';
import { parseSnapshot } from '../snapshot/parse.ts';
import { snapshotLines, snapshotOf } from '../snapshot/snapshot.ts';
import { parseTrace } from '../trace/parse.ts';
import { explain } from './explain.ts';

const inHours = (hours) => timestamp(NOW + hours * 3_600_000);
const QUEUES = [
  flavor('default'),
  queue('a', { default: { cpu: { nominalQuota: 2, borrowingLimit: 0 } } }, { cohortName: 'all' }),
  queue('b', { default: { cpu: 8 } }, { cohortName: 'all' }),
];
const window = (spec = {}, name = 'r') =>
  reservation(name, { resources: { cpu: 6 }, start: inHours(2), duration: '3h', clusterQueues: ['a'], ...spec });
const job = (name, queueName, cpu, hours?, priority = 0) =>
  workload(name, queueName, { cpu }, { maximumExecutionTimeSeconds: hours && hours * 3600, priority });
const planOf = (objects, ...change) => plan(stateOf([QUEUES, objects]), sourced(change), { adapters: [] });
const outcomes = ({ jobs }) => jobs.map(({ title, outcome }) => `${title} ${outcome}`);

test('a held job starts after the window, or now with a shorter limit', () => {
  const answer = explain(stateOf([QUEUES, window(), job('long', 'b', 8, 4)]), 'default/long');
  expect(answer.cause.reason).toBe('WaitingForReservation');
  expect(answer.expectedStart).toMatchObject({ time: inHours(5), message: 'the window of Reservation r closes' });
  expect(answer.remedies).toContainEqual(expect.objectContaining({ kind: 'timeLimit', seconds: 7140 }));
});

test('a job that needs the amount starts when the window opens', () => {
  const answer = explain(stateOf([QUEUES, window(), job('wide', 'a', 8)]), 'default/wide');
  expect(answer.neverFits).toBeUndefined();
  expect(answer.expectedStart).toMatchObject({ time: inHours(2), message: 'the window of Reservation r opens' });
});

test('the forecast has the evictions that make room, and a lack of quota tells of the open window', () => {
  const evicting = stateOf([QUEUES, window({ policy: 'Evict' }), job('old', 'b', 10), job('own', 'a', 6)]);
  expect(explain(evicting, 'default/own').expectedStart.time).toBe(inHours(2));
  const open = stateOf([
    QUEUES,
    window({ start: inHours(0) }),
    job('own', 'a', 6),
    job('one', 'b', 4),
    job('two', 'a', 1),
  ]);
  expect(explain(open, 'default/two').notes).toContain(
    `Reservation r sets 6 cpu of flavor default aside for a until ${inHours(3)}`,
  );
});

test('plan names the jobs that a new Reservation would hold, evict or find in its way', () => {
  const jobs = [job('low', 'b', 4), job('high', 'b', 4, undefined, 1), job('next', 'b', 3, 9)];
  expect(outcomes(planOf(jobs, window()))).toEqual(['workload/low inTheWay', 'workload/next waiting']);
  const evicting = planOf(jobs, window({ policy: 'Evict' }));
  expect(outcomes(evicting)).toEqual(['workload/low evicted']);
  expect(evicting.queues.at(-1).message).toBe(
    `has its next window from ${inHours(2)} until ${inHours(5)}, with 1 job in its way`,
  );
  expect(outcomes(planOf(jobs, window({ policy: 'Evict', start: inHours(0) })))).toContain('workload/low evicted');
});

test('plan refuses a bad schedule, and finds that the older of two wins', () => {
  const { refusals } = planOf([], window({ start: undefined, schedule: '0 25 * * *' }));
  expect(refusals.map(({ message }) => message)).toEqual([expect.stringMatching(/^spec.schedule: /)]);
  const { isValid, queues } = planOf([window()], window({}, 'second'));
  expect([isValid, queues.at(-1).message]).toEqual([false, expect.stringContaining('The older Reservation r takes')]);
});

test('a replay evicts for the window, and starts the job again after it', () => {
  const trace = parseTrace(`submit,runtime,cpu,queue\n${inHours(0)},10000,8,b\n`, 'jobs.csv');
  const { runs } = replay(stateOf([QUEUES, window({ policy: 'Evict' })]), trace);
  expect(runs.map(({ start, end, outcome }) => [start - NOW / 1000, end - NOW / 1000, outcome])).toEqual([
    [0, 7165, 'preempted'],
    [18_000, 28_000, 'finished'],
  ]);
});

test('a snapshot keeps the Reservation and the grace period that it depends on', () => {
  const slow = workload('slow', 'b', [podSet({ cpu: 8 }, { pod: { terminationGracePeriodSeconds: 7200 } })]);
  const state = stateOf([QUEUES, window({ policy: 'Evict' }), slow]);
  const { objects } = parseSnapshot([...snapshotLines(snapshotOf(state.objects, NOW))].join(''), 'cluster.json');
  expect(explain({ ...state, objects }, 'default/slow').expectedStart.time).toBe(inHours(5));
});
