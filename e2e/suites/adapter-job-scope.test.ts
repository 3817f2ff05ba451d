// Which objects are managed when no queue label is needed.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { ownedBy } from '../lib/jobs/builders.ts';
import { labelled, settles } from '../lib/jobs/steps.ts';
import { QUEUE, Workload, job, localQueue, podSet, workload } from '../lib/objects.ts';

const config = {
  manageJobsWithoutQueueName: true,
  managedJobsNamespaceSelector: {
    matchExpressions: [
      { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['kube-system', 'kueue-system'] },
      { key: 'unmanaged', operator: 'DoesNotExist' },
    ],
  },
  integrations: { frameworks: ['batch/job'], externalFrameworks: ['Pipeline.v1.example.com'] },
};

const pipelines = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'pipelines.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Pipeline', plural: 'pipelines' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};

const test = suite({ config });

test(
  'with manageJobsWithoutQueueName, a Job with no queue waits until it is given one',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    const created = await t.create(job('plain', undefined, { cpu: 1 }));
    assert.equal(created.spec.suspend, true);
    await t.staysPending(created);
    await t.patch(created, labelled({ [QUEUE]: 'main' }));
    await t.running('job-name=plain', 1);
  },
);

test(
  'a namespace outside managedJobsNamespaceSelector gets no default queue and no Workloads',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    const namespace = t.name('outside');
    const inside = (object) => ({ ...object, metadata: { ...object.metadata, namespace } });
    await t.queue({ cpu: 1 });
    await t.create({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: namespace, labels: { unmanaged: 'true' } },
    });
    await t.reaches(await t.create(inside(localQueue('default', t.name('cq')))), 'Active');
    const plain = await t.create(inside(job('plain', undefined, { cpu: 4 })));
    assert.deepEqual([plain.spec.suspend, plain.metadata.labels[QUEUE]], [false, undefined]);
    await t.create(inside(job('labelled', 'default', { cpu: 1 })));
    await settles(t, plain, (stored) => stored.status.ready, 1);
    await t.consistently(async () => assert.deepEqual(await t.api.list(Workload, namespace), []), 1.5);
  },
);

test(
  "a Job under an external framework's object is not counted again",
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    // The installed roles cannot know an external framework, so its owner grants this.
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'pipelines' } };
    await t.create(
      {
        ...rbac,
        kind: 'ClusterRole',
        rules: [{ apiGroups: ['example.com'], resources: ['pipelines'], verbs: ['get'] }],
      },
      {
        ...rbac,
        kind: 'ClusterRoleBinding',
        roleRef: { kind: 'ClusterRole', name: 'pipelines' },
        subjects: [{ kind: 'Group', name: 'system:serviceaccounts' }],
      },
    );
    await t.reaches(await t.create(pipelines), 'Established');
    const parent = await t.eventually(() =>
      t.create({ apiVersion: 'example.com/v1', kind: 'Pipeline', metadata: { name: 'etl' } }),
    );
    await t.admitted(await t.create(ownedBy(parent, workload('etl', 'main', [podSet('main', 1, { cpu: 1 })]))));
    const child = await t.eventually(() => t.create(ownedBy(parent, job('step', 'main', { cpu: 1 }))));
    assert.equal(child.spec.suspend, false);
    await t.running('job-name=step', 1);
    await t.consistently(async () => assert.equal((await t.list(Workload)).length, 1), 1.5);
  },
);

test('a Job under an owner of an unknown kind is queued itself', async ({ t }) => {
  await t.queue({ cpu: 1 });
  const owner = await t.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'cron', labels: { [QUEUE]: 'main' } },
  });
  const child = await t.create(ownedBy(owner, job('tick', 'main', { cpu: 1 })));
  assert.equal(child.spec.suspend, true);
  await t.admitted(child);
});
