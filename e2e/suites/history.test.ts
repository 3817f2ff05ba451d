// The history as people ask it, on a real PostgreSQL.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { startPostgres } from '@sluice/sandbox';
import { afterAll } from 'vitest';

import { launchBrowser, openTab } from '../harness/browser.ts';
import { sluice, start } from '../harness/cli.ts';
import { serve } from '../harness/dashboard.ts';
import { suite } from '../harness/suite.ts';
import { attempt, output, rowsOf } from '../lib/command-line.ts';
import { flavor, job, localQueue, priorityClass } from '../lib/objects.ts';

const postgres = await startPostgres();
afterAll(() => postgres[Symbol.asyncDispose]());
const PASSWORD = 'not-for-logs';
const test = suite({
  config: { leaderElection: { leaderElect: true } },
  managerFlags: [`--history=${postgres.url.replace('@', `:${PASSWORD}@`)}`],
});
const alone = { concurrent: false };
const RBAC = 'rbac.authorization.k8s.io';

const runsOf = async (t, flags = '') =>
  JSON.parse(await output(t, `history -o json ${flags}`.trim())).runs.toReversed();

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
    await tab.shows('The history begins at');
    expect(await tab.violations()).toEqual([]);
    const [{ user: creator }] = await runsOf(t);
    await tab.page.getByLabel('User', { exact: true }).fill(creator.slice(0, -1));
    await tab.shows('There are no such runs.');
    await tab.page.getByLabel('User', { exact: true }).fill(creator);
    await tab.shows('Preempted by a job of another namespace');
    expect(new URL(tab.page.url()).searchParams.get('user')).toBe(creator);
    expect(await tab.page.content()).not.toContain('confidential');
    await tab.page.getByRole('link', { name: 'job/train' }).first().click();
    await tab.shows(/Workload.*Runs.*Succeeded.*Preempted/s);
    expect(tab.errors).toEqual([]);
  },
);

test(
  'a leader that hands over leaves no gap, and its password is in no log or snapshot',
  alone,
  async ({ t, expect }) => {
    await t.queue({ cpu: 2 });
    const train = await t.create(job('train', 'main', { cpu: 2 }));
    await t.admitted(train);
    await t.manager.stop('SIGTERM');
    await t.manager.start();
    await t.complete(train);
    await t.eventually(
      async () => expect(await runsOf(t)).toMatchObject([{ state: 'Succeeded', estimated: false }]),
      60,
    );
    expect((await attempt(t, 'usage')).stderr).toBe('');
    expect((await attempt(t, 'usage --since 7d -o csv')).stderr).toMatch(/^The history begins at 20/);

    const snapshot = join(t.cluster.sandbox.directory, 'snapshot.json');
    await output(t, `snapshot ${snapshot}`);
    await postgres.stop();
    const { stderr } = await attempt(t, 'history');
    expect(stderr).toContain("The history's database cannot be read");
    for (const text of [stderr, readFileSync(snapshot, 'utf8'), readFileSync(t.manager.process.log, 'utf8')])
      expect(text).not.toContain(PASSWORD);
  },
);
