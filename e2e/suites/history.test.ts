// The history, on a real PostgreSQL that stops, with a manager that is killed, and on a file whose disk is full.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { startPostgres } from '@sluice/sandbox';
import { afterAll } from 'vitest';

import { launchBrowser, openTab } from '../harness/browser.ts';
import { sluice, start } from '../harness/cli.ts';
import { serve } from '../harness/dashboard.ts';
import { suite } from '../harness/suite.ts';
import { attempt, output, rowsOf } from '../lib/command-line.ts';
import { Workload, condition, flavor, job, localQueue, priorityClass } from '../lib/objects.ts';

const postgres = await startPostgres();
afterAll(() => postgres[Symbol.asyncDispose]());
const PASSWORD = 'not-for-logs';
const test = suite({ managerFlags: [`--history=${postgres.url.replace('@', `:${PASSWORD}@`)}`] });
const alone = { concurrent: false };
const RBAC = 'rbac.authorization.k8s.io';

const runsOf = async (t, flags = '') =>
  JSON.parse(await output(t, `history -o json ${flags}`.trim())).runs.toReversed();
const metric = async (t, name) => (await t.metrics()).find((series) => series.name === name).value;

/** The Workload as it was at its end. */
async function runToEnd(t, name) {
  const object = await t.create(job(name, 'main', { cpu: 2 }));
  await t.admitted(object);
  await sleep(1000);
  return t.complete(object);
}
const secondsOf = (workload) =>
  ['Finished', 'QuotaReserved']
    .map((type) => Date.parse(condition(workload, type).lastTransitionTime) / 1000)
    .reduce((end, start) => end - start);

test(
  'it answers about jobs that have gone, and only for the namespaces that one may list',
  alone,
  async ({ t, expect }) => {
    const cq = await t.queue({ cpu: 2 }, { preemption: { withinClusterQueue: 'LowerPriority' } });
    const [other, user] = [t.name('confidential'), t.name('reader')];
    const theirs = (object) => ({ ...object, metadata: { ...object.metadata, namespace: other } });
    const [apiVersion, metadata] = [`${RBAC}/v1`, { name: user }];
    const rules = [
      { apiGroups: ['batch', 'kueue.x-k8s.io'], resources: ['jobs', 'workloads'], verbs: ['get', 'list'] },
    ];
    const subjects = [
      { apiGroup: RBAC, kind: 'User', name: user },
      { kind: 'ServiceAccount', name: user, namespace: t.namespace },
    ];
    await t.create(
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: other } },
      theirs(localQueue('main', cq.metadata.name)),
      priorityClass(t.name('high'), 5),
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
      { apiVersion, kind: 'Role', metadata, rules },
      { apiVersion, kind: 'RoleBinding', metadata, roleRef: { apiGroup: RBAC, kind: 'Role', name: user }, subjects },
    );
    const train = await t.create(job('train', 'main', { cpu: 2 }));
    await t.running('job-name=train', 1);
    await sleep(2000);
    const urgent = await t.create(
      theirs(job('confidential', 'main', { cpu: 2 }, { labels: { 'kueue.x-k8s.io/priority-class': t.name('high') } })),
    );
    await t.workloadReaches(train, 'QuotaReserved', 'False');
    await t.eventually(
      async () =>
        expect(rowsOf(await output(t, `share ${cq.metadata.name}`))[0]).toMatchObject({
          TURN: '1',
          NEXT: `job/train in ${t.namespace}`,
        }),
      60,
    );
    await sleep(1000);
    await t.kubectl(['delete', 'job', '-n', other, urgent.metadata.name]);
    await t.admitted(train);
    await sleep(3000);
    await t.complete(train);
    await t.kubectl(['delete', 'job', '-n', t.namespace, 'train']);

    await t.eventually(
      async () =>
        expect((await runsOf(t, '-A')).map(({ state }) => state)).toEqual(['Preempted', 'Cancelled', 'Succeeded']),
      60,
    );
    expect(await output(t, 'explain job/train')).toMatch(
      /^job\/train is gone.* last run succeeded[^]*preempted by job\/confidential in/,
    );
    expect(rowsOf(await output(t, `history -A --as ${user}`))).toMatchObject([
      { JOB: 'job/train', STATE: 'Succeeded' },
      { STATE: 'Preempted by a job of another namespace' },
    ]);
    expect(await output(t, `history -A -o json --as ${user}`)).not.toContain('confidential');
    expect(await output(t, `usage -A --by namespace -o csv --as ${user}`)).toMatch(
      new RegExp(`^namespace,cpu hours\n${t.namespace},0\\.\\d+\n$`),
    );
    expect(await attempt(t, `usage -n ${other} --as ${user}`)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('may not list Workloads'),
    });
    expect((await attempt(t, 'usage --by team')).stderr).toMatch(
      /--by .*user, queue, namespace, flavor, day and label:KEY/,
    );

    const [trace, queues] = ['runs.csv', 'queues.json'].map((name) => join(t.cluster.sandbox.directory, name));
    writeFileSync(trace, await output(t, 'history -A -o csv'));
    const items = [
      flavor(t.name('default')),
      cq,
      ...[t.namespace, other].map((namespace) => ({
        ...localQueue('main', cq.metadata.name),
        metadata: { name: 'main', namespace },
      })),
    ];
    writeFileSync(queues, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    const { stdout } = await start([...sluice, 'simulate', '-f', queues, '--trace', trace, '-o', 'json']).ended;
    expect(JSON.parse(stdout)).toMatchObject({ jobs: 2, preemptions: 1 });

    using dashboard = await serve(t.cluster.kubeconfig, '--require-token');
    await using browser = await launchBrowser();
    await using tab = await openTab(browser, dashboard.url);
    const token = (await t.kubectl(['create', 'token', user, '-n', t.namespace])).trim();
    await tab.page.addInitScript((value) => sessionStorage.setItem('token', value), token);
    await tab.page.goto('/history?by=namespace');
    await tab.shows('Preempted by a job of another namespace');
    await tab.shows(t.namespace, '.usage li');
    expect(await tab.page.content()).not.toContain('confidential');
    expect(await tab.violations()).toEqual([]);
    await tab.page.getByRole('link', { name: 'job/train' }).first().click();
    await tab.shows(/Workload.*Runs.*Succeeded.*Preempted/s);
    expect(tab.errors).toEqual([]);
  },
);

test(
  'decisions go on without the database, and after a kill the hours agree with the Workloads',
  alone,
  async ({ t, expect }) => {
    await t.queue({ cpu: 4 });
    const long = await t.create(job('long', 'main', { cpu: 2 }));
    await t.eventually(async () => expect(await runsOf(t)).toHaveLength(1), 60);
    await postgres.stop();
    await runToEnd(t, 'during-outage');
    await t.eventually(async () => expect(await metric(t, 'sluice_history_failing')).toBe(1));
    expect((await attempt(t, 'doctor')).stdout).toMatch(/warning +History\n.*not being written.*holds 1 run in memory/);
    expect((await attempt(t, 'history')).stderr).toContain("The history's database cannot be read");
    await t.manager.stop('SIGKILL');
    await postgres.start();
    await t.manager.start();
    await t.complete(long);

    const seconds = (await t.list(Workload)).reduce((sum, workload) => sum + secondsOf(workload), 0);
    await t.eventually(
      async () => expect(await runsOf(t)).toMatchObject(Array(2).fill({ state: 'Succeeded', estimated: false })),
      60,
    );
    expect(JSON.parse(await output(t, 'usage --since 1h -o json')).rows[0].hours.cpu * 3600).toBeCloseTo(2 * seconds);
    expect(readFileSync(t.manager.process.log, 'utf8')).not.toContain(PASSWORD);
  },
);

test('a file that cannot grow loses no run', alone, async ({ t, expect }) => {
  await t.manager.stop('SIGTERM');
  const file = join(t.cluster.sandbox.directory, 'history.db');
  t.manager.process.start([`--history=${file}`]);
  await t.eventually(() => output(t, 'history'), 60);
  await t.queue({ cpu: 2 });
  // Past this limit a write fails, as on a full disk. The manager's log must stay below it.
  const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${t.manager.process.pid}`, `--fsize=${bytes}:`]);
  truncateSync(t.manager.process.log);
  limitFiles(statSync(`${file}-wal`).size);
  const workload = await runToEnd(t, 'on-full-disk');
  await t.eventually(async () => expect(await metric(t, 'sluice_history_failing')).toBe(1));
  limitFiles('unlimited');
  await t.eventually(
    async () => expect(await runsOf(t)).toMatchObject([{ seconds: secondsOf(workload), estimated: false }]),
    60,
  );
  expect(await metric(t, 'sluice_history_runs_waiting')).toBe(0);
});
