// `sluice explain`, `plan`, `snapshot` and `simulate`, against what the cluster really does.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

import { run, sluice } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { attempt, output } from '../lib/command-line.ts';
import { clusterQueue, flavor, holds, job, localQueue, priorityClass } from '../lib/objects.ts';

// Without the query API the commands work alone. query.test.ts has the manager's answers.
const test = suite({ config: { featureGates: { VisibilityOnDemand: false } } });
const PREEMPTS = { preemption: { withinClusterQueue: 'LowerPriority' } };
const RBAC = 'rbac.authorization.k8s.io';
const LIMITED = { labels: { 'kueue.x-k8s.io/max-exec-time-seconds': '3600' } };

const asInput = (...objects) => ({ input: objects.map((object) => JSON.stringify(object)).join('\n---\n') });

test('plan predicts what the cluster then does', async ({ t, expect }) => {
  const [spot, steady] = [t.name('spot'), t.name('steady')];
  const queue = (cpu) => clusterQueue(t.name('cq'), { [spot]: { cpu: 2 }, [steady]: { cpu } }, PREEMPTS);
  await t.create(
    flavor(spot),
    flavor(steady),
    queue(1),
    localQueue('main', t.name('cq')),
    priorityClass(t.name('high'), 9),
  );
  const [running, waiting] = [job('running', 'main', { cpu: 2 }), job('waiting', 'main', { cpu: '1500m' })];
  await t.admitted(await t.create(running));
  await t.staysPending(await t.create(waiting));

  const urgent = job('urgent', 'main', { cpu: 2 }, { labels: { 'kueue.x-k8s.io/priority-class': t.name('high') } });
  const added = [urgent, job('late', 'main', { cpu: 1 }), job('huge', 'main', { cpu: 3 })];
  const { status, stdout } = await attempt(t, 'plan -f - -o json', asInput(queue('1500m'), ...added));
  const { jobs } = JSON.parse(stdout);
  expect(Object.fromEntries(jobs.map(({ title, outcome }) => [title, outcome]))).toEqual({
    'job/urgent': 'admitted',
    'job/late': 'waiting',
    'job/huge': 'neverRuns',
    'job/running': 'preempted',
    'job/waiting': 'admitted',
  });
  expect(status).toBe(1);
  expect(await t.get(urgent)).toBeUndefined();

  await t.patch(queue(1), { spec: queue('1500m').spec });
  await t.admitted(waiting);
  await t.admitted(await t.create(urgent));
  await t.create(...added.slice(1));
  await t.staysPending(running, ...added.slice(1));
  for (const { title, outcome, flavors } of jobs) {
    const workload = await t.workloadOf(job(title.split('/')[1], 'main', {}));
    expect(holds(workload, 'Admitted')).toBe(outcome === 'admitted');
    expect(workload.status.admission?.podSetAssignments[0].flavors.cpu).toBe(flavors?.[0]);
  }
  expect(await attempt(t, 'plan -f -', { input: 'a: [' })).toMatchObject({ status: 2 });
});

test('without the manager, explain tells an administrator all, and a user the cause and the place', async ({
  t,
  expect,
}) => {
  const cq = await t.queue({ cpu: 2 }, PREEMPTS);
  const other = t.name('other');
  const theirs = (object) => ({ ...object, metadata: { ...object.metadata, namespace: other } });
  await t.create(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: other } },
    theirs(localQueue('main', cq.metadata.name)),
  );
  await t.create(theirs(job('confidential', 'main', { cpu: 2 }, LIMITED)));
  await t.eventually(async () => expect((await t.get(cq)).status.admittedWorkloads).toBe(1));
  await t.workloadReaches(await t.create(job('train', 'main', { cpu: 1 })), 'QuotaReserved', 'False');

  const full = await output(t, 'explain job/train');
  expect(full).toMatch(/^job\/train has waited .* 1st of 1\./);
  expect(full).toContain('needs 1 cpu, none is free');
  expect(full).toMatch(
    new RegExp(`priority-class.* \\(preempting job/confidential in ${other}\\)\n  or with 1 more cpu`),
  );
  expect(full).toMatch(/Expected start: by .*\d\d:\d\d, when job\/confidential/);

  const rules = [
    { apiGroups: ['batch', 'kueue.x-k8s.io'], resources: ['jobs', 'workloads', 'localqueues'], verbs: ['get', 'list'] },
    { apiGroups: [''], resources: ['events'], verbs: ['list'] },
  ];
  const [apiVersion, metadata] = [`${RBAC}/v1`, { name: 'reader' }];
  const binding = {
    roleRef: { apiGroup: RBAC, kind: 'Role', ...metadata },
    subjects: [{ apiGroup: RBAC, kind: 'User', ...metadata }],
  };
  await t.create(
    { apiVersion, kind: 'Role', metadata, rules },
    { apiVersion, kind: 'RoleBinding', metadata, ...binding },
  );
  const { stdout, stderr } = await attempt(t, 'explain job/train --as reader');
  expect(stdout).toMatch(/1st of 1 in its LocalQueue\.\n.*does not have 1 cpu free/);
  expect(stdout + stderr).not.toMatch(new RegExp(`confidential|${other}`));

  // Only a Workload's Events say in which namespace its preemptor is, and so whether the user may be told its name.
  const withPriority = (name, priority) =>
    job(name, 'main', { cpu: 2 }, { labels: { 'kueue.x-k8s.io/priority-class': t.name(priority) } });
  await t.create(priorityClass(t.name('high'), 5), priorityClass(t.name('higher'), 6), priorityClass(t.name('top'), 7));
  const explained = (name, text) =>
    t.eventually(async () => {
      const answer = await output(t, `explain job/${name} --as reader`);
      expect(answer).toMatch(text);
      expect(answer).not.toMatch(new RegExp(`confidential|${other}`));
    });
  await t.admitted(await t.create(withPriority('first', 'high')));
  await t.admitted(await t.create(withPriority('second', 'higher')));
  await explained('first', /It was evicted: .*second/);
  await t.create(theirs(withPriority('confidential-too', 'top')));
  await explained('second', /It was evicted: .* for a Workload of another namespace/);
});

test('a snapshot holds no secret, and can be explained and replayed', async ({ t, expect }) => {
  await t.queue({ cpu: 1 });
  const done = job('done', 'main', { cpu: 1 });
  done.spec.template.spec.containers[0].env = [{ name: 'TOKEN', value: 'hunter2' }];
  await t.complete(await t.create(done));
  await t.workloadReaches(await t.create(job('huge', 'main', { cpu: 2 })), 'QuotaReserved', 'False');
  const path = join(t.cluster.sandbox.directory, t.name('snapshot.json'));
  await output(t, ['snapshot', path]);
  expect(readFileSync(path, 'utf8')).not.toContain('hunter2');
  expect(await output(t, ['explain', 'job/huge', '-f', path])).toContain('It can never fit');

  const change = `${path}.yaml`;
  writeFileSync(change, JSON.stringify(clusterQueue(t.name('cq'), { [t.name('default')]: { cpu: '500m' } })));
  const { stdout } = await run([...sluice, 'simulate', '-f', path, '--compare', change, '-o', 'json']);
  const { queues, compared } = JSON.parse(stdout);
  expect([queues, compared.queues].map((all) => all[t.name('cq')].jobs)).toEqual([1, 0]);
});

test('a Configuration in the cluster loads no code', { concurrent: false }, async ({ t, expect }) => {
  await t.queue({ cpu: 1 });
  const adapter = join(t.cluster.sandbox.directory, t.name('adapter.mjs'));
  writeFileSync(adapter, `import fs from 'node:fs'; fs.writeFileSync(import.meta.filename + '.imported', '');`);
  const integrations = { frameworks: ['batch/job', adapter] };
  const text = JSON.stringify({ apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration', integrations });
  const labels = { 'control-plane': 'controller-manager', 'app.kubernetes.io/name': 'sluice' };
  const metadata = { name: 'manager', labels };
  const spec = {
    containers: [{ name: 'manager', image: 'example.invalid/sluice' }],
    volumes: [{ name: 'config', configMap: { name: 'manager' } }],
  };
  await t.create(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'controller_manager_config.yaml': text } },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { replicas: 0, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    },
  );
  await t.admitted(await t.create(job('first', 'main', { cpu: 1 })));

  const stderr = expect.stringMatching(/not loaded: .*adapter\.mjs.*--config/);
  const planned = await attempt(t, 'plan -f - -o json', asInput(job('second', 'main', { cpu: 1 })));
  expect(planned).toMatchObject({ status: 0, stderr });
  expect(JSON.parse(planned.stdout).jobs).toMatchObject([{ title: 'job/second', outcome: 'waiting' }]);
  expect(await attempt(t, 'integrations')).toMatchObject({ status: 0, stderr });
  expect(await attempt(t, 'preflight')).toMatchObject({ status: 2, stderr });
  for (const line of ['explain job/first', 'status', 'list workloads']) await output(t, line);
  await attempt(t, 'doctor');

  const saved = `${adapter}.json.gz`;
  await output(t, ['snapshot', saved]);
  expect(JSON.parse(String(gunzipSync(readFileSync(saved)))).configuration).toMatchObject({ integrations });
  expect(await attempt(t, ['explain', 'job/first', '-f', saved])).toMatchObject({ status: 0, stderr });
  expect(existsSync(`${adapter}.imported`)).toBe(false);
});
