// The life of one Helm release. Later tests go on from earlier ones.
/** @module-tag own-manager */
import { parseDocuments } from '@sluice/api';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { run, runSuites, sluice, succeed } from '../harness/cli.ts';
import { CHART, SECRET, startRelease } from '../harness/release.ts';
import { createScenario } from '../harness/scenario.ts';
import { Pod, Workload, job, localQueue, podSet, workload } from '../lib/objects.ts';
import { eventOn, setQuota } from '../lib/scheduling.ts';

const enabling = (...names) => `--set=managerConfig.settings.integrations.frameworks={${names.join(',')}}`;
const MUTATING = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration' };

let release, manager, t, cq;
const preflight = (...flags) => run([...sluice, 'preflight', `--kubeconfig=${release.kubeconfig}`, ...flags]);
const webhookNames = async () =>
  (await t.api.list(MUTATING)).flatMap(({ webhooks = [] }) => webhooks.map((w) => w.name));

beforeAll(async () => {
  release = await startRelease();
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await release.api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kueue-system', labels } });
  await release.helm('install', 'kueue', CHART, enabling('batch/job', 'pod'), '--set=enableVisibilityAPF=true');
  manager = await release.rollOut(sluice);
  release.sandbox.startControllers();
  t = await createScenario(release, 'team');
  cq = await t.queue({ cpu: 2 });
}, 300_000);
afterAll(() => release?.[Symbol.asyncDispose]());

describe('the chart', { concurrent: false }, () => {
  test('its Pod is allowed under the restricted security level', async () => {
    await t.eventually(async () => expect(await t.api.list(Pod, 'kueue-system')).toHaveLength(1), 60);
  });

  test('the suites run against it as against any existing cluster', async () => {
    const filter = '--tags-filter=!simulated-nodes && !own-manager';
    const printed = await runSuites(['first-job', filter], { SLUICE_E2E_KUBECONFIG: release.kubeconfig });
    expect(printed).toMatch(/Tests +\d+ passed/);
  });

  test('sluice integrations reads what is enabled from the cluster', async () => {
    const printed = await succeed([...sluice, 'integrations', `--kubeconfig=${release.kubeconfig}`]);
    expect(printed).toMatch(/^pod +Pod +@sluice\/adapter-pod +\S+ +yes +built in$/m);
    expect(printed).toMatch(/^ray.io\/rayjob +RayJob +@sluice\/adapter-rayjob +\S+ +no +missing$/m);
  });

  test('the manager changes no field that it renders', async () => {
    const queue = await t.create(localQueue('default', 'none'));
    await t.eventually(async () => expect(await webhookNames()).toContain('mjob-default-queue.kb.io'));
    for (const object of parseDocuments(await release.helm('get', 'manifest', 'kueue'), 'manifest')) {
      expect(await t.api.get(object)).toMatchObject(object);
    }
    await t.delete(queue);
  });

  test('an upgrade drops the webhooks of an integration, and keeps the certificate and a running Job', async () => {
    await t.create(job('train', 'main', { cpu: 1 }));
    const [pod] = await t.running('job-name=train', 1);
    const { data } = await t.api.get(SECRET);
    await release.helm('upgrade', 'kueue', CHART, enabling('batch/job'));
    manager = await release.rollOut(sluice);
    expect(await webhookNames()).not.toContain('mpod.kb.io');
    expect((await t.api.get(SECRET)).data).toEqual(data);
    await t.staysPending(await t.create(job('next', 'main', { cpu: 2 })));
    expect((await t.get(pod)).metadata.uid).toBe(pod.metadata.uid);
  });

  test('preflight finds nothing to disturb, and with too few rights names them', async () => {
    expect(await preflight()).toMatchObject({ status: 0, stdout: 'A takeover would disturb nothing.\n' });
    const { status, stderr } = await preflight('--as=nobody', `--config=${manager.configFile}`);
    expect(status).toBe(2);
    expect(stderr).toMatch(/cannot list resource "workloads".*cannot list resource "jobs"/s);
    const refused = await preflight('--feature-gates=SchedulerLibraryIntegration=true');
    expect(refused).toMatchObject({ status: 1, stdout: expect.stringMatching(/refuse .*SchedulerLibraryIntegration/) });
  });

  test('at a start, a job that nobody edited keeps running though it does not match, and an edited one stops', async () => {
    await t.delete(job('next', 'main', {}));
    const edited = await t.create(job('edited', 'main', { cpu: 1 }));
    await t.running('job-name=edited', 1);
    await t.staysPending(await t.create(workload('waiting', 'main', [podSet('main', 1, { cpu: 1 })])));
    await manager.stop('SIGTERM');
    const train = await t.get(job('train', 'main', {}));
    const admitted = await t.workloadOf(train);

    // With the webhooks gone, one Job is edited, and the other is made to look as if another manager had read it differently.
    const hooks = { ...MUTATING, kind: 'ValidatingWebhookConfiguration' };
    await t.api.delete({ ...hooks, metadata: { name: 'kueue-validating-webhook-configuration' } });
    await t.api.delete({ ...MUTATING, metadata: { name: 'kueue-mutating-webhook-configuration' } });
    const podSets = structuredClone(admitted.spec.podSets);
    podSets[0].template.spec.containers[0].image = 'example.invalid/other:1';
    await t.eventually(() => t.patch(admitted, { spec: { podSets } }));
    await t.eventually(() => t.patch(edited, { spec: { parallelism: 0 } }));
    await setQuota(t, cq, { nominalQuota: 3 });

    const before = await t.list(Workload);
    const { status, stdout } = await preflight('--output=json');
    expect(status).toBe(1);
    expect(
      JSON.parse(stdout)
        .findings.map(({ action, kind, key }) => `${action} ${kind} ${key}`)
        .sort(),
    ).toEqual(['admit Workload team/waiting', 'keep Job team/train', 'stop Job team/edited']);
    expect(await t.list(Workload)).toEqual(before);

    await manager.start();
    await eventOn(t, edited, 'Stopped');
    await eventOn(t, train, 'AdoptedWithMismatch');
    expect(await t.metrics(manager)).toContainEqual({ name: 'sluice_adopted_mismatched_jobs', labels: {}, value: 1 });
    expect((await t.get(train)).metadata.generation).toBe(train.metadata.generation);
    expect((await t.get(admitted)).status.admission).toEqual(admitted.status.admission);
  });

  test('an uninstall leaves the queues, and no webhook', async () => {
    await manager.stop('SIGTERM');
    await release.helm('uninstall', 'kueue');
    expect(await t.api.list(MUTATING)).toEqual([]);
    expect(await t.get(cq)).toBeDefined();
  });
});
