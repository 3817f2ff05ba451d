// The feature gates that decide when a job that does not start, or has lost a node, is given up on.
import { findCondition, HOSTNAME_LABEL, isTrue, Keys, timestamp } from '@sluice/api';
import { silentLog } from '@sluice/kube';
import { describe, expect, test } from 'vitest';

import { flavor, queue } from '../../core/test/manifests.ts';
import { simulatedManager } from './simulated-manager.ts';

const jobWith = (spec = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'train', labels: { [Keys.queueName]: 'main' } },
  spec: {
    suspend: true,
    parallelism: 2,
    completions: 2,
    template: {
      spec: { restartPolicy: 'Never', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }], ...spec },
    },
  },
});
const node = (name, hostname = name) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { [HOSTNAME_LABEL]: hostname, pool: 'a' } },
  status: { allocatable: { cpu: 2, pods: 10 }, conditions: [{ type: 'Ready', status: 'True' }] },
});
async function addNode(manager, name, hostname = name) {
  await manager.create(node(name, hostname));
  await manager.patchStatus(node(name), { status: node(name).status });
}
const workloadIn = (manager) => manager.store.list('workloads')[0];
const reasonsIn = (manager) =>
  ['PodsScheduled', 'PodsReady'].map((type) => findCondition(workloadIn(manager), type)?.reason);

describe('unscheduledTimeout', () => {
  const settings = (more = {}) => ({
    featureGates: { WaitForPodsReadyUnscheduledTimeout: true },
    waitForPodsReady: { unscheduledTimeout: '1m', ...more },
  });
  const pinned = jobWith({ nodeSelector: { [HOSTNAME_LABEL]: 'late' } });
  async function started(configuration, options = {}) {
    const manager = await simulatedManager(configuration, silentLog, options);
    await manager.create(flavor('f'), queue('main', { f: { cpu: 2 } }), pinned);
    return manager;
  }

  test('evicts a job whose Pods get no node, and watches its next admission afresh', async () => {
    const manager = await started(settings());
    await manager.wait(55);
    expect(reasonsIn(manager)).toEqual(['WaitForScheduling', 'WaitForScheduling']);
    expect(isTrue(workloadIn(manager), 'Evicted')).toBe(false);
    await manager.wait(20);
    expect(workloadIn(manager).status.schedulingStats.evictions).toEqual([
      { reason: 'PodsReadyTimeout', underlyingCause: 'WaitForScheduling', count: 1 },
    ]);
    expect([isTrue(workloadIn(manager), 'QuotaReserved'), manager.store.list('pods')]).toEqual([false, []]);
    expect(reasonsIn(manager)).toEqual(['WaitForScheduling', 'WaitForStart']);

    await manager.wait(70);
    expect(reasonsIn(manager)).toEqual(['WaitForScheduling', 'WaitForScheduling']);
    await addNode(manager, 'late');
    await manager.wait(120);
    expect(reasonsIn(manager)).toEqual(['AllRequiredPodsScheduled', 'Started']);

    await manager.patch(workloadIn(manager), { spec: { active: false } });
    await manager.wait(15);
    expect(reasonsIn(manager)).toEqual(['WaitForStart', 'WaitForStart']);
  });

  test('deactivates a job that has used up its attempts', async () => {
    const manager = await started(settings({ requeuingStrategy: { backoffLimitCount: 0 } }));
    await manager.wait(80);
    expect(findCondition(workloadIn(manager), 'Evicted').reason).toBe('DeactivatedDueToRequeuingLimitExceeded');
    expect(manager.store.list('pods')).toEqual([]);
  });

  test.each([
    ['has Pods on nodes that are slow to get ready', 2, ['AllRequiredPodsScheduled', 'WaitForStart']],
    ['has yet to make one of its Pods', 1, ['WaitForScheduling', 'WaitForScheduling']],
    ['has no Pod', 0, [undefined, 'WaitForStart']],
  ])('spares a job that %s', async (_, count, reasons) => {
    const manager = await started(settings(), { hasOperator: false });
    const { metadata, spec } = manager.get(pinned).spec.template;
    for (let i = 0; i < count; i++) {
      const own = { metadata: { ...metadata, name: `p${i}` }, spec: { ...spec, nodeName: 'late' } };
      await manager.create({ apiVersion: 'v1', kind: 'Pod', ...own });
    }
    await manager.wait(600);
    expect([isTrue(workloadIn(manager), 'Evicted'), reasonsIn(manager)]).toEqual([false, reasons]);
  });

  test.each([{}, settings({ unscheduledTimeout: '0s' })])('is off under %j', async (configuration) => {
    const manager = await started(configuration);
    await manager.wait(600);
    expect([isTrue(workloadIn(manager), 'Evicted'), reasonsIn(manager)]).toEqual([false, [undefined, 'WaitForStart']]);
  });
});

test.each([
  [true, ['a', 'b']],
  [false, ['a', 'a']],
])('a node is replaced after 30 s unready, though Pods run there: %s', async (isOn, expected) => {
  const manager = await simulatedManager(
    { featureGates: { TASReplaceNodeDueToNotReadyOverFixedTime: isOn } },
    silentLog,
    {
      hasOperator: false,
    },
  );
  const levels = [{ nodeLabel: HOSTNAME_LABEL }];
  const topology = {
    apiVersion: 'kueue.x-k8s.io/v1beta2',
    kind: 'Topology',
    metadata: { name: 't' },
    spec: { levels },
  };
  const job = jobWith();
  // The simulated kubelets evict no Pod from a node whose name is not its hostname.
  await addNode(manager, 'node-a', 'a');
  await manager.create(topology, flavor('f', { topologyName: 't', nodeLabels: { pool: 'a' } }));
  await manager.create(queue('main', { f: { cpu: 2 } }), job);
  const { metadata, spec } = manager.get(job).spec.template;
  const running = {
    metadata: { ...metadata, name: 'p' },
    spec: {
      ...spec,
      schedulingGates: [],
      nodeName: 'node-a',
      nodeSelector: { ...spec.nodeSelector, [HOSTNAME_LABEL]: 'a' },
    },
  };
  await addNode(manager, 'b');
  await manager.create({ apiVersion: 'v1', kind: 'Pod', ...running });
  const assigned = () =>
    workloadIn(manager).status.admission.podSetAssignments[0].topologyAssignment.slices[0].valuesPerLevel[0].universal;

  const lastTransitionTime = timestamp(manager.runtime.clock.now());
  await manager.patchStatus(node('node-a'), {
    status: { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime }] },
  });
  await manager.wait(25);
  const early = assigned();
  await manager.wait(8);
  expect([early, assigned()]).toEqual(expected);
});
