// `sluice status`, `doctor`, `populate` and `import`.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { repository, run, sluice, start } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { attempt, output } from '../lib/command-line.ts';
import { clusterQueue, condition, flavor, holds, job, localQueue, node, pod, QUEUE, Workload } from '../lib/objects.ts';
import { API_SERVICE } from '../lib/observing.ts';

const test = suite({ config: { leaderElection: { leaderElect: true, leaseDuration: '60s', renewDeadline: '50s' } } });
const alone = { concurrent: false };
const longPoll = { timeout: 60_000, interval: 200 };

function file(t, name, text) {
  const path = join(t.cluster.sandbox.directory, t.name(name));
  writeFileSync(path, text);
  return path;
}

const inBackground = (t, ...words) => start([...sluice, ...words, '--kubeconfig', t.cluster.kubeconfig]);

test('doctor finds nothing wrong with a sound cluster, and then each thing that is', alone, async ({ t, expect }) => {
  await t.queue({ cpu: 1 });
  // The API server probed it before the manager listened, and backs off before it looks again.
  await t.eventually(() => t.reaches(API_SERVICE, 'Available'), 60);
  expect(await output(t, 'doctor')).toContain('0 errors, 0 warnings.');

  const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: 'c1f6bfd2.kueue.x-k8s.io' } };
  await t.create(
    {
      ...lease,
      spec: {
        holderIdentity: 'rival',
        leaseDurationSeconds: 600,
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    },
    clusterQueue(t.name('typo'), { mising: { cpu: 1 } }),
    flavor(t.name('absent'), { nodeLabels: { pool: 'gone' } }),
    localQueue('dangling', 'nowhere'),
  );
  await t.staysPending(await t.create(job('huge', 'main', { cpu: 9 })));
  await t.manager.stop('SIGTERM');
  const { status, stdout } = await attempt(t, 'doctor');
  await t.manager.start();
  expect(status).toBe(1);
  for (const told of [
    /cannot call the webhooks/,
    /Fix: .*create resourceflavor mising/,
    /"nowhere".*dangling/,
    /No node has the labels/,
    /job-huge.* cannot start/,
  ]) {
    expect(stdout).toMatch(told);
  }
  await t.eventually(
    async () => expect((await attempt(t, 'doctor')).stdout).toMatch(/2 managers lead at once: .*rival/),
    60,
  );
  expect((await attempt(t, 'doctor --as nobody')).stdout).toMatch(/^skipped +CRDs\n.*forbidden/);
});

test('status shows borrowing and what waits, and follows it with --watch', async ({ t, expect }) => {
  const cohortName = t.name('research');
  const cq = await t.queue({ cpu: 2 }, { cohortName });
  await t.create(clusterQueue(t.name('lender'), { [t.name('default')]: { cpu: 2 } }, { cohortName }));
  const large = await t.create(job('large', 'main', { cpu: 3 }));
  await t.admitted(large);
  await t.staysPending(await t.create(job('next', 'main', { cpu: 2 })));

  using watching = inBackground(t, 'status', cohortName, '--watch');
  await expect
    .poll(() => watching.output.stdout, longPoll)
    .toMatch(/3 of 4\n.*1 admitted, 1 waiting\n.*3 of 2, 1 borrowed\n.*job\/next +waits/);
  expect(JSON.parse(await output(t, `status ${cq.metadata.name} -o json`)).roots).toMatchObject([
    { waiting: 1, usage: [{ resource: 'cpu', used: '3', quota: '2' }], waiters: [{ name: `${t.namespace}/job/next` }] },
  ]);
  await t.complete(large);
  await expect.poll(() => watching.output.stdout, longPoll).toMatch(/2 of 4\n.*1 admitted, 0 waiting/);
  watching.child.kill('SIGINT');
  expect(await watching.ended).toMatchObject({ status: 0, stderr: '', stdout: expect.not.stringContaining('\u001B') });
});

test('populate follows namespaces, and leaves a LocalQueue of another ClusterQueue as it is', async ({ t, expect }) => {
  const labels = { populated: t.namespace };
  const namespace = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: t.name(name), labels } });
  const queueIn = (name, target?) => ({
    ...localQueue('team', target),
    metadata: { namespace: t.name(name), name: 'team' },
  });
  const cq = clusterQueue(t.name('cq'), [], { namespaceSelector: { matchLabels: labels } });
  await t.create(cq, namespace('early'), namespace('taken'), queueIn('taken', 'other'));
  const config = file(
    t,
    'populator.yaml',
    `localQueueName: team\nmanagedJobsNamespaceSelector: ${JSON.stringify({ matchLabels: labels })}`,
  );
  // The other scenarios' ClusterQueues select every namespace, and the oldest gets the name.
  const served = async (name) => (await t.get(queueIn(name)))?.metadata.labels;

  expect(await output(t, `populate --dry-run --config ${config}`)).toContain(
    `${t.name('early')}/team would be created`,
  );
  expect(await served('early')).toBeUndefined();

  // It gets the rights that the chart gives it, and no other.
  const chart = [
    'template',
    'kueue',
    `${repository}packages/chart`,
    '--namespace',
    t.namespace,
    '--set',
    'populator.enabled=true',
  ];
  const rendered = await run(['helm', ...chart, '--show-only', 'templates/populator.yaml']);
  await t.kubectl(['apply', '--filename', file(t, 'rendered.yaml', rendered.stdout)]);
  using populator = inBackground(
    t,
    'populate',
    '--config',
    config,
    '--as',
    `system:serviceaccount:${t.namespace}:kueue-populator`,
  );
  await expect.poll(() => served('early'), longPoll).toEqual({ 'kueue.x-k8s.io/auto-generated': 'true' });
  await t.create(namespace('late'));
  await expect.poll(() => served('late'), longPoll).toBeDefined();
  const events = async () =>
    (await t.api.list({ apiVersion: 'events.k8s.io/v1', kind: 'Event' }, 'default'))
      .map(({ reason, note }) => `${reason} ${note}`)
      .join('\n');
  await expect.poll(events, longPoll).toMatch(new RegExp(`LocalQueueCreated .*${t.name('late')}/team`));
  expect(await events()).toMatch(new RegExp(`LocalQueueExists .*${t.name('taken')}/team`));
  expect(await t.get(queueIn('taken'))).toMatchObject({ metadata: { generation: 1 }, spec: { clusterQueue: 'other' } });
  populator.child.kill('SIGTERM');
  expect((await populator.ended).status).toBe(0);
});

test('import checks every Pod first, and names what stands in the way', async ({ t, expect }) => {
  await t.queue({ cpu: 1 });
  const of = (team, requests = { cpu: 1 }) => pod(team, undefined, requests, { labels: { team } });
  await t.create(of('fine'), of('lost'), of('unmapped'), of('greedy', { memory: '1Gi' }));
  const line = 'import --queuelabel team --queuemapping fine=main,greedy=main,lost=typo --dry-run=false';
  const { status, stderr } = await attempt(t, line);
  expect(status).toBe(1);
  for (const told of [/greedy: .*does not cover memory/, /lost: there is no LocalQueue .*typo/, /unmapped: no rule/])
    expect(stderr).toMatch(told);
  expect(await t.list(Workload)).toEqual([]);
  expect(await attempt(t, `${line} --as nobody`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('forbidden'),
  });
});

test(
  "imported Pods hold quota on their node's flavor, and the Pod integration then takes them over",
  alone,
  async ({ t, expect }) => {
    const [first, second] = [t.name('first'), t.name('second')];
    const cq = clusterQueue(t.name('cq'), { [first]: { cpu: 9 }, [second]: { cpu: 1 } });
    await t.create(
      node(second, { pool: second }, { cpu: 8, 'example.com/disk': 2 }),
      flavor(first, { nodeLabels: { pool: first } }),
      flavor(second, { nodeLabels: { pool: second } }),
      cq,
      localQueue('main', cq.metadata.name),
    );
    const running = (name, team) =>
      pod(name, undefined, { cpu: 1, 'example.com/disk': 1 }, { labels: { team }, nodeName: second });
    await t.create(running('a', 'ours'), running('b', 'ours'), pod('other', undefined, { cpu: 1 }));
    const [a, b] = await t.running('team', 2);
    const rules = file(t, 'mapping.yaml', '- match: {labels: {team: ours}}\n  toLocalQueue: main\n- skip: true\n');
    const line = `import --queuemapping-file ${rules} --exclude-resource-prefixes example.com/ --add-labels imported=yes`;

    expect(await output(t, line)).toContain('2 Pods to import, 1 to skip');
    expect(await t.list(Workload)).toEqual([]);
    expect(await output(t, `${line} --dry-run=false`)).toContain('Imported 2 Pods');
    expect(await output(t, `${line} --dry-run=false`)).toContain('0 Pods to import, 3 to skip');

    const workload = await t.workloadOf(a);
    expect([condition(workload, 'Admitted').reason, holds(workload, 'PodsReady')]).toEqual(['Imported', true]);
    expect(workload.status.admission.podSetAssignments).toEqual([
      { name: 'main', count: 1, flavors: { cpu: second }, resourceUsage: { cpu: '1' } },
    ]);
    expect((await t.get(a)).metadata.labels).toMatchObject({
      [QUEUE]: 'main',
      'kueue.x-k8s.io/managed': 'true',
      imported: 'yes',
    });
    const used = async () => (await t.get(cq)).status.flavorsUsage?.[1].resources[0].total;
    await expect.poll(used, longPoll).toBe('2');

    await t.manager.stop('SIGTERM');
    await t.manager.start({ integrations: { frameworks: ['batch/job', 'pod'] } });
    await t.endPods([b]);
    await expect.poll(used, longPoll).toBe('1');
    expect(await t.running('team', 1)).toMatchObject([{ metadata: { uid: a.metadata.uid } }]);
    expect((await t.workloadOf(a)).metadata.uid).toBe(workload.metadata.uid);
  },
);
