import { Keys } from '@sluice/api';
import { expect, test } from 'vitest';
import { reconcileStrandedPod } from './stranded-pods.ts';

const deletionTimestamp = '2030-01-01T00:00:00Z';
const due = Date.parse(deletionTimestamp) + 60_000;
const pod = (metadata = {}, phase = 'Running') => ({
  metadata: {
    annotations: { [Keys.safeToForcefullyDelete]: 'true' },
    deletionTimestamp,
    deletionGracePeriodSeconds: 30,
    ...metadata,
  },
  status: { phase },
});
const node = (key = 'node.kubernetes.io/unreachable') => ({ metadata: { name: 'a' }, spec: { taints: [{ key }] } });

test.each([
  ['is failed first', pod(), node(), [{ verb: 'updateStatus', next: { status: { phase: 'Failed' } } }]],
  ['is then deleted by force', pod({}, 'Failed'), node(), [{ verb: 'delete', force: true }]],
  ['is left to its finalizers after that', pod({ deletionGracePeriodSeconds: 0 }, 'Failed'), node(), []],
  ['stays without the annotation', pod({ annotations: {} }), node(), []],
  ['stays on a node that is only unready', pod(), node('node.kubernetes.io/not-ready'), []],
])('a stranded Pod %s', (_, stranded, itsNode, effects) => {
  expect(reconcileStrandedPod(stranded, itsNode, due).effects).toMatchObject(effects);
});

test('it waits a minute past the end of the grace period', () => {
  expect(reconcileStrandedPod(pod(), node(), due - 1)).toEqual({ effects: [], wakeAt: due });
});
