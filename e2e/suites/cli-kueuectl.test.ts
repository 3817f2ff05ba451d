// The commands that Sluice shares with kueuectl.
/** @module-tag simulated-nodes */
import { mkdtempSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { run, sluice } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { attempt, output, rowsOf } from '../lib/command-line.ts';
import { clusterQueue, flavor, job, localQueue, Pod, podSet, range, workload } from '../lib/objects.ts';
import { checks } from '../lib/scheduling.ts';

const test = suite();

const idle = (name, spec = {}) => workload(name, 'nowhere', [podSet('main', 1, { cpu: 1 })], spec);

test('create makes a flavor and queues that admit a Job, and list shows them', async ({ t, expect }) => {
  const [rf, cq] = [t.name('rf'), t.name('cq')];
  expect(await output(t, `create rf ${rf} --tolerations gpu:NoSchedule`)).toBe(
    `resourceflavor.kueue.x-k8s.io/${rf} created\n`,
  );
  await output(
    t,
    `create cq ${cq} --cohort ${cq} --nominal-quota ${rf}:cpu=1.5;memory=1Gi --borrowing-limit ${rf}:cpu=1`,
  );
  await output(t, `create lq main -c ${cq}`);
  await t.admitted(await t.create(job('fits', 'main', { cpu: '1500m' })));
  await t.eventually(async () => expect((await t.get(clusterQueue(cq, []))).status.admittedWorkloads).toBe(1));

  expect(rowsOf(await output(t, `list cq --active=true --field-selector metadata.name=${cq}`))).toEqual([
    {
      NAME: cq,
      COHORT: cq,
      'PENDING WORKLOADS': '0',
      'ADMITTED WORKLOADS': '1',
      ACTIVE: 'true',
      AGE: expect.stringMatching(/^\d+[sm]/),
    },
  ]);
  expect(rowsOf(await output(t, `list lq -A -c ${cq}`))).toMatchObject([
    { NAMESPACE: t.namespace, NAME: 'main', CLUSTERQUEUE: cq },
  ]);
  expect(await attempt(t, 'list lq --active false')).toEqual({
    status: 0,
    stdout: '',
    stderr: `No resources found in ${t.namespace} namespace.\n`,
  });
  expect(await output(t, 'list rf -o name')).toContain(`resourceflavor.kueue.x-k8s.io/${rf}\n`);
});

test.for(['client', 'server'])('--dry-run=%s changes nothing', async (strategy, { t, expect }) => {
  const cq = await t.queue({ cpu: 1 });
  const kept = await t.create(job('kept', 'main', { cpu: 1 }));
  const { metadata } = await t.admitted(kept);
  const dry = (line) => output(t, `${line} --dry-run=${strategy}`);

  expect(await dry(`create rf ${t.name('dry')}`)).toContain(`created (${strategy} dry run)`);
  expect(await dry(`stop cq ${cq.metadata.name} -o jsonpath={.spec.stopPolicy}`)).toBe('HoldAndDrain');
  expect(JSON.parse(await dry(`stop workload ${metadata.name} -ojson`)).spec.active).toBe(false);
  expect(await dry(`delete workload ${metadata.name}`)).toBe(`jobs.batch/kept deleted (${strategy} dry run)\n`);

  expect(await t.get(flavor(t.name('dry')))).toBeUndefined();
  expect((await t.get(cq)).spec.stopPolicy).toBe('None');
  expect((await t.workloadOf(kept)).spec.active).toBe(true);
  expect((await t.get(kept)).metadata.deletionTimestamp).toBeUndefined();
});

test('stop and resume hold, drain and restart', async ({ t, expect }) => {
  const cq = await t.queue({ cpu: 2 });
  const running = await t.create(job('running', 'main', { cpu: 1 }));
  const { metadata } = await t.admitted(running);

  await output(t, `stop cq ${cq.metadata.name} --keep-already-running`);
  expect((await t.reaches(cq, 'Active', 'False')).spec.stopPolicy).toBe('Hold');
  await output(t, `resume cq ${cq.metadata.name}`);
  await output(t, 'stop lq main');
  await t.workloadReaches(running, 'Evicted', 'True', 'LocalQueueStopped');
  await output(t, 'resume lq main');
  await t.workloadReaches(running, 'Evicted', 'False');
  await output(t, `stop kwl ${metadata.name}`);
  await t.workloadReaches(running, 'QuotaReserved', 'False', 'Deactivated');
  await output(t, `resume workload ${metadata.name}`);
  await t.admitted(running);
});

test('list workload filters by queue, state and job, and list pods by job', async ({ t, expect }) => {
  const cq = (await t.queue({ cpu: 3 })).metadata.name;
  await t.admitted(await t.create(job('runs', 'main', { cpu: 1 }, { pods: 2 })));
  await t.admitted(await t.create(job('other', 'main', { cpu: 1 })));
  await t.staysPending(await t.create(job('waits', 'main', { cpu: 1 })), await t.create(idle('lost')));

  expect(rowsOf(await output(t, `list workload -c ${cq} --status pending`))).toMatchObject([
    {
      'JOB TYPE': 'job',
      'JOB NAME': 'waits',
      LOCALQUEUE: 'main',
      CLUSTERQUEUE: cq,
      STATUS: 'PENDING',
      'POSITION IN QUEUE': '0',
      'EXEC TIME': '',
    },
  ]);
  expect(rowsOf(await output(t, 'list workload --for job/runs'))).toMatchObject([
    { 'JOB NAME': 'runs', STATUS: 'ADMITTED', 'EXEC TIME': expect.stringMatching(/^\d+[sm]/) },
  ]);
  expect(
    await output(t, ['list', 'kwl', '-q', 'nowhere', '-o', 'go-template={{range .items}}{{.metadata.name}}{{end}}']),
  ).toBe('lost');

  await t.running('job-name=runs', 2);
  const pod = { NAME: expect.stringMatching(/^runs-/), STATUS: 'Running', NODE: 'roomy' };
  expect(rowsOf(await output(t, 'list pods --for jobs.batch/runs -o wide'))).toMatchObject([pod, pod]);
});

test('list workload tells a reservation from an admission', async ({ t, expect }) => {
  await t.queue({ cpu: 1 }, await checks(t, { budget: [] }));
  await t.workloadReaches(await t.create(job('checked', 'main', { cpu: 1 })), 'QuotaReserved');
  expect(rowsOf(await output(t, 'list workload --status quotareserved'))).toMatchObject([{ STATUS: 'QUOTARESERVED' }]);
  expect(await output(t, 'list workload --status admitted --status pending')).toBe('');
});

test('list pods follows owners down from a kind that it has no adapter for', async ({ t, expect }) => {
  const parent = await t.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'parent' } });
  const child = job('child', undefined, { cpu: 1 });
  child.metadata.ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: parent.metadata.uid }];
  await t.create(child, job('stranger', undefined, { cpu: 1 }));
  const [[pod]] = await Promise.all([t.running('job-name=child', 1), t.running('job-name=stranger', 1)]);
  expect(await output(t, 'list pods --for cm/parent -o name')).toBe(`pod/${pod.metadata.name}\n`);
});

test('a list of several pages is one table, or one document', async ({ t, expect }) => {
  const names = range(520).map((index) => `q${String(index).padStart(3, '0')}`);
  await Promise.all(
    range(8).map((lane) =>
      t.create(...names.filter((_, index) => index % 8 === lane).map((name) => localQueue(name, 'none'))),
    ),
  );
  expect(rowsOf(await output(t, 'list lq')).map(({ NAME }) => NAME)).toEqual(names);
  const list = JSON.parse(await output(t, 'list lq -o json'));
  expect([list.kind, list.items.length, list.items[0].metadata.managedFields]).toEqual([
    'LocalQueueList',
    520,
    undefined,
  ]);
});

test("delete workload asks, and then takes the Job and the Job's Pods", async ({ t, expect }) => {
  await t.queue({ cpu: 1 });
  const doomed = await t.create(job('doomed', 'main', { cpu: 1 }));
  const { metadata } = await t.admitted(doomed);
  await t.running('job-name=doomed', 1);

  for (const input of ['n\n', '']) {
    expect(await attempt(t, `delete workload ${metadata.name}`, { input })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('jobs.batch/doomed'),
    });
  }
  expect(await t.get(doomed)).toBeDefined();
  expect(await attempt(t, `delete workload missing ${metadata.name}`, { input: 'y\n' })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('jobs.batch/doomed deleted'),
    stderr: expect.stringContaining('"missing"'),
  });
  await t.gone(doomed);
  await t.eventually(async () => expect(await t.list(Pod)).toEqual([]));
});

test('delete workload spares a namesake of the owner', async ({ t, expect }) => {
  const [namesake, anchor] = [await t.create(job('train', undefined, { cpu: 1 }, { suspend: true })), idle('stale')];
  // The finalizer keeps the Workload from being collected first.
  anchor.metadata.ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name: 'train', uid: 'an-earlier-job' }];
  anchor.metadata.finalizers = ['example.com/keep'];
  await t.create(anchor);
  expect(await output(t, 'delete workload --all --yes')).toBe('workload.kueue.x-k8s.io/stale deleted\n');
  expect((await t.get(namesake)).metadata).toMatchObject({ uid: namesake.metadata.uid });
});

test('get, patch and delete pass through to kubectl, with its status', async ({ t, expect }) => {
  await t.create(localQueue('passed', 'none'));
  await output(t, 'patch lq passed --type merge -p {"spec":{"stopPolicy":"Hold"}}');
  expect(await output(t, 'get lq passed -o jsonpath={.spec.stopPolicy}')).toBe('Hold');
  await output(t, 'delete lq passed');
  expect(await attempt(t, 'describe lq passed')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('NotFound'),
  });
});

test('text from the cluster cannot reach the terminal as an escape', async ({ t, expect }) => {
  const hostile = idle('hostile');
  hostile.metadata.ownerReferences = [
    { apiVersion: 'example.com/v1', kind: 'Fleet', name: 'a\u001B[2J\u009B\nb', uid: 'u' },
  ];
  await t.create(hostile);
  for (const format of ['wide', 'json', 'yaml', 'jsonpath={.items[*].metadata.ownerReferences[*].name}']) {
    const printed = await output(t, `list workload -o ${format}`);
    expect(printed).toContain('[2J');
    expect(printed).toMatch(/^[ -~\n]*$/);
  }
});

test("kubectl's connection flags choose the server and the user", async ({ t, expect }) => {
  const { clusters, users } = JSON.parse(readFileSync(t.cluster.kubeconfig, 'utf8'));
  const direct = `list rf --server ${clusters[0].cluster.server} --insecure-skip-tls-verify --token`;
  const env = { KUBECONFIG: '/dev/null' };
  expect(await attempt(t, `${direct} ${users[0].user.token}`, { env })).toMatchObject({ status: 0 });
  expect(await attempt(t, `${direct} wrong`, { env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('credentials'),
  });
  expect(await attempt(t, 'list rf --as nobody')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('"nobody" cannot list'),
  });
  expect(await attempt(t, 'list rf --as nobody --as-group a --as-group system:masters')).toMatchObject({ status: 0 });
});

test('kubectl runs it as a plugin, and completes names through it', async ({ t, expect }) => {
  const bin = mkdtempSync(join(t.cluster.sandbox.directory, 'bin-'));
  for (const name of ['kubectl-kueue', 'kubectl_complete-kueue']) symlinkSync(sluice.at(-1), join(bin, name));
  const env = { PATH: `${bin}:${process.env.PATH}`, NODE_OPTIONS: sluice[1], KUBECONFIG: t.cluster.kubeconfig };
  await t.create(localQueue('plugged', 'none'));
  const kubectl = async (...words) => (await run(['kubectl', ...words], env)).stdout;

  expect(await kubectl('kueue', 'list', 'lq', '-n', t.namespace)).toContain('plugged');
  expect(await kubectl('kueue', 'version')).toMatch(/^Client Version: v/);
  expect(await kubectl('__complete', 'kueue', '-n', t.namespace, 'stop', 'lq', 'pl')).toMatch(/^plugged\n:4/);
});

test.for([
  ['create lq main -c missing', /no ClusterQueue "missing".* -i/],
  ['stop workload missing', /no Workload "missing" in namespace/],
  ['list workload --for widget/a', /no kind called "widget"/],
  ['list workload -l a=b=c', /selector "a=b=c" is refused/],
  ['list rf -o jsonpath={.items[', /-o jsonpath: /],
])('a mistake that only the cluster shows gets one line: %s', async ([line, message], { t, expect }) => {
  const { status, stderr } = await attempt(t, line);
  expect({ status, lines: stderr.trimEnd().split('\n') }).toEqual({
    status: 1,
    lines: [expect.stringMatching(message)],
  });
});
