import { Keys } from '@sluice/api';
import { expect, test } from 'vitest';
import { setIn } from '../../base/json.ts';
import { trimPod } from './trim.ts';

const pod = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    name: 'a',
    resourceVersion: '1',
    labels: { [Keys.podSet]: 'main' },
    annotations: { [Keys.workload]: 'w' },
  },
  spec: { nodeName: 'n', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] },
  status: { phase: 'Running' },
};

// The watch passes on only the updates that change what is kept.
test.each([
  [['metadata', 'labels', 'team'], 'a', false],
  [['metadata', 'annotations', 'heartbeat'], '2', false],
  [['metadata', 'finalizers'], ['example.com/x'], false],
  [['spec', 'containers', 0, 'image'], 'other', false],
  [['status', 'containerStatuses'], [{ restartCount: 1 }], false],
  [['status', 'conditions'], [{ type: 'Ready', status: 'False' }], false],
  [['status', 'phase'], 'Failed', true],
  [['metadata', 'deletionTimestamp'], '2030-01-01T00:00:00Z', true],
  [['spec', 'containers', 0, 'resources', 'requests', 'cpu'], '2', true],
])('an update of %j to %j is noticed: %s', (path, value, isNoticed) => {
  const updated = setIn(setIn(pod, path, value), ['metadata', 'resourceVersion'], '2');
  expect(JSON.stringify(trimPod(updated)) !== JSON.stringify(trimPod(pod))).toBe(isNoticed);
});
