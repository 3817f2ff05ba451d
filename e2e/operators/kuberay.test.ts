import assert from 'node:assert/strict';

import { kinds } from '@sluice/api';
import { withAnnotations } from '@sluice/core';

import { key, rayCluster, rayJob, rayService } from '../lib/jobs/builders.ts';
import { setActive } from '../lib/jobs/steps.ts';
import { Pod } from '../lib/objects.ts';
import { watching } from '../lib/pods.ts';
import { BLOCK, grouped, required } from '../lib/topology/cluster.ts';
import { succeededRayJobs } from './harness/ray-dashboard.ts';
import { operatorSuite } from './harness/suite.ts';
import { SMALL, UNREADY, run, runnable, soon, succeed, withinQuota } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { isChargedFor, lifeCycle, reaches } from './lib/scenarios.ts';
import { onePodForEachNode, twoFlavors } from './lib/cluster.ts';

const test = operatorSuite(['kuberay'], {
  frameworks: ['ray.io/raycluster', 'ray.io/rayjob', 'ray.io/rayservice'],
  crds: ['rayclusters', 'rayjobs', 'rayservices'],
});

/** A RayJob and a RayService need Ray's dashboard, which the sandbox stands in for. */
const tags = ['simulated-nodes'];
const KEEP_COMMAND = { annotations: { 'ray.io/overwrite-container-cmd': 'true' } };

const roles = (requests, template, workers = 2) => ({
  head: [1, requests, template],
  workers: [workers, requests, template],
});
const queueCluster = (t, parts) => t.create(runnable(rayCluster('ray', 'main', parts, KEEP_COMMAND)));
const queueJob = (t, parts, spec?) =>
  t.create(runnable(rayJob('ray', 'main', parts, { entrypoint: 'python work.py', ...spec })));
const queueService = (t, parts) =>
  t.create(runnable(rayService('ray', 'main', parts, { serveConfigV2: 'applications: [{ name: app }]' })));
const replace = async (t, object, path, value) =>
  t.api.request('PATCH', await t.api.pathOf(object), [{ op: 'replace', path, value }], 'application/json-patch+json');

/** A RayService is ready once its Service has an endpoint, and the sandbox makes none. */
async function serve(t) {
  const [{ metadata }] = await run(t, 1, { selector: 'ray.io/node-type=head' });
  await t.api.apply({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { namespace: t.namespace, name: 'serve', labels: { 'kubernetes.io/service-name': 'ray-serve-svc' } },
    addressType: 'FQDN',
    endpoints: [
      {
        addresses: ['head.example.invalid'],
        conditions: { ready: true },
        targetRef: { kind: 'Pod', name: metadata.name, uid: metadata.uid },
      },
    ],
  });
}

lifeCycle(test, {
  name: 'a RayCluster',
  operator: 'kuberay',
  pods: 3,
  create: (t, requests, template) => queueCluster(t, roles(requests, template)),
});

lifeCycle(test, {
  name: 'a RayJob',
  operator: 'kuberay',
  tags,
  pods: 4,
  create: (t, requests, template) => queueJob(t, roles(requests, template)),
  async finish(t, job, pods) {
    succeededRayJobs.add((await t.get(job)).status.jobId);
    await succeed(
      t,
      pods.filter(({ metadata }) => metadata.labels['job-name']),
    );
  },
});

lifeCycle(test, {
  name: 'a RayService',
  operator: 'kuberay',
  tags,
  pods: 3,
  create: (t, requests, template) => queueService(t, roles(requests, template)),
  serve,
});

const rank = byLabels('ray.io/worker-group-replica-index', 'ray.io/replica-host-index');

test.for([
  ['with one host for each worker', required(BLOCK), 3],
  ['with several hosts for each worker', required(BLOCK), [1, 3]],
  ['that is grouped', grouped(BLOCK), 3, ['0']],
])('the Pods of a RayCluster %s land by rank', ([, annotations, workers, offsets], { t }) =>
  landsByRank(t, (slot) => queueCluster(t, roles(slot, { annotations }, workers)), rank, { offsets }),
);

test("a RayJob's Pods land by rank", { tags }, ({ t }) =>
  landsByRank(
    t,
    (slot) => queueJob(t, roles(slot, { annotations: required(BLOCK) }, 3), { submissionMode: 'HTTPMode' }),
    rank,
  ),
);

test("a RayService's Pods land by rank", { tags }, ({ t }) =>
  landsByRank(
    t,
    async (slot) => {
      const service = await queueService(t, roles(slot, { annotations: required(BLOCK) }, 3));
      await serve(t);
      return service;
    },
    rank,
  ),
);

test('a suspended worker group is not charged until it resumes', async ({ t }) => {
  await twoFlavors(t, 4);
  await withinQuota(t, 4, async () => {
    const manifest = runnable(rayCluster('ray', 'main', { ...roles(SMALL, {}, 1), spare: [2, SMALL] }, KEEP_COMMAND));
    manifest.spec.workerGroupSpecs[1].suspend = true;
    const cluster = await t.create(manifest);
    await isChargedFor(t, cluster, await run(t, 2));

    await replace(t, cluster, '/spec/workerGroupSpecs/1/suspend', false);
    await isChargedFor(t, cluster, await run(t, 4));
  });
});

test('a RayJob in InteractiveMode, which KubeRay would not suspend, is refused', ({ t }) =>
  t.refused(
    queueJob(t, roles(SMALL), { submissionMode: 'InteractiveMode', entrypoint: undefined }),
    /spec\.submissionMode/,
  ));

test('a RayJob in SidecarMode is charged for the submitter beside its head', { tags }, async ({ t }) => {
  await twoFlavors(t, 3);
  await isChargedFor(t, await queueJob(t, roles(SMALL), { submissionMode: 'SidecarMode' }), await run(t, 3));
});

test('a RayService whose template is edited runs the new one within its quota', { tags }, async ({ t }) => {
  await twoFlavors(t, 3);
  await withinQuota(t, 3, async () => {
    const service = await queueService(t, roles(SMALL));
    await run(t, 3);
    const path = '/spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/resources/requests/cpu';
    await replace(t, service, path, '0.2');
    await soon(t, async () => {
      const workers = await run(t, 2, { selector: 'ray.io/node-type=worker' });
      assert.deepEqual(
        workers.map(({ spec }) => spec.containers[0].resources.requests.cpu),
        ['200m', '200m'],
      );
    });
    await isChargedFor(t, service, await run(t, 3));
  });
});

test('a RayCluster that is stopped while KubeRay makes its Pods runs at its next start', async ({ t }) => {
  const cq = await twoFlavors(t, 9, { stopPolicy: 'Hold' });
  const cluster = await queueCluster(t, roles(SMALL, {}, 8));
  const workload = await reaches(t, cluster, 'QuotaReserved', 'False');
  const firstPod = Promise.withResolvers();
  await watching(t, Pod, firstPod.resolve, async () => {
    await t.patch(cq, { spec: { stopPolicy: 'None' } });
    await firstPod.promise;
    await setActive(t, workload, false);
  });
  await setActive(t, await reaches(t, cluster, 'QuotaReserved', 'False'), true);
  await run(t, 9);
});

const remove = (t, job) => t.api.delete(job, { propagationPolicy: 'Background' });
const jobIdOf = (t, job) => soon(t, async () => (await t.get(job)).status.jobId ?? assert.fail('it has no ID'));
const finish = async (t, job) => succeededRayJobs.add(await jobIdOf(t, job));
const evict = async (t, job) => setActive(t, await t.workloadOf(job), false);
const httpJob = (...args) => rayJob(...args, { entrypoint: 'python work.py', submissionMode: 'HTTPMode' });
const onTopology = { annotations: required(BLOCK) };
const elastic =
  (build) =>
  (...args) =>
    withAnnotations(build(...args), { [key('elastic-job')]: 'true' });

test.for([
  ['a RayCluster is deleted before it is ready', rayCluster, UNREADY, remove],
  ['a RayService is deleted before it is ready', rayService, UNREADY, remove],
  ['a RayJob is deleted', httpJob, {}, remove],
  ['a RayJob finishes', httpJob, {}, finish],
  ['a RayJob is evicted', httpJob, {}, evict],
  ['a RayCluster on a topology is deleted', rayCluster, onTopology, remove],
  ['a RayJob on a topology is evicted', httpJob, onTopology, evict],
  ['an elastic RayService is deleted', elastic(rayService), {}, remove],
  ['an elastic RayJob finishes', elastic(httpJob), {}, finish],
])('Redis is cleaned up, on quota, after %s', { tags }, async ([, build, template, end], { t }) => {
  await (template === onTopology ? onePodForEachNode(t) : twoFlavors(t, 9));
  const manifest = runnable(build('ray', 'main', roles(SMALL, template)));
  const cluster = manifest.spec.rayClusterSpec ?? manifest.spec.rayClusterConfig ?? manifest.spec;
  cluster.gcsFaultToleranceOptions = { redisAddress: 'redis:6379' };
  const job = await t.create(manifest);
  await run(t, 3);
  const { clusterQueue } = (await t.workloadOf(job)).status.admission;
  await end(t, job);

  const cleanup = { selector: 'ray.io/node-type=redis-cleanup' };
  async function cpus() {
    const { status } = await t.api.get({ ...kinds.ClusterQueue, metadata: { name: clusterQueue } });
    return status.flavorsUsage[0].resources.find(({ name }) => name === 'cpu').total;
  }
  await run(t, 1, cleanup);
  await soon(t, async () => assert.notEqual(await cpus(), '0'));
  await t.consistently(() => run(t, 1, cleanup), 2);
  await succeed(t, await run(t, 1, cleanup));
  await soon(t, async () => assert.deepEqual(await t.list({ apiVersion: 'ray.io/v1', kind: 'RayCluster' }), []));
  await soon(t, async () => assert.equal(await cpus(), '0'));
});
