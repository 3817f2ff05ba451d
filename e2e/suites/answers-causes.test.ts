// What `explain`, `list` and `doctor` say of jobs with real Pods on nodes.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { suite } from '../harness/suite.ts';
import { attempt, output } from '../lib/command-line.ts';
import { job, workload, podSet } from '../lib/objects.ts';
import { landed, nodeRef, RACK, required, site } from '../lib/topology/cluster.ts';
import { tasJob } from '../lib/topology/jobs.ts';

const test = suite();
const limited = (seconds) => ({ labels: { 'kueue.x-k8s.io/max-exec-time-seconds': String(seconds) } });

function saying(t, expect) {
  return (command, pattern) =>
    t.eventually(async () => expect((await attempt(t, command)).stdout).toMatch(pattern), 60);
}

test('racks that are full, cordoned or too small', async ({ t, expect }) => {
  const says = saying(t, expect);
  await site(t, { 'b1/r1/a': 1, 'b1/r1/b': 1, 'b1/r2/c': 1 });
  await t.create(tasJob('runs', 2, required(RACK), limited(3600)));
  await landed(t, 'job-name=runs', 2);
  await t.staysPending(await t.create(tasJob('next', 2, required(RACK))));
  await says('explain job/next', /Expected start: by .*, when job\/runs reaches its time limit/);
  await says('explain job/runs', /It has (59|60)m left/);

  await t.staysPending(await t.create(tasJob('wide', 3, required(RACK))));
  await says('explain job/wide', /can never fit/);
  await says('doctor', /job-wide.* cannot start: .*room for 2 of 3 Pods/);

  await t.patch(nodeRef(t, 'a'), { spec: { unschedulable: true } });
  await says('explain job/next', /It does not fit while 1 node of flavor \S+ is cordoned/);
});

test('a job whose Pods kube-scheduler refuses', async ({ t, expect }) => {
  const says = saying(t, expect);
  await t.queue({ cpu: 1 });
  await t.admitted(await t.create(job('lost', 'main', { cpu: 1 }, { template: { nodeSelector: { pool: 'none' } } })));
  await says('explain job/lost', /was admitted .*1 Pod +kube-scheduler says: .*nodes/s);
  await says('doctor', /job-lost.*kube-scheduler says: .*nodes/);
});

test('a job that has reached its time limit runs again as explain says', async ({ t, expect }) => {
  const says = saying(t, expect);
  await t.queue({ cpu: 1 });
  const slow = await t.create(job('slow', 'main', { cpu: 1 }, limited(1)));
  await says('list workload', /job-slow.* TIMEDOUT /);
  await t.workloadReaches(slow, 'QuotaReserved', 'False');
  const [, command] = /timed out .*To run it again: sluice (resume workload \S+) -n/s.exec(
    await output(t, 'explain job/slow'),
  );
  await t.patch(slow, { metadata: limited(3600) });
  await t.eventually(async () => expect((await t.workloadOf(slow)).spec.maximumExecutionTimeSeconds).toBe(3600));
  await output(t, command);
  await says('explain job/slow', /It has (59|60)m left/);
});

test('a namespace that a finalizer keeps while no manager runs', { concurrent: false }, async ({ t, expect }) => {
  const namespace = await t.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: t.name('going') } });
  const metadata = { name: 'kept', namespace: t.name('going'), finalizers: ['kueue.x-k8s.io/resource-in-use'] };
  await t.create({ ...workload('kept', 'main', [podSet('main', 1, { cpu: 1 })]), metadata });
  await t.manager.stop('SIGTERM');
  await t.kubectl(['delete', 'namespace', namespace.metadata.name, '--wait=false']);
  const { stdout } = await attempt(t, 'doctor');
  await t.manager.start();
  expect(stdout).toMatch(/Namespace \S+going has been terminating .*resource-in-use keeps 1 Workload \(kept\)/);
});
