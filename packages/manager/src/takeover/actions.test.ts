import { ADOPTED, normal, warning } from '@sluice/core/internal';
import { expect, test } from 'vitest';
import { actionsOf } from './actions.ts';

const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { namespace: 'team', name: 'train' } };
const conditions = (reasons) => Object.entries(reasons).map(([type, reason]) => ({ type, status: 'True', reason }));
const applied = (before, after) => ({
  verb: 'applyStatus',
  object: { kind: 'Workload', metadata: { name: 'w' }, status: { conditions: conditions(before) } },
  status: { conditions: conditions({ ...before, ...after }) },
});
const reserved = { QuotaReserved: 'QuotaReserved' };

test.each([
  ['an admission', applied({}, reserved), ['admit']],
  ['a preemption', applied(reserved, { Evicted: 'Preempted' }), ['preempt']],
  ['another eviction', applied(reserved, { Evicted: 'PodsReadyTimeout' }), ['evict']],
  ['an eviction that is under way', applied({ ...reserved, Evicted: 'Preempted' }, {}), []],
  ['a Workload that is given up', applied(reserved, { Finished: 'OutOfSync' }), ['finish']],
  ['a job that has ended', applied(reserved, { Finished: 'Succeeded' }), []],
  ['one that leaves Pods behind', applied(reserved, { Finished: 'Succeeded', PodsRemaining: 'LeftOver' }), ['charge']],
  ['one that has left them', applied({ ...reserved, Finished: 'Failed' }, { PodsRemaining: 'LeftOver' }), ['charge']],
  ['Pods that are stopping', applied({ ...reserved, Evicted: 'Preempted' }, { PodsRemaining: 'Stopping' }), []],
  ['a report', applied(reserved, { PodsReady: 'Started' }), []],
  ['a stop', { verb: 'update', object: job, events: [normal(job, 'Stopped', '')] }, ['stop']],
  ['a label', { verb: 'update', object: job }, []],
  ['a deletion', { verb: 'delete', object: job }, ['delete']],
])('%s', (_, effect, actions) => {
  expect(actionsOf({ effects: [effect] }).map(({ action }) => action)).toEqual(actions);
});

test('of all warnings, only an adoption is listed', () => {
  const warnings = [warning(job, ADOPTED, 'why'), warning(job, 'FlavorNotFound', '')];
  expect(actionsOf({ effects: [], warnings })).toEqual([
    { action: 'keep', kind: 'Job', key: 'team/train', cause: 'why' },
  ]);
});
