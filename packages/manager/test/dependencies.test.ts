import { batchJob } from '@sluice/adapter-batch-job';
import { pod } from '@sluice/adapter-pod';
import { DependencyKeys, findCondition, isTrue, Keys } from '@sluice/api';
import { Stage, manifest, template } from '@sluice/testing';
import { expect, test } from 'vitest';

import { flavor, queue, workload } from '../../core/test/manifests.ts';
import { simulatedManager } from './simulated-manager.ts';

const { after, afterAny, record } = DependencyKeys;
const podSpec = { restartPolicy: 'Never', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] };

const job = (name, annotations?) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels: { [Keys.queueName]: 'main' }, annotations },
  spec: { suspend: true, parallelism: 1, completions: 1, template: { spec: podSpec } },
});

const ending = (type) => ({
  status: { conditions: [{ type, status: 'True', lastTransitionTime: '2026-01-01T00:00:00Z' }] },
});

async function start(options = {}, settings = {}, spec = { queueingStrategy: 'StrictFIFO' }) {
  const manager = await simulatedManager(settings, undefined, { hasOperator: false, ...options });
  await manager.create(flavor('f'), queue('main', { f: { cpu: 4 } }, spec));
  const workloadOf = (name) =>
    manager.store.list('workloads').find(({ metadata }) => (metadata.ownerReferences?.[0] ?? metadata).name === name);
  const reasonOf = (name) => findCondition(workloadOf(name), 'QuotaReserved')?.reason;
  return { ...manager, workloadOf, reasonOf, reasons: (...names) => names.map(reasonOf) };
}

const [WAITS, RUNS] = ['WaitingForDependency', 'QuotaReserved'];

test.each([
  { how: 'succeeds', end: (m) => m.patchStatus(job('a'), ending('Complete')), want: [RUNS, RUNS] },
  { how: 'fails', end: (m) => m.patchStatus(job('a'), ending('Failed')), want: ['DependencyFailed', RUNS] },
  { how: 'is deleted', end: (m) => m.delete(job('a')), want: ['DependencyUnknown', RUNS] },
  { how: 'runs out of time', end: (m) => m.wait(100), want: ['DependencyFailed', RUNS] },
  { how: 'is stopped', end: (m) => m.patch(m.workloadOf('a'), { spec: { active: false } }), want: [WAITS, WAITS] },
  {
    how: 'succeeds and goes at once',
    end(m) {
      void m.patchStatus(job('a'), ending('Complete'));
      return m.delete(job('a'));
    },
    want: [RUNS, RUNS],
  },
])('after and after-any, when the dependency comes later and $how', async ({ end, want }) => {
  const manager = await start();
  await manager.create(job('b', { [after]: 'job/a' }), job('c', { [afterAny]: 'Job.batch/a' }));
  expect(findCondition(manager.workloadOf('b'), 'QuotaReserved').message).toContain('There is no job/a yet');
  const limited = job('a');
  limited.metadata.labels[Keys.maxExecTimeSeconds] = '60';
  await manager.create(limited);
  expect(manager.reasons('a', 'b', 'c')).toEqual([RUNS, WAITS, WAITS]);
  expect(manager.values('sluice_workloads_waiting_for_dependencies', { reason: WAITS })).toEqual([2]);
  await end(manager);
  await manager.wait(15);
  expect(manager.reasons('b', 'c')).toEqual(want);
});

test('what is met outlives the dependency, the Workload and a replace of the job', async () => {
  const manager = await start();
  await manager.create(job('a'), job('z'), job('b', { [after]: 'job/a,job/z' }));
  await manager.patchStatus(job('a'), ending('Complete'));
  await manager.delete(job('a'));
  await manager.patch(job('b'), { metadata: { annotations: { [record]: null } } });
  await manager.delete(manager.workloadOf('b'));
  await manager.create(job('a'));
  await manager.patchStatus(job('z'), ending('Complete'));
  expect(manager.reasonOf('b')).toBe(RUNS);

  await manager.create(job('copy', manager.get(job('b')).metadata.annotations));
  expect(manager.reasonOf('copy')).toBe(WAITS);
});

test('a failure is final, until the dependency is taken out', async () => {
  const manager = await start();
  await manager.create(job('a'), job('b', { [after]: 'job/a' }));
  await manager.patchStatus(job('a'), ending('Failed'));
  await manager.delete(job('a'));
  await manager.create(job('a'));
  await manager.patchStatus(job('a'), ending('Complete'));
  expect(manager.reasonOf('b')).toBe('DependencyFailed');
  await manager.patch(job('b'), { metadata: { annotations: { [after]: null } } });
  expect(manager.reasonOf('b')).toBe(RUNS);
});

test('a finished Workload keeps its finalizer, and not its quota, until its dependents know', async () => {
  let isSlow = false;
  const delayOf = ({ method, path }) => (isSlow && method === 'PATCH' && path.endsWith('/jobs/b') ? 10_000 : 0);
  const manager = await start({ delayOf });
  await manager.create(job('a'), job('b', { [after]: 'job/a' }));
  isSlow = true;
  await manager.patchStatus(job('a'), ending('Complete'));
  await manager.wait(3);
  expect(isTrue(manager.workloadOf('a'), 'Finished')).toBe(true);
  expect(manager.workloadOf('a').metadata.finalizers).toEqual([Keys.resourceInUse]);
  await manager.wait(30);
  expect(manager.workloadOf('a').metadata.finalizers ?? []).toEqual([]);
});

test('a cycle is reported on its jobs only, and no longer once it is broken', async () => {
  const manager = await start();
  const waits = (name, other) => job(name, { [after]: `job/${other}` });
  await manager.create(waits('a', 'b'), waits('b', 'c'), waits('c', 'a'), waits('d', 'a'));
  expect(manager.reasons('a', 'b', 'c', 'd')).toEqual([...Array(3).fill('DependencyCycle'), WAITS]);
  await manager.patch(job('c'), { metadata: { annotations: { [after]: null } } });
  expect(manager.reasons('a', 'b', 'c', 'd')).toEqual([WAITS, WAITS, RUNS, WAITS]);
});

test('bare Workloads wait and are waited for', async () => {
  const manager = await start();
  const bare = (name, annotations?) => workload(name, 'main', { cpu: '1' }, { metadata: { annotations } });
  await manager.create(bare('a'), bare('b', { [after]: 'workload/a' }));
  expect(manager.reasonOf('b')).toBe(WAITS);
  const finished = { ...ending('Finished').status.conditions[0], reason: 'Succeeded', message: '' };
  await manager.patchStatus(bare('a'), { status: { conditions: [finished] } });
  expect(manager.reasonOf('b')).toBe(RUNS);
});

test('under concurrent admission a job waits before it has variants, and those do not wait again', async () => {
  const concurrentAdmissionPolicy = { migration: { mode: 'TryPreferredFlavors' } };
  const manager = await start({}, { featureGates: { ConcurrentAdmission: true } }, { concurrentAdmissionPolicy });
  await manager.create(job('a'), job('b', { [after]: 'job/a' }));
  expect(manager.reasons('a', 'b')).toEqual([RUNS, WAITS]);
  await manager.patchStatus(job('a'), ending('Complete'));
  await manager.wait(5);
  expect(manager.reasonOf('b')).toBe(RUNS);
});

const many = Array.from({ length: 101 }, (_, index) => `job/j${index}`);

test.each([
  [{ [after]: ' job/a, pod/b\nworkload/c,' }, undefined],
  [{ [after]: many.slice(1).join() }, undefined],
  [{ [after]: 'prepare' }, /after\].*"prepare" must have the form KIND\/NAME/],
  [{ [afterAny]: 'other/job/a' }, /after-any\].*must have the form/],
  [{ [after]: 'jobs/a' }, /Did you mean job\/a/],
  [{ [after]: 'job/self' }, /is the job itself/],
  [{ [after]: many.join() }, /at most 100/],
  [{ [after]: 'job/a', [Keys.prebuiltWorkloadName]: 'w' }, /belongs on the prebuilt Workload/],
])('the webhook on %j', (annotations, refusal) => {
  const created = manifest(batchJob.kind, { spec: { template: template() } }, { name: 'self', annotations });
  const { refusals } = new Stage([batchJob, pod]).review(created);
  const text = refusals.map(({ path, message }) => `${path}: ${message}`).join();
  expect(text).toMatch(refusal ?? /^$/);
});
