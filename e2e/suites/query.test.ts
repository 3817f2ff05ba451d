// The query API, as the commands use it on an installation's own rights.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { kubectl } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { attempt, output } from '../lib/command-line.ts';
import { clusterQueue, job, localQueue, priorityClass } from '../lib/objects.ts';

const test = suite();
const RBAC = 'rbac.authorization.k8s.io';
const LIMIT = { 'kueue.x-k8s.io/max-exec-time-seconds': '3600' };

const asInput = (object) => ({ input: JSON.stringify(object) });
const pathOf = (namespace, resource) => `/apis/query.sluice.dev/v1alpha1/namespaces/${namespace}/${resource}`;

/** A user who may read the jobs and Workloads of the scenario's namespace, and has no other role. */
async function confinedUser(t) {
  const [apiVersion, metadata] = [`${RBAC}/v1`, { name: t.name('reader') }];
  const rules = [{ apiGroups: ['batch', 'kueue.x-k8s.io'], resources: ['jobs', 'workloads'], verbs: ['get', 'list'] }];
  const roleRef = { apiGroup: RBAC, kind: 'Role', ...metadata };
  const subjects = [{ apiGroup: RBAC, kind: 'User', ...metadata }];
  await t.create(
    { apiVersion, kind: 'Role', metadata, rules },
    { apiVersion, kind: 'RoleBinding', metadata, roleRef, subjects },
  );
  await t.eventually(() => output(t, `status --as ${metadata.name}`), 60);
  return metadata.name;
}

test('a user confined to one namespace gets full answers, and no name from another', async ({ t, expect }) => {
  const cohortName = t.name('research');
  const cq = await t.queue({ cpu: 2 }, { cohortName, preemption: { withinClusterQueue: 'LowerPriority' } });
  const other = t.name('confidential');
  const theirs = (object) => ({ ...object, metadata: { ...object.metadata, namespace: other } });
  const jobOf = (name, cpu, priority?) => {
    const labels = { ...LIMIT, ...(priority && { 'kueue.x-k8s.io/priority-class': t.name(priority) }) };
    return job(name, 'main', { cpu }, { labels });
  };
  await t.create(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: other } },
    clusterQueue(other, { [t.name('default')]: { cpu: 1 } }, { cohortName }),
    theirs(localQueue('main', cq.metadata.name)),
    priorityClass(t.name('high'), 5),
    priorityClass(t.name('top'), 7),
  );
  const user = await confinedUser(t);
  const told = async (line, options?) => {
    const { status, stdout, stderr } = await attempt(t, `${line} --as ${user}`, options);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).not.toContain('confidential');
    return stdout;
  };

  // The user's job is preempted by one of theirs, and then waits behind another.
  const train = await t.create(jobOf('train', 3));
  await t.admitted(train);
  expect(await told('explain job/train')).toMatch(/left: its time limit ends it at/);
  await t.create(theirs(jobOf('confidential-first', 3, 'high')));
  await t.workloadReaches(train, 'QuotaReserved', 'False');
  await t.create(theirs(jobOf('confidential-next', 3, 'high')));
  await t.eventually(async () => {
    expect((await t.get(cq)).status).toMatchObject({ admittedWorkloads: 1, pendingWorkloads: 2 });
  });

  const explained = await told('explain job/train');
  expect(explained).toMatch(/^job\/train has waited .* 2nd of 2\./);
  expect(explained).toContain('needs 3 cpu, none is free');
  expect(explained).toMatch(/It would start now[^]*preempting a job of another namespace/);
  expect(explained).toMatch(/Expected start: .*\d\d:\d\d.*another namespace/);
  expect(JSON.parse(await told('explain job/train -o json'))).toMatchObject({ isComplete: true });
  expect(await output(t, 'explain job/train')).toContain(`job/confidential-first in ${other}`);

  expect(await told('status')).toMatch(/3 of 3\n.*1 admitted, 2 waiting\n.*3 of 2, 1 borrowed\n.*job\/train +waits/);
  expect(JSON.parse(await told('status -o json')).roots).toMatchObject([
    { name: cohortName, children: [{ waiters: [{ position: 2 }], moreWaiters: 1 }] },
  ]);
  expect(await output(t, `status ${cohortName}`)).toMatch(/0 of 1, 1 lent[^]*job\/confidential-next +waits/);

  const urgent = asInput(jobOf('urgent', 3, 'top'));
  expect(await told('plan -f -', urgent)).toMatch(
    /job\/urgent .* admitted[^]*a job of another namespace would be preempted/,
  );
  expect(await output(t, 'plan -f -', urgent)).toMatch(/job\/confidential-first .* preempted/);
  for (const object of [cq, localQueue('probe', other)]) {
    const refused = await attempt(t, `plan -f - --as ${user}`, asInput(object));
    expect(refused).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('you may plan only jobs') });
  }

  const stray = await attempt(t, `plan -f - --as ${user}`, asInput(theirs(jobOf('stray', 1))));
  expect(stray).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('forbidden') });

  const asking = (namespace) =>
    kubectl(t.cluster.kubeconfig, ['create', '--as', user, '--raw', pathOf(namespace, 'queuestatuses'), '-f-'], {
      spec: {},
    });
  expect(JSON.parse(await asking(t.namespace))).toMatchObject({ kind: 'QueueStatus' });
  await expect(asking(other)).rejects.toThrow(/may not list Workloads/);
});

test('the manager plans a change of queues as the command does alone', async ({ t, expect }) => {
  await t.queue({ cpu: 1 });
  await confinedUser(t);
  await t.workloadReaches(await t.create(job('large', 'main', { cpu: 2 })), 'QuotaReserved', 'False');
  const change = asInput(clusterQueue(t.name('cq'), { [t.name('default')]: { cpu: 2 } }));
  const planned = JSON.parse(await output(t, 'plan -f - -o json', change));
  expect(planned.jobs).toMatchObject([{ title: 'job/large', outcome: 'admitted' }]);
  expect(planned).toEqual(JSON.parse(await output(t, `plan -f - -o json --config ${t.manager.configFile}`, change)));
});

test("a job whose Pods have no node gets kube-scheduler's reason, with no right to read Pods", async ({
  t,
  expect,
}) => {
  await t.queue({ cpu: 1 });
  const user = await confinedUser(t);
  const stuck = job('stuck', 'main', { cpu: 1 });
  stuck.spec.template.spec.nodeSelector = { pool: 'none' };
  await t.admitted(await t.create(stuck));
  await t.eventually(
    async () => expect(await output(t, `explain job/stuck --as ${user}`)).toContain('nodes are available'),
    60,
  );
});

test('a bad question is refused with its cause', async ({ t, expect }) => {
  await confinedUser(t);
  const ask = (resource, spec) =>
    t.cluster.sandbox.client.request({ method: 'POST', path: pathOf(t.namespace, resource), body: { spec } });
  await expect(ask('explanations', {})).rejects.toThrow('either workload or uids');
  await expect(ask('explanations', { workload: 'none' })).rejects.toMatchObject({ status: 404 });
  await expect(ask('queuestatuses', { waiting: 'all' })).rejects.toThrow(/^spec\.waiting: /);
  await expect(t.api.request('GET', pathOf(t.namespace, 'plans'))).rejects.toMatchObject({ status: 405 });
});

test('the commands work alone while the API is down', { concurrent: false }, async ({ t, expect }) => {
  await t.queue({ cpu: 0 });
  await t.workloadReaches(await t.create(job('train', 'main', { cpu: 1 })), 'QuotaReserved', 'False');
  await t.manager.stop('SIGKILL');
  const answers = [await attempt(t, 'explain job/train'), await attempt(t, `status ${t.name('cq')}`)];
  await t.manager.start();
  const stderr = expect.stringContaining('query API did not answer');
  expect(answers).toMatchObject([
    { status: 0, stderr, stdout: expect.stringContaining('1st of 1') },
    { status: 0, stderr, stdout: expect.stringMatching(/job\/train +waits/) },
  ]);
});
