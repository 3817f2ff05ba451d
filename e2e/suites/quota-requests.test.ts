// What a Workload is charged for.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { container, editSpec, run, usageOf, waits, work } from '../lib/scheduling.ts';

const config = {
  resources: {
    excludeResourcePrefixes: ['free.example.com/'],
    transformations: [
      { input: 'example.com/slice', strategy: 'Replace', outputs: { 'example.com/credits': '5' } },
      {
        input: 'example.com/card-memory',
        strategy: 'Retain',
        multiplyBy: 'example.com/slice',
        outputs: { 'example.com/credits': '1' },
      },
    ],
  },
};

const limitRange = (limits) => ({
  apiVersion: 'v1',
  kind: 'LimitRange',
  metadata: { name: 'range' },
  spec: { limits },
});

const test = suite({ config });

test('a Pod costs its busiest moment, with sidecars running beside later containers', async ({ t }) => {
  await t.queue({ cpu: 99, memory: '99Gi' });
  const initContainers = [
    container('sidecar', { requests: { cpu: 1, memory: '1Gi' } }, { restartPolicy: 'Always' }),
    container('setup', { limits: { cpu: 5, memory: '1Gi' } }),
  ];
  const admitted = await run(
    t,
    work('mixed', 'main', { cpu: 2, memory: '3Gi' }, { pods: 2, template: { initContainers } }),
  );
  assert.deepEqual(usageOf(admitted), { cpu: '12', memory: '8Gi' });
});

test('pod-level requests replace the sum, and RuntimeClass overhead comes on top', async ({ t }) => {
  await t.queue({ cpu: 99, memory: '99Gi' });
  await t.create({
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: t.name('vm') },
    handler: 'vm',
    overhead: { podFixed: { cpu: '250m' } },
  });
  await run(t, work('warm-up', 'main', 1));
  const template = { runtimeClassName: t.name('vm'), resources: { requests: { cpu: 3 } } };
  assert.deepEqual(usageOf(await run(t, work('boxed', 'main', { cpu: 1, memory: '1Gi' }, { pods: 2, template }))), {
    cpu: '6500m',
    memory: '2Gi',
  });
});

test('a LimitRange fills in missing requests and keeps out what exceeds it', async ({ t }) => {
  await t.create(limitRange([{ type: 'Container', defaultRequest: { cpu: '500m' }, max: { cpu: 2 } }]));
  await t.queue({ cpu: 99 });
  const bare = await run(t, work('bare', 'main', {}, { pods: 3 }));
  assert.deepEqual(usageOf(bare), { cpu: '1500m' });
  assert.equal(
    bare.spec.podSets[0].template.spec.containers[0].resources.requests?.cpu,
    undefined,
    'the spec stays as written',
  );
  const large = await waits(t, work('large', 'main', 3), 'Misconfigured');
  await t.delete(limitRange());
  await t.admitted(large);
});

test('a Workload that gives only limits is admitted once an edit makes it fit', async ({ t }) => {
  await t.queue({ cpu: 2 });
  const large = await waits(
    t,
    work('large', 'main', {}, { template: { containers: [container('main', { limits: { cpu: 3 } })] } }),
    'ExceedsMaxQuota',
  );
  assert.deepEqual(large.status.resourceRequests, [{ name: 'main', resources: { cpu: '3' } }]);
  await editSpec(t, large, (spec) => (spec.podSets[0].template.spec.containers[0].resources.limits.cpu = 2));
  assert.deepEqual(usageOf(await t.admitted(large)), { cpu: '2' });
});

test('a queue that covers pods counts them', async ({ t }) => {
  await t.queue({ cpu: 99, pods: 3 });
  assert.deepEqual(usageOf(await run(t, work('pair', 'main', 1, { pods: 2 }))), { cpu: '2', pods: '2' });
  await waits(t, work('weightless', 'main', {}, { pods: 2 }), 'WaitingForQuota');
});

test('an uncovered resource keeps a Workload out, unless it is excluded or asked for in zero amount', async ({ t }) => {
  await t.queue({ cpu: 9 });
  await waits(t, work('uncovered', 'main', { cpu: 1, memory: '1Mi' }), 'NoMatchingFlavor');
  assert.deepEqual(usageOf(await run(t, work('free', 'main', { cpu: 1, memory: 0, 'free.example.com/nic': 4 }))), {
    cpu: '1',
  });
});

test('transformations replace or keep their input, and their outputs add up', async ({ t }) => {
  await t.queue({ 'example.com/credits': 99, 'example.com/card-memory': 99 });
  const admitted = await run(
    t,
    work('sliced', 'main', { 'example.com/slice': 3, 'example.com/card-memory': 4 }, { pods: 2 }),
  );
  assert.deepEqual(usageOf(admitted), { 'example.com/credits': '54', 'example.com/card-memory': '8' });
});

test('amounts beyond 2^53 are exact, and totals beyond 2^63 do not wrap', async ({ t }) => {
  await t.queue({ memory: '9007199254740993' });
  await waits(t, work('wraps', 'main', { memory: '4Ei' }, { pods: 4 }));
  await run(t, work('nearly-all', 'main', { memory: '9007199254740992' }), work('last-byte', 'main', { memory: 1 }));
  await waits(t, work('one-more', 'main', { memory: 1 }), 'WaitingForQuota');
});
