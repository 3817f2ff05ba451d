// What `explain`, `plan`, snapshots and traces make of Workloads that hold quota only for their Pods.
import { PODS_REMAINING, timestamp, withCondition } from '@sluice/api';
import { describe, expect, test } from 'vitest';
import { flavor, NOW, pods, queue, sourced, stateOf, workload } from '../../test/states.ts';
import { explain, explainFromStatus, parseSnapshot, plan, snapshotLines, snapshotOf, traceOfJobs } from '../index.ts';

const MINUTE = 60_000;
const PREEMPTS = { preemption: { withinClusterQueue: 'LowerPriority' } };
const LEFT_OVER = { Finished: 'Succeeded', [PODS_REMAINING]: 'LeftOver' };

const job = (name, cpu, spec = {}) => workload(name, 'a', pods(1, { cpu }), spec);
const oldIn = ({ objects }) => objects.find(({ metadata }) => metadata.name === 'old');

/** `old` has had 6 of 8 CPUs for a minute when its run ends. The state has been through a snapshot, a minute later. */
function ended(reasons, { spec = {}, active = true, others = [job('waits', 4)] } = {}) {
  const old = job('old', 6, { priority: 9, maximumExecutionTimeSeconds: 3600 });
  const state = stateOf([flavor('f'), queue('a', { f: { cpu: 8 } }, spec), old, ...others]);
  const stored = oldIn(state);
  stored.spec.active = active;
  if (reasons.Evicted === 'PodsReadyTimeout')
    stored.status.requeueState = { count: 1, requeueAt: timestamp(NOW + 60 * MINUTE) };
  for (const [type, reason] of Object.entries(reasons)) {
    const condition = { type, status: 'True', reason, message: `${type}.` };
    stored.status.conditions = withCondition(stored.status.conditions, condition, NOW + MINUTE);
  }
  const now = NOW + 2 * MINUTE;
  const { objects } = parseSnapshot([...snapshotLines(snapshotOf(state.objects, now))].join(''), 'snapshot');
  return { ...state, objects, now };
}

const fatesOf = (state, ...jobs) => plan(state, sourced(jobs), { adapters: [] }).jobs;

describe('left-over Pods', () => {
  test('are counted and named, and no time limit ends them', () => {
    const answer = explain(ended(LEFT_OVER), 'default/waits');
    expect(answer).toMatchObject({ state: 'waiting', unknownStart: { reason: 'LeftOverPods' } });
    expect(answer.expectedStart).toBeUndefined();
    expect(answer.findings[0].message).toBe('needs 4 cpu, 2 are free: a uses 6 of its 8');
    expect(answer.notes[0]).toBe('Quota is held for Pods that are left over from workload/old');
    expect(answer.remedies.map(({ message }) => message)).toEqual([
      'preemption.withinClusterQueue: LowerPriority in ClusterQueue a (preempting workload/old)',
      '2 more cpu of f',
    ]);
  });

  test('show on their own Workload', () => {
    const state = ended(LEFT_OVER);
    for (const answer of [explain(state, 'default/old'), explainFromStatus(oldIn(state), state.now)])
      expect(answer).toMatchObject({ state: 'finished', remainingPods: 'LeftOver', notes: ['PodsRemaining.'] });
  });

  test('keep a new job waiting', () => {
    expect(fatesOf(ended(LEFT_OVER, { others: [] }), job('new', 4))).toMatchObject([
      { outcome: 'waiting', message: expect.stringContaining('left over from default/old') },
    ]);
  });

  test('can be preempted by a Workload of lower priority', () => {
    expect(explain(ended(LEFT_OVER, { spec: PREEMPTS }), 'default/waits').cause.message).toBe(
      'It fits on f, preempting workload/old',
    );
    expect(fatesOf(ended(LEFT_OVER, { spec: PREEMPTS, others: [] }), job('new', 4))).toMatchObject([
      { title: 'workload/new', outcome: 'admitted' },
      { title: 'workload/old', outcome: 'preempted', message: 'by workload/new, which deletes its left-over Pods' },
    ]);
  });
});

describe.each([
  ['finished', { Finished: 'Succeeded', [PODS_REMAINING]: 'Stopping' }, true, 'finished'],
  ['finished and then preempted', { ...LEFT_OVER, Evicted: 'Preempted' }, true, 'finished'],
  ['evicted', { Evicted: 'PodsReadyTimeout', [PODS_REMAINING]: 'Stopping' }, true, 'stopping'],
  ['deactivated', { Evicted: 'Deactivated', [PODS_REMAINING]: 'Stopping' }, false, 'deactivated'],
  ['deleted', { [PODS_REMAINING]: 'Stopping' }, true, 'stopping'],
])('the stopping Pods of a job that is %s', (_, reasons, active, state) => {
  test('are counted, and the next starts once they have gone', () => {
    expect(explain(ended(reasons, { active }), 'default/waits')).toMatchObject({
      state: 'starting',
      cause: { reason: 'WaitingForQuota', message: 'It fits on f, once Pods have stopped' },
      findings: [{ message: 'needs 4 cpu, 2 are free: a uses 6 of its 8' }],
      notes: ['Quota is held for the Pods of workload/old, which are stopping'],
    });
    expect(explain(ended(reasons, { active }), 'default/old').state).toBe(state);
  });

  test('go away whatever the plan changes', () => {
    expect(fatesOf(ended(reasons, { active, others: [] }), job('new', 8))).toMatchObject([
      { title: 'workload/new', outcome: 'admitted' },
    ]);
  });
});

test.each([
  ['finished', { Finished: 'Succeeded' }, true],
  ['being evicted', { Evicted: 'PodsReadyTimeout' }, true],
  ['deactivated', {}, false],
  ['deactivated and evicted', { Evicted: 'Deactivated' }, false],
])('without the condition, as in older snapshots, a Workload that is %s keeps nobody waiting', (_, reasons, active) => {
  expect(explain(ended(reasons, { active }), 'default/waits').state).toBe('starting');
});

test('quota that only the manager knows to be held is explained with the stored message', () => {
  const state = ended({ Finished: 'Succeeded' });
  const waits = state.objects.find(({ metadata }) => metadata.name === 'waits');
  const message = 'No room. Quota is held for the Pods of default/old (late Pods), which are stopping';
  waits.status = { conditions: [{ type: 'QuotaReserved', status: 'False', reason: 'WaitingForQuota', message }] };
  expect(explain(state, 'default/waits').notes).toEqual([`The manager last said: ${message}`]);
});

test.each([
  ['no Pods stayed', { Finished: 'Succeeded' }, 10, 60],
  ['Pods stay', LEFT_OVER, 10, 600],
  ['Pods stay past the time limit', LEFT_OVER, 100, 3600],
])('a finished job is replayed for as long as it held quota: %s', (_, reasons, minutes, runtime) => {
  const old = oldIn(ended(reasons));
  const { jobs } = traceOfJobs([{ job: old, workloads: [old] }], 'snapshot', NOW + minutes * MINUTE);
  expect(jobs).toMatchObject([{ runtime }]);
});
