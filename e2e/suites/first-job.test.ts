// The main job: a batch Job waits for quota, runs, and gives the quota back.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { QUEUE, Workload, clusterQueue, flavor, job, localQueue, node } from '../lib/objects.ts';

const test = suite();

test('a second Job waits until the first one completes', { tags: ['simulated-nodes'] }, async ({ t }) => {
  const cq = await t.queue({ cpu: 4, memory: '8Gi' });
  const first = await t.create(job('first', 'main', { cpu: '1500m', memory: '1Gi' }, { pods: 2 }));
  assert.equal(first.spec.suspend, true, 'the webhook suspends a queued Job');
  const admitted = await t.admitted(first);
  assert.equal(admitted.metadata.labels['kueue.x-k8s.io/job-uid'], first.metadata.uid);
  assert.deepEqual(admitted.status.admission, {
    clusterQueue: t.name('cq'),
    podSetAssignments: [
      {
        name: 'main',
        count: 2,
        flavors: { cpu: t.name('default'), memory: t.name('default') },
        resourceUsage: { cpu: '3', memory: '2Gi' },
      },
    ],
  });

  const second = await t.create(job('second', 'main', { cpu: 2, memory: '1Gi' }));
  await t.staysPending(second);
  await t.eventually(async () => {
    const { status } = await t.get(cq);
    assert.deepEqual([status.admittedWorkloads, status.pendingWorkloads], [1, 1]);
  });

  await t.complete(first);
  await t.running('job-name=second', 1);
});

test("a flavor's node labels and tolerations reach the Pods", { tags: ['simulated-nodes'] }, async ({ t }) => {
  const taint = { key: 'spot', value: 'true', effect: 'NoSchedule' };
  await t.create(
    node(t.name('node'), { pool: t.name('spot') }, { cpu: 8 }, { taints: [taint] }),
    flavor(t.name('spot'), { nodeLabels: { pool: t.name('spot') }, tolerations: [{ ...taint, operator: 'Equal' }] }),
    clusterQueue(t.name('cq'), { [t.name('spot')]: { cpu: 4 } }),
    localQueue('main', t.name('cq')),
    job('train', 'main', { cpu: 1 }),
  );
  const [pod] = await t.running('job-name=train', 1);
  assert.equal(pod.spec.nodeName, t.name('node'));
});

test('a Job with no queue label is left alone', { tags: ['simulated-nodes'] }, async ({ t }) => {
  await t.queue({ cpu: 1 });
  const free = await t.create(job('free', undefined, { cpu: 4 }));
  assert.equal(free.spec.suspend, false);
  assert.equal(free.metadata.labels[QUEUE], undefined);
  await t.running('job-name=free', 1);
  assert.deepEqual(await t.list(Workload), []);
});

test('deleting a running Job frees its quota and its Workload', async ({ t }) => {
  await t.queue({ cpu: 1 });
  const first = await t.create(job('first', 'main', { cpu: 1 }));
  await t.admitted(first);
  const second = await t.create(job('second', 'main', { cpu: 1 }));
  await t.staysPending(second);
  await t.delete(first);
  await t.admitted(second);
  await t.eventually(async () => assert.deepEqual(await t.workloadsOf(first), []));
});

test('a queue label that is no valid name is refused', async ({ t }) => {
  await t.refused(t.create(job('typo', 'Main_Queue', { cpu: 1 })), /queue-name/);
});
