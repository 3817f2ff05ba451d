import { Keys, kinds } from '@sluice/api';
import { silentLog } from '@sluice/kube';
import { expect, test } from 'vitest';

import { simulatedManager } from './simulated-manager.ts';

const template = { spec: { containers: [{ name: 'main' }] } };
const valuesPerLevel = [{ universal: 'r1' }];
const topologyAssignment = {
  levels: ['rack'],
  slices: [{ domainCount: 1, valuesPerLevel, podCounts: { universal: 1 } }],
};
const status = {
  admission: { clusterQueue: 'main', podSetAssignments: [{ name: 'main', topologyAssignment }] },
  admissionChecks: [{ name: 'check', state: 'Ready', message: '', lastTransitionTime: '2030-01-01T00:00:00Z' }],
  clusterName: 'east',
};

test('a follower keeps nothing of Workloads that have come and gone', async () => {
  const follower = await simulatedManager({}, silentLog, { leads: false });
  const takeBacklog = async () => (await follower.runtime.reconcilers.preview({ isFirst: false })).length;
  await takeBacklog();
  for (const name of ['a', 'b', 'c']) {
    const metadata = { name, annotations: { [Keys.elasticJob]: 'true' } };
    const spec = { queueName: 'main', podSets: [{ name: 'main', count: 1, template }] };
    const workload = { apiVersion: kinds.Workload.apiVersion, kind: 'Workload', metadata, spec };
    await follower.create(workload);
    await follower.patchStatus(workload, { status });
    expect(follower.runtime.cache.find(workload).get(`team/${name}`).status.admission).toBeDefined();
    await follower.delete(workload);
  }
  expect(await takeBacklog()).toBe(0);
});
