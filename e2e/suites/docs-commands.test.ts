// The manual's commands, typed into a shell as they stand.
/** @module-tag own-manager */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { repository, sluice } from '../harness/cli.ts';
import { DEPLOYMENT, startRelease } from '../harness/release.ts';
import { suite } from '../harness/suite.ts';
import { applyExamples, jobsReach } from '../lib/examples.ts';
import { blocksOf, runInShell } from '../lib/manual.ts';
import { Pod, Workload, clusterQueue, flavor, holds, job, localQueue, pod } from '../lib/objects.ts';

const scenario = suite({ local: true });
const [commands, manifests] = [blocksOf('sh'), blocksOf('yaml')];

/** These need a program that tests lack, or run until they are interrupted, or are test runs themselves. */
const UNRUNNABLE = /^(docker|sacct|npm|node tools|SLUICE_E2E|sluice (sandbox|dashboard)|#)|port-forward/;
const runnable = (section) =>
  commands
    .get(section)
    .replaceAll('\\\n', '')
    .split('\n')
    .filter((line) => line && !UNRUNNABLE.test(line))
    .join('\n')
    .replaceAll(' --watch', '');

/** The reference is generated and `program.test.ts` parses its lines. `submit.test.ts` follows two pages. The others need a real Kueue, or a packed adapter. */
const TESTED_ELSEWHERE = /^(cli:|submitting:|dependencies:|migrating: .*without Helm|writing-an-adapter:)/i;

const inNamespace = (namespace, object) => ({ ...object, metadata: { ...object.metadata, namespace } });
const save = (t, file, text) => writeFileSync(join(t.cluster.sandbox.directory, file), text);

/** For each section: what its reader has at hand, and what must come of it. `follow` may fill in placeholders. */
const operating = {
  async 'queues: A first queue'(t, follow) {
    expect(await follow()).toMatch(/job.batch\/second created.*everyone/s);
  },

  async 'README: Examples'(t, follow) {
    await applyExamples(t, 'first-queue/queue.yaml', 'first-queue/jobs.yaml');
    await t.eventually(async () => expect(await follow()).toContain('job-first-'));
  },

  async 'queues: Pods that run already'(t, follow) {
    const template = { labels: { team: 'vision' }, priorityClassName: 'high' };
    await t.create(
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'vision' } },
      { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'high' }, value: 10 },
      flavor('imported'),
      clusterQueue('imported', { imported: { 'nvidia.com/gpu': 1 } }),
      inNamespace('vision', localQueue('main', 'imported')),
      inNamespace('vision', pod('early', undefined, { 'nvidia.com/gpu': 1 }, template)),
    );
    await t.eventually(async () => expect((await t.api.list(Pod, 'vision'))[0].status.phase).toBe('Running'));
    save(t, 'mapping.yaml', manifests.get('queues: Pods that run already'));
    await follow();
    expect((await t.api.list(Workload, 'vision')).map((workload) => holds(workload, 'Admitted'))).toEqual([true]);
  },

  async 'preemption: An owner takes its quota back'(t, follow) {
    await follow();
    await jobsReach(t, { retrain: 'gpu' });
  },

  async 'preemption: What happens to a victim'(t, follow) {
    await applyExamples(t, 'preemption/queues.yaml', 'preemption/1-borrower.yaml');
    await jobsReach(t, { 'grid-search': 'gpu' });
    await applyExamples(t, 'preemption/2-owner.yaml');
    await t.eventually(async () => expect(await follow()).toContain('grid-search'), 60);
  },

  async 'fair-sharing: Turning it on'(t, follow) {
    expect(await follow()).toMatch(/small-1 created.*large-1 created/s);
  },

  async 'elastic-jobs: Elastic jobs'(t, follow) {
    await applyExamples(t, 'first-queue/queue.yaml');
    save(t, 'grow.yaml', manifests.get('elastic-jobs: Elastic jobs'));
    await runInShell('kubectl apply -f grow.yaml', t.cluster.sandbox);
    await jobsReach(t, { grow: 'standard' });
    await follow();
    const phases = async () => (await t.api.list(Pod, 'default', 'job-name=grow')).map(({ status }) => status.phase);
    await t.eventually(async () => expect(await phases()).toEqual(Array(5).fill('Running')), 60);
  },

  async 'dynamic-quota: When it stops'(t, follow) {
    await t.create(flavor('team-a'), clusterQueue('team-a', { 'team-a': { cpu: 1 } }));
    expect(await follow()).toContain('team-a patched');
  },

  async 'multikueue: Setting it up'(t, follow) {
    save(t, 'east.kubeconfig', 'kind: Config');
    await follow();
    const secret = await t.get({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: 'kueue-system', name: 'east' },
    });
    expect(Object.keys(secret.data)).toEqual(['kubeconfig']);
  },

  async 'observing: The visibility API'(t, follow) {
    await t.create(flavor('seen'), clusterQueue('seen', { seen: { cpu: 1 } }), localQueue('seen', 'seen'));
    await t.admitted(await t.create(job('early', 'seen', { cpu: 1 })));
    await t.create(job('late', 'seen', { cpu: 1 }));
    await t.eventually(async () =>
      expect(await follow({ NAMESPACE: t.namespace, NAME: 'seen' })).toContain('job-late'),
    );
  },

  async 'snapshot: Snapshots'(t, follow) {
    await t.queue({ cpu: 1 });
    const labels = { 'kueue.x-k8s.io/max-exec-time-seconds': '3600' };
    await t.admitted(await t.create(job('sweep', 'main', { cpu: 1 }, { labels })));
    await t.staysPending(await t.create(job('train', 'main', { cpu: 1 }, { labels })));
    mkdirSync(join(t.cluster.sandbox.directory, 'queues'));
    save(t, 'queues/more.yaml', JSON.stringify(clusterQueue(t.name('cq'), { [t.name('default')]: { cpu: 2 } })));
    const printed = await follow({
      'team-a': t.namespace,
      'backfill.yaml': 'queues/more.yaml',
    });
    expect(printed).toMatch(/job\/train has waited.*1 admitted.*MEAN WAIT/s);
  },

  async 'simulate: Other headings'(t, follow) {
    save(t, 'jobs.csv', 'submit,took,cards,mem\n0,2,8,any\n0,2,8,any\n');
    const quota = clusterQueue('main', { gpu: { 'nvidia.com/gpu': 8 } });
    const objects = [flavor('gpu'), quota, inNamespace('default', localQueue('main', 'main'))];
    save(t, 'queues.yaml', objects.map((object) => JSON.stringify(object)).join('\n---\n'));
    // One job waits for the two hours that the other takes.
    expect(await follow()).toMatch(/main +2 +1h /);
  },

  async 'troubleshooting: Troubleshooting'(t, follow) {
    await applyExamples(t, 'first-queue/queue.yaml');
    await t.create(inNamespace('default', job('train', 'main', { cpu: 1 })));
    const { train } = await jobsReach(t, { train: 'standard' });
    const printed = await follow({ 'job-train-3f2a1': train.metadata.name });
    expect(printed).toMatch(/0 errors, .*everyone.*job\/train.*QuotaReserved/s);
  },
};

/** One after another on one release, which starts empty. */
const installing = {
  async 'install: With Helm'(release, follow) {
    await follow();
    await release.rollOut(sluice);
    expect((await release.api.get(DEPLOYMENT)).spec.replicas).toBe(2);
  },

  async 'metrics: Scraping'({ sandbox }, follow) {
    await follow();
    const ask = 'kubectl auth can-i get /metrics --as=system:serviceaccount:monitoring:prometheus-k8s';
    expect(await runInShell(ask, sandbox)).toBe('yes\n');
  },

  async 'dashboard: In a cluster'({ api }, follow) {
    await follow();
    const metadata = { namespace: 'kueue-system', name: 'kueue-dashboard' };
    expect((await api.get({ apiVersion: 'v1', kind: 'Service', metadata })).spec.ports).toMatchObject([{ port: 80 }]);
  },

  async 'migrating: 1. Check'(_, follow) {
    expect(await follow()).toContain('disturb nothing');
  },

  async 'migrating: 2. Take over'(release, follow) {
    await follow({ TAG: 'next' });
    expect(await imageOf(release)).toBe('REGISTRY/sluice:next');
  },

  async 'migrating: 3. The way back'(release, follow) {
    await follow();
    expect(await imageOf(release)).toBe('REGISTRY/sluice:TAG');
  },

  async 'install: Without Helm'(release, follow) {
    await release.helm('uninstall', 'kueue');
    const configuration = { apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration' };
    writeFileSync(join(release.sandbox.directory, 'sluice.yaml'), JSON.stringify(configuration));
    await follow({ TAG: 'plain' });
    expect(await imageOf(release)).toBe('REGISTRY/sluice:plain');
  },
};

const imageOf = async ({ api }) => (await api.get(DEPLOYMENT)).spec.template.spec.containers[0].image;

async function clearAway(t) {
  await t.kubectl(['delete', 'jobs', '--all', '--all-namespaces']);
  await t.eventually(async () => expect(await t.api.list(Workload, 'default')).toEqual([]), 60);
}

function follower(section, sandbox) {
  return (values = {}) => {
    const filledIn = Object.entries(values).reduce((text, entry) => text.replaceAll(...entry), runnable(section));
    return runInShell(`ln -sf '${repository}'{examples,packages} .\n${filledIn}`, sandbox);
  };
}

test('no section is left out', () => {
  const due = [...commands.keys()].filter((section) => runnable(section) && !TESTED_ELSEWHERE.test(section));
  expect(Object.keys({ ...operating, ...installing }).toSorted()).toEqual(due.toSorted());
});

scenario.for(Object.keys(operating))('%s', { concurrent: false }, async (section, { t }) => {
  await clearAway(t);
  await operating[section](t, follower(section, t.cluster.sandbox));
});

test('installing, upgrading and going back', { concurrent: false }, async () => {
  expect.assertions(Object.keys(installing).length);
  await using release = await startRelease();
  release.sandbox.startControllers();
  for (const [section, step] of Object.entries(installing)) await step(release, follower(section, release.sandbox));
});
