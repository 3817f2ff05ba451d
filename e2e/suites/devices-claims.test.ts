// Dynamic Resource Allocation: devices that Pods claim through templates count against quota.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import {
  chargeOf,
  claimTemplate,
  claiming,
  deviceClass,
  deviceWorkload,
  exactly,
  isModel,
  slice,
} from '../lib/devices.ts';
import { job, podSet, workload } from '../lib/objects.ts';

const [GPU, BIG, NIC] = ['gpu.example.com', 'big-gpu.example.com', 'nic.example.com'];
const deviceClassMappings = [
  { name: 'gpus', deviceClassNames: [GPU, BIG] },
  { name: 'nics', deviceClassNames: [NIC] },
];

/** Waits until the Workload is refused for its devices, and returns it. */
async function unresolved(t, object) {
  await t.reaches(object, 'QuotaReserved', 'False', 'DRAResourcesUnresolved');
  return t.reaches(object, 'Requeued', 'False', 'DRAResourcesUnresolved');
}

/** Publishes the slices, sees a Workload for one usable 'slow' device admitted, and returns one for a 'fast' device. */
async function askForFast(t, ...slices) {
  await t.queue({ gpus: 10 });
  await t.api.apply(deviceClass(GPU));
  await t.create(
    ...slices,
    ...['slow', 'fast'].map((model) => claimTemplate(model, exactly(GPU, 1, isModel(t, model)))),
  );
  await t.admitted(await t.create(deviceWorkload('slow', 1, 'slow')));
  return t.create(deviceWorkload('fast', 1, 'fast'));
}

const test = suite({ config: { resources: { deviceClassMappings } } });

test("every Pod of a Job is charged its template's devices under the mapped name", async ({ t }) => {
  await t.queue({ cpu: 10, gpus: 5 });
  await t.create(claimTemplate('pair', exactly(GPU, 2)));
  const first = await t.create(job('first', 'main', { cpu: 1 }, { pods: 2, template: claiming('pair') }));
  assert.deepEqual(await chargeOf(t, first), { cpu: '2', gpus: '4' });
  const second = await t.create(job('second', 'main', { cpu: 1 }, { template: claiming('pair') }));
  await t.staysPending(second);
  await t.delete(first);
  assert.deepEqual(await chargeOf(t, second), { cpu: '1', gpus: '2' });
});

test('requests and claims add up, and the classes of one mapping share its quota', async ({ t }) => {
  await t.queue({ gpus: 10, nics: 10 });
  await t.create(
    claimTemplate('compute', exactly(GPU, 2), exactly(BIG)),
    claimTemplate('rest', exactly(NIC, 2), exactly(GPU, 1)),
  );
  assert.deepEqual(await chargeOf(t, await t.create(deviceWorkload('all', 1, 'compute', 'rest'))), {
    gpus: '4',
    nics: '2',
  });
});

test('a class that no mapping names makes the Workload inadmissible, and holds up no other', async ({ t }) => {
  await t.queue({ gpus: 4 }, { queueingStrategy: 'StrictFIFO' });
  await t.create(claimTemplate('odd', exactly('fpga.example.com', 1)), claimTemplate('one', exactly(GPU, 1)));
  const odd = await t.create(deviceWorkload('odd', 1, 'odd'));
  const { metadata } = await unresolved(t, odd);
  await t.admitted(await t.create(deviceWorkload('fine', 1, 'one')));
  await t.consistently(async () => assert.equal((await t.get(odd)).metadata.resourceVersion, metadata.resourceVersion));
});

test('a claim by name, a request for all devices and a list of alternatives are inadmissible', async ({ t }) => {
  await t.queue({ cpu: 10, gpus: 10 });
  await t.create(
    claimTemplate('all', exactly(GPU, undefined, undefined, { allocationMode: 'All' })),
    claimTemplate('either', {
      firstAvailable: [
        { name: 'big', deviceClassName: BIG },
        { name: 'small', deviceClassName: GPU },
      ],
    }),
  );
  const byName = podSet(
    'main',
    1,
    { cpu: 1 },
    { template: { resourceClaims: [{ name: 'gpu', resourceClaimName: 'shared' }] } },
  );
  for (const object of [
    workload('named', 'main', [byName]),
    deviceWorkload('all', 1, 'all'),
    deviceWorkload('either', 1, 'either'),
  ]) {
    await unresolved(t, await t.create(object));
  }
});

test('a Workload waits for a template that is created after it', async ({ t }) => {
  await t.queue({ gpus: 4 });
  const early = await t.create(deviceWorkload('early', 1, 'late'));
  await unresolved(t, early);
  await t.create(claimTemplate('late', exactly(GPU, 3)));
  assert.deepEqual(await chargeOf(t, early), { gpus: '3' });
});

test('a request with a selector gets quota only once enough published devices match', async ({ t }) => {
  await t.queue({ gpus: 10 });
  await t.api.apply(deviceClass(GPU));
  await t.create(slice(t, 'a', ['fast', 'slow', 'slow']), claimTemplate('fast', exactly(GPU, 2, isModel(t, 'fast'))));
  const picky = await t.create(deviceWorkload('picky', 1, 'fast'));
  await unresolved(t, picky);
  await t.create(slice(t, 'b', ['fast'], { name: 'second' }));
  assert.deepEqual(await chargeOf(t, picky), { gpus: '2' });
});

test('one device cannot satisfy two requests of a claim', async ({ t }) => {
  await t.queue({ gpus: 10 });
  await t.api.apply(deviceClass(GPU));
  const fast = exactly(GPU, 1, isModel(t, 'fast'));
  await t.create(
    slice(t, 'a', ['fast', 'slow']),
    claimTemplate('twice', fast, fast),
    claimTemplate('both', fast, exactly(GPU, 1, isModel(t, 'slow'))),
  );
  const twice = await t.create(deviceWorkload('twice', 1, 'twice'));
  assert.deepEqual(await chargeOf(t, await t.create(deviceWorkload('both', 1, 'both'))), { gpus: '2' });
  await t.staysPending(twice);
});

test('a request for administrative access costs no quota', async ({ t }) => {
  await t.queue({ gpus: 1 });
  await t.patch(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: t.namespace } },
    { metadata: { labels: { 'resource.kubernetes.io/admin-access': 'true' } } },
  );
  await t.create(claimTemplate('monitor', exactly(GPU, 8, undefined, { adminAccess: true }), exactly(GPU, 1)));
  assert.deepEqual(await chargeOf(t, await t.create(deviceWorkload('monitor', 1, 'monitor'))), { gpus: '1' });
});

test("a device from a pool's older generation does not satisfy a selector", async ({ t }) => {
  await t.staysPending(
    await askForFast(t, slice(t, 'old', ['fast'], { generation: 1 }), slice(t, 'new', ['slow'], { generation: 2 })),
  );
});

test('a device from a pool that lacks some of its slices does not satisfy a selector', async ({ t }) => {
  await t.staysPending(
    await askForFast(
      t,
      slice(t, 'half', ['fast'], { name: 'partial', resourceSliceCount: 2 }),
      slice(t, 'whole', ['slow']),
    ),
  );
});
