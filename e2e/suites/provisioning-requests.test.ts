// The ProvisioningRequest admission check. Each scenario plays the cluster autoscaler.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { definitionOf } from '../harness/third-party.ts';
import { checkReaches } from '../lib/multikueue.ts';
import { flavor, holds, job, kueue, node, podSet, workload } from '../lib/objects.ts';
import {
  PodTemplate,
  ProvisioningRequest,
  answer,
  checked,
  provisionedQueue,
  provisioningCheck,
  requestOf,
} from '../lib/provisioning.ts';
import { eventOn } from '../lib/scheduling.ts';
import { tasJob } from '../lib/topology/jobs.ts';
import { BLOCK, addNodes, landed, required, site } from '../lib/topology/cluster.ts';

const deactivated = (t, object) =>
  t.eventually(async () => assert.equal((await t.workloadOf(object)).spec.active, false));

const test = suite({ crds: ['provisioningrequests'] });

test("a request describes the Pods as they will run, with the job's parameters over the configured ones", async ({
  t,
}) => {
  await provisionedQueue(t, { parameters: { zone: 'a', ttl: '60' } });
  await t.patch(flavor(t.name('default')), { spec: { nodeLabels: { pool: 'elastic' } } });
  await t.staysPending(await t.create(job('too-big', 'main', { cpu: 11 })));
  assert.deepEqual(await t.list(ProvisioningRequest), [], 'no request without quota');
  const train = await t.create(
    job('train', 'main', { cpu: 2 }, { pods: 3, annotations: { 'provreq.kueue.x-k8s.io/ttl': '600' } }),
  );
  const request = await requestOf(t, train);
  const name = `ppt-${request.metadata.name}-main`;
  assert.deepEqual(request.spec, {
    provisioningClassName: 'atomic.example.com',
    parameters: { zone: 'a', ttl: '600' },
    podSets: [{ count: 3, podTemplateRef: { name } }],
  });
  assert.deepEqual(
    request.metadata.ownerReferences.map((o) => [o.kind, o.controller]),
    [['Workload', true]],
  );
  await t.eventually(async () => {
    const { metadata, template } = await t.get({ ...PodTemplate, metadata: { name } });
    assert.deepEqual(
      [template.spec.nodeSelector, template.spec.containers[0].resources.requests],
      [{ pool: 'elastic' }, { cpu: '2' }],
    );
    assert.deepEqual(
      metadata.ownerReferences.map((o) => o.kind),
      ['ProvisioningRequest'],
    );
  });
});

test(
  'a Job starts only once provisioned, on the capacity that was made for it',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await provisionedQueue(t, {
      podSetUpdates: {
        nodeSelector: [
          { key: 'booking', valueFromProvisioningClassDetail: 'BookingName' },
          { key: 'unknown', valueFromProvisioningClassDetail: 'NotReported' },
        ],
      },
    });
    const train = await t.create(job('train', 'main', { cpu: 1 }));
    const request = await requestOf(t, train);
    await answer(t, request, 'Accepted');
    await answer(t, request, 'Provisioned', { status: 'False', message: 'in 5 minutes' });
    await t.eventually(async () =>
      assert.equal((await checkReaches(t, train, 'Pending')).status.admissionChecks[0].message, 'in 5 minutes'),
    );
    assert.equal((await t.get(train)).spec.suspend, true);

    await t.create(node(t.name('new'), { booking: t.name('b') }, { cpu: 4 }));
    await answer(t, request, 'Provisioned', { details: { BookingName: t.name('b') } });
    const [{ metadata, spec }] = await t.running('job-name=train', 1);
    assert.deepEqual(spec.nodeSelector, { booking: t.name('b') });
    assert.equal(metadata.annotations['autoscaling.x-k8s.io/consume-provisioning-request'], request.metadata.name);
    assert.equal(metadata.annotations['autoscaling.x-k8s.io/provisioning-class-name'], 'atomic.example.com');

    await t.complete(train);
    await t.gone(request);
    await t.eventually(async () => assert.deepEqual(await t.list(PodTemplate), []));
  },
);

test('a failed request is tried again under the next number, until the limit deactivates the Workload', async ({
  t,
}) => {
  await provisionedQueue(t, { retryStrategy: { backoffLimitCount: 1, backoffBaseSeconds: 1 } });
  const train = await t.create(job('train', 'main', { cpu: 1 }));
  const first = await requestOf(t, train, 1);
  await answer(t, first, 'Failed');
  const second = await requestOf(t, train, 2);
  await t.gone(first);
  assert.equal((await checkReaches(t, train, 'Pending')).status.admissionChecks[0].retryCount, 1);
  await answer(t, second, 'Failed');
  await deactivated(t, train);
  await t.workloadReaches(train, 'QuotaReserved', 'False');
});

test('only PodSets that use a managed resource are provisioned', async ({ t }) => {
  await provisionedQueue(t, { managedResources: ['example.com/gpu'] }, { cpu: 10, 'example.com/gpu': 10 });
  await t.admitted(await t.create(job('plain', 'main', { cpu: 1 })));
  assert.deepEqual(await t.list(ProvisioningRequest), []);
  const mixed = await t.create(
    workload('mixed', 'main', [podSet('driver', 1, { cpu: 1 }), podSet('gpus', 4, { 'example.com/gpu': 1 })]),
  );
  const { metadata, spec } = await requestOf(t, mixed);
  assert.deepEqual(spec.podSets, [{ count: 4, podTemplateRef: { name: `ppt-${metadata.name}-gpus` } }]);
});

test('PodSets with the same scheduling needs merge into the first of them', async ({ t }) => {
  await provisionedQueue(t, { podSetMergePolicy: 'IdenticalWorkloadSchedulingRequirements' });
  const { metadata, spec } = await requestOf(
    t,
    await t.create(
      workload('three', 'main', [
        podSet('leader', 1, { cpu: 1 }, { template: { labels: { role: 'leader' } } }),
        podSet('big', 1, { cpu: 2 }),
        podSet('workers', 3, { cpu: 1 }),
      ]),
    ),
  );
  assert.deepEqual(
    spec.podSets.map((p) => [p.podTemplateRef.name, p.count]),
    [
      [`ppt-${metadata.name}-leader`, 4],
      [`ppt-${metadata.name}-big`, 1],
    ],
  );
});

test(
  'a running Job outlives its booking, but not the revocation of its capacity',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await provisionedQueue(t);
    const train = await t.create(job('train', 'main', { cpu: 1 }));
    const request = await requestOf(t, train);
    await answer(t, request, 'Provisioned');
    await t.running('job-name=train', 1);
    await answer(t, request, 'BookingExpired');
    await t.consistently(async () => assert.ok(!holds(await t.workloadOf(train), 'Evicted')));
    await answer(t, request, 'CapacityRevoked');
    await deactivated(t, train);
    await t.running('job-name=train', 0);
  },
);

test('a check is active only while its ProvisioningRequestConfig exists', async ({ t }) => {
  const check = await t.create(provisioningCheck(t));
  await t.reaches(check, 'Active', 'False', 'BadParametersRef');
  const settings = await t.create(
    kueue('ProvisioningRequestConfig', t.name('config'), { provisioningClassName: 'atomic.example.com' }),
  );
  await t.reaches(check, 'Active', 'True', 'Active');
  await t.delete(settings);
  await t.reaches(check, 'Active', 'False', 'BadParametersRef');
});

test(
  'placement waits for the new nodes, and goes by limits where there are no requests',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await site(t, {}, { queue: await checked(t) });
    const manifest = tasJob('train', 3, required(BLOCK));
    manifest.spec.template.spec.containers[0].resources = { limits: { cpu: 1 } };
    const train = await t.create(manifest);
    const [first] = (await t.workloadReaches(train, 'QuotaReserved')).status.admission.podSetAssignments;
    assert.deepEqual([first.delayedTopologyRequest, first.topologyAssignment], ['Pending', undefined]);
    await answer(t, await requestOf(t, train), 'Provisioned');
    assert.deepEqual((await t.list(PodTemplate))[0].template.spec.containers[0].resources.requests, { cpu: '1' });
    await t.workloadReaches(train, 'Admitted', 'False', 'PendingDelayedTopologyRequests');
    await addNodes(t, { 'b1/r1/a': 2, 'b1/r2/b': 1 });
    assert.equal(await landed(t, '', 3), 'a a b');
    assert.equal((await t.admitted(train)).status.admission.podSetAssignments[0].delayedTopologyRequest, 'Ready');
  },
);

test('an evicted Job loses its request, and waits for a new one of the same name', async ({ t }) => {
  const cq = await provisionedQueue(t);
  const train = await t.create(job('train', 'main', { cpu: 1 }));
  const first = await requestOf(t, train);
  await answer(t, first, 'Provisioned');
  await t.admitted(train);
  await t.patch(cq, { spec: { stopPolicy: 'HoldAndDrain' } });
  await t.gone(first);
  await t.patch(cq, { spec: { stopPolicy: 'None' } });
  const second = await requestOf(t, train);
  assert.ok(!holds(await checkReaches(t, train, 'Pending', /^Waiting for the autoscaler/), 'Admitted'));
  await t.eventually(async () =>
    assert.equal((await t.workloadOf(train)).status.admissionChecks[0].podSetUpdates, undefined),
  );
  await t.eventually(async () =>
    assert.equal((await t.list(PodTemplate))[0]?.metadata.ownerReferences[0].uid, second.metadata.uid),
  );
  await answer(t, second, 'Provisioned');
  await t.admitted(train);
});

test('a template that the API server refuses is reported on the Workload', async ({ t }) => {
  await provisionedQueue(t);
  const broken = await t.create(
    workload('broken', 'main', [podSet('main', 1, { cpu: 1 }, { template: { dnsPolicy: 'Odd' } })]),
  );
  await checkReaches(t, broken, 'Pending', /^Cannot create PodTemplate .*dnsPolicy/);
  await eventOn(t, broken, 'FailedCreate');
  assert.deepEqual(await t.list(ProvisioningRequest), []);
});

test(
  'a request whose name was cut is made once, and adopted after a restart',
  { tags: ['own-manager'], concurrent: false },
  async ({ t }) => {
    await provisionedQueue(t);
    const long = await t.create(workload('w'.repeat(250), 'main', [podSet('main', 1, { cpu: 1 })]));
    await checkReaches(t, long, 'Pending', /^Waiting for the autoscaler/);
    const [request] = await t.list(ProvisioningRequest);
    assert.equal(request.metadata.name.length, 253);
    await t.manager.stop('SIGKILL');
    await answer(t, request, 'Provisioned');
    await t.manager.start();
    await t.admitted(long);
    assert.deepEqual(
      (await t.list(ProvisioningRequest)).map(({ metadata }) => metadata.uid),
      [request.metadata.uid],
    );
  },
);

test(
  'checks are left alone while the CRD is missing, and taken up once it is installed',
  { tags: ['own-manager'], concurrent: false },
  async ({ t }) => {
    const definition = definitionOf('provisioningrequests');
    await t.manager.stop();
    await t.delete(definition);
    await t.gone(definition);
    await t.manager.start();
    await checked(t);
    await t.consistently(async () => assert.equal((await t.get(provisioningCheck(t))).status, undefined));
    await t.create(definition);
    await t.eventually(async () => assert.ok(holds(await t.get(provisioningCheck(t)), 'Active')), 40);
  },
);
