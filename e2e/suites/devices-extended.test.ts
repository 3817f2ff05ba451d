// Extended resources that a DeviceClass backs, quota in counters, and a cluster that has no DRA API at all.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { chargeOf, claimTemplate, deviceClass, deviceWorkload, exactly, slice } from '../lib/devices.ts';
import { podSet, workload } from '../lib/objects.ts';

const counter = {
  name: 'memory',
  driver: 'parts.example.com',
  deviceSelector: { cel: { expression: 'device.driver == "parts.example.com"' } },
};
const deviceClassMappings = [
  { name: 'gpu-memory', deviceClassNames: ['part.example.com'], sources: [{ counter }] },
  { name: 'gpus', deviceClassNames: ['gpu.example.com', 'board.example.com'] },
];

const test = suite({
  config: { resources: { deviceClassMappings } },
  // These fields are alpha in Kubernetes 1.34.
  flags: {
    'kube-apiserver': { 'feature-gates': 'WatchList=false,DRAExtendedResource=true,DRAPartitionableDevices=true' },
  },
});

test('a counter source charges the largest consumption among the matching devices', async ({ t }) => {
  await t.queue({ 'gpu-memory': '80Gi' });
  const { driver } = counter;
  const parts = slice(t, 'parts', ['small', 'small', 'large']);
  Object.assign(parts.spec, { driver, sharedCounters: [{ name: 'card', counters: { memory: { value: '80Gi' } } }] });
  ['5Gi', '10Gi', '40Gi'].forEach(
    (value, i) => (parts.spec.devices[i].consumesCounters = [{ counterSet: 'card', counters: { memory: { value } } }]),
  );
  await t.create(
    deviceClass('part.example.com'),
    parts,
    claimTemplate('small', exactly('part.example.com', 2, `device.attributes["${driver}"].model == "small"`)),
  );
  assert.deepEqual(await chargeOf(t, await t.create(deviceWorkload('parts', 3, 'small'))), { 'gpu-memory': '60Gi' });
});

test('an extended resource that a mapped class backs is charged once, under the mapped name', async ({ t }) => {
  await t.queue({ gpus: 4 });
  const early = await t.create(workload('early', 'main', [podSet('main', 2, { 'example.com/card': 1 })]));
  await t.staysPending(early);
  await t.create(deviceClass('gpu.example.com', { extendedResourceName: 'example.com/card' }));
  assert.deepEqual(await chargeOf(t, early), { gpus: '2' });
});

test('an extended resource whose class is not mapped keeps its own name', async ({ t }) => {
  await t.create(deviceClass('tpu.example.com', { extendedResourceName: 'example.com/tpu' }));
  await t.queue({ 'example.com/tpu': 4 });
  assert.deepEqual(
    await chargeOf(t, await t.create(workload('tpus', 'main', [podSet('main', 3, { 'example.com/tpu': 1 })]))),
    { 'example.com/tpu': '3' },
  );
});

test('a new DeviceClass wakes a Workload whose device request is a LimitRange default', async ({ t }) => {
  const board = { 'example.com/board': 1 };
  await t.create({
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: 'boards' },
    spec: { limits: [{ type: 'Container', default: board, defaultRequest: board }] },
  });
  await t.queue({ cpu: 4, gpus: 4 });
  const early = await t.create(workload('early', 'main', [podSet('main', 1, { cpu: 1 })]));
  await t.staysPending(early);
  await t.create(deviceClass('board.example.com', { extendedResourceName: 'example.com/board' }));
  assert.deepEqual(await chargeOf(t, early), { cpu: '1', gpus: '1' });
});

test(
  'the manager starts and admits on a cluster that serves no DRA API',
  { tags: ['own-manager'], concurrent: false },
  async ({ t }) => {
    await t.manager.stop();
    await t.cluster.sandbox.restart('kube-apiserver', { 'runtime-config': 'resource.k8s.io/v1=false' });
    await t.manager.start();
    await assert.rejects(t.api.request('GET', '/apis/resource.k8s.io/v1'), { status: 404 });
    await t.queue({ 'example.com/gpu': 4 });
    assert.deepEqual(
      await chargeOf(t, await t.create(workload('plain', 'main', [podSet('main', 1, { 'example.com/gpu': 2 })]))),
      { 'example.com/gpu': '2' },
    );
  },
);
