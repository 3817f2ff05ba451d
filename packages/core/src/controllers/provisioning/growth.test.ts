import { Keys, kinds, timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { podSet, workload } from '../../../test/manifests.ts';
import { MemoryLookup } from '../../base/memory-lookup.ts';
import { growthOf } from './growth.ts';

function slice(name, count, replaces, types, status = {}) {
  const annotations = {
    [Keys.elasticJob]: 'true',
    ...(replaces && { [Keys.workloadSliceReplacementFor]: `team/${replaces}` }),
  };
  const podSets = [podSet({ cpu: 1 }, { count, pod: { schedulingGates: [{ name: Keys.elasticJob }] } })];
  const conditions = types.map((type) => ({
    type,
    status: 'True',
    reason: type,
    message: '',
    lastTransitionTime: timestamp(0),
  }));
  return kinds.Workload.schema.parse({
    ...workload(name, 'q', podSets, { metadata: { namespace: 'team', annotations } }),
    status: { conditions, admission: { clusterQueue: 'q', podSetAssignments: [{ name: 'main', count }] }, ...status },
  });
}
const replaced = ['Admitted', 'Finished'];
const evictions = [{ reason: 'Preempted', underlyingCause: '', count: 1 }];

test.each([
  ['what it adds', [slice('old', 3, '', replaced)], {}, 2],
  ['what has ended too', [slice('old', 3, '', replaced, { reclaimablePods: [{ name: 'main', count: 1 }] })], {}, 3],
  ['what was never provisioned too', [slice('old', 4, 'first', ['Finished']), slice('first', 1, '', replaced)], {}, 4],
  ['nothing if it does not grow', [slice('old', 6, '', replaced)], {}, 0],
  ['all if its predecessor is gone', [], {}, 5],
  ['all if its predecessor was evicted', [slice('old', 3, '', [...replaced, 'Evicted'])], {}, 5],
  ['all if it was evicted itself', [slice('old', 3, '', replaced)], { schedulingStats: { evictions } }, 5],
  ['all in a ring', [slice('old', 3, 'old', [])], {}, 5],
])('a slice of 5 asks for %s', (_, earlier, status, count) => {
  const { spec, status: asked } = growthOf(slice('new', 5, 'old', [], status), new MemoryLookup(earlier));
  expect(asked.admission.podSetAssignments[0].count).toBe(count);
  expect(spec.podSets[0].template.spec.schedulingGates).toBeUndefined();
});
