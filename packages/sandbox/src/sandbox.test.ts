import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { kinds } from '@sluice/api';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';

import { nodeManifest, PodAnnotations, setPodState, standInDefinition, startSandbox } from './index.ts';

const jobType = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };
const fleetType = { apiVersion: 'example.com/v1', kind: 'Fleet', plural: 'fleets', namespaced: true };
const patiently = { timeout: 40_000 };

let sandbox;
beforeAll(async () => {
  const definitions = [standInDefinition(fleetType, { 'spec.groups[].size': 1, 'spec.roles.*.paused': false })];
  sandbox = await startSandbox({ nodes: [{ name: 'only', resources: { cpu: 4 } }], definitions, evictions: true });
});
afterAll(() => sandbox.stop());

const ref = (name) => ({ namespace: 'default', name });
const podSpec = (command?) => ({ restartPolicy: 'Never', containers: [{ name: 'main', image: 'none', command }] });
const statusOf = (type, name) => async () => (await sandbox.client.get(type, ref(name)))?.status;

test('Jobs run on simulated nodes until they succeed or fail', async () => {
  const submit = (name, annotations?) =>
    sandbox.client.create(jobType, {
      metadata: ref(name),
      spec: { backoffLimit: 0, template: { metadata: { annotations }, spec: podSpec(['sleep', '1']) } },
    });
  await submit('good');
  await submit('bad', { [PodAnnotations.fail]: 'true' });
  await expect.poll(statusOf(jobType, 'good'), patiently).toMatchObject({ succeeded: 1 });
  await expect.poll(statusOf(jobType, 'bad'), patiently).toMatchObject({ failed: 1 });
});

test('a node that turns unready is tainted, and a NoExecute taint evicts its Pods', async () => {
  const { client } = sandbox;
  const node = await client.create(kinds.Node, nodeManifest({ name: 'failing', resources: { cpu: 1 } }));
  await client.create(kinds.Pod, { metadata: ref('evicted'), spec: { ...podSpec(), nodeName: 'failing' } });
  await expect.poll(statusOf(kinds.Pod, 'evicted'), patiently).toMatchObject({ phase: 'Running' });

  await client.patch(kinds.Node, node.metadata, { spec: { taints: [{ key: 'repair', effect: 'NoExecute' }] } });
  await expect.poll(statusOf(kinds.Pod, 'evicted'), patiently).toBeUndefined();

  const status = { conditions: [{ type: 'Ready', status: 'False' }] };
  await client.patch(kinds.Node, node.metadata, { status }, { subresource: 'status' });
  const taintsOf = async (name) => (await client.get(kinds.Node, { name })).spec.taints?.map(({ key }) => key);
  await expect.poll(() => taintsOf('failing'), patiently).toContain('node.kubernetes.io/not-ready');
  expect(await taintsOf('only')).toBeUndefined();
});

test('without the simulated kubelet, a Pod is bound and then waits for the caller', async () => {
  const own = await startSandbox({ nodes: [{ name: 'only', resources: { cpu: 4 } }], kubelet: false });
  onTestFinished(() => own.stop());
  const read = () => own.client.get(kinds.Pod, ref('mine'));
  await own.client.create(kinds.Pod, { metadata: ref('mine'), spec: podSpec() });
  await expect.poll(read, patiently).toMatchObject({ spec: { nodeName: 'only' } });
  await sleep(500);
  expect((await read()).status.phase).toBe('Pending');
  await setPodState(own.client, await read(), { phase: 'Running' });
  expect((await read()).status.phase).toBe('Running');
}, 120_000);

test('a stand-in kind keeps any field, and applies its defaults', async () => {
  const spec = { groups: [{ name: 'a' }], roles: { lead: {} }, other: 1 };
  const stored = await sandbox.client.create(fleetType, { metadata: ref('fleet'), spec });
  expect(stored.spec).toEqual({ groups: [{ name: 'a', size: 1 }], roles: { lead: { paused: false } }, other: 1 });
});

test('a Pod runs through a restart of the API server, and goes once it is deleted', async () => {
  await sandbox.client.create(kinds.Pod, { metadata: ref('steady'), spec: podSpec() });
  await expect.poll(statusOf(kinds.Pod, 'steady'), patiently).toMatchObject({ phase: 'Running' });
  await sandbox.restart('kube-apiserver', { 'runtime-config': 'autoscaling/v2=false' });
  await expect(sandbox.client.request({ method: 'GET', path: '/apis/autoscaling/v2' })).rejects.toMatchObject({
    status: 404,
  });
  expect(await sandbox.client.delete(kinds.Pod, ref('steady'))).toBe(true);
  await expect.poll(statusOf(kinds.Pod, 'steady'), patiently).toBeUndefined();
}, 120_000);

test('stopping ends every process and removes every file', async () => {
  const pids = [...sandbox.components.values()].map(({ pid }) => pid);
  await sandbox.stop();
  expect(pids).toHaveLength(4);
  for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(existsSync(sandbox.directory)).toBe(false);
});
