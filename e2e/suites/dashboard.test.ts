// One small cluster, looked at through the dashboard in a real browser. The tests run in order.
import { get } from 'node:http';

import { launchBrowser, openTab } from '../harness/browser.ts';
import { serve } from '../harness/dashboard.ts';
import { createScenario } from '../harness/scenario.ts';
import { suite } from '../harness/suite.ts';
import { faults, startProxy } from '../kube/proxy.ts';
import { HOSTNAME, clusterQueue, flavor, job, localQueue, node, range, topology } from '../lib/objects.ts';
import { tokenOf } from '../lib/observing.ts';
import { nextSecond } from '../lib/scheduling.ts';

const [GPU, RACK] = ['example.com/gpu', 'example.com/rack'];
const MARKUP = '<img src=x onerror=alert(1)>';
const inOrder = { concurrent: false, tags: ['own-manager', 'simulated-nodes'] };

const gang = (name, pods, annotations) =>
  job(
    name,
    'main',
    { [GPU]: 2 },
    {
      pods,
      annotations,
      completionMode: 'Indexed',
      template: { annotations: { 'kueue.x-k8s.io/podset-required-topology': RACK } },
    },
  );

/** vision has 4 GPUs and uses 8, speech has preempted its `sweep` for 8 of its own 12, and two of vision's Jobs wait. */
async function setUp(cluster) {
  const [vision, speech] = [await createScenario(cluster, 'vision'), await createScenario(cluster, 'speech')];
  const nodes = range(4).map((i) => node(`n${i}`, { pool: 'gpu', [RACK]: `r${i >> 1}` }, { [GPU]: 4, pods: 10 }));
  await vision.create(
    ...nodes,
    topology('racks', [RACK, HOSTNAME]),
    flavor('h100', { nodeLabels: { pool: 'gpu' }, topologyName: 'racks' }),
  );
  for (const [team, gpus] of [
    [vision, 4],
    [speech, 12],
  ]) {
    const spec = { cohortName: 'research', preemption: { reclaimWithinCohort: 'Any' } };
    await team.create(
      clusterQueue(team.namespace, { h100: { [GPU]: gpus } }, spec),
      localQueue('main', team.namespace),
    );
  }
  const policy = {
    targetRef: { kind: 'Cohort', name: 'research' },
    runtime: { max: '8h' },
    budget: { period: 'Week', hours: { [GPU]: 900 } },
  };
  await vision.create({
    apiVersion: 'sluice.dev/v1alpha1',
    kind: 'QueuePolicy',
    metadata: { name: 'research' },
    spec: policy,
  });
  await vision.admitted(await vision.create(gang('train', 4)));
  await nextSecond();
  await vision.admitted(await vision.create(gang('sweep', 4, { 'sluice.dev/user': 'ann' })));
  await speech.admitted(await speech.create(gang('transcribe', 4)));
  await nextSecond();
  await vision.workloadReaches(await vision.create(gang('later', 3)), 'QuotaReserved', 'False');
  return { vision, speech };
}

const test = suite().extend({
  world: [
    async ({ cluster }, use) => {
      const teams = await setUp(cluster);
      await using browser = await launchBrowser();
      using dashboard = await serve(cluster.kubeconfig);
      await use({ ...teams, browser, url: dashboard.url });
    },
    { scope: 'file' },
  ],
});

const pathOf = async (team, name) =>
  `/workload/${team.namespace}/${(await team.workloadOf(gang(name, 1))).metadata.name}`;

test.for(['light', 'dark'])(
  'every view shows the cluster, accessibly and with no error: %s',
  inOrder,
  async (colorScheme, { world, expect }) => {
    await using tab = await openTab(world.browser, world.url, { colorScheme });
    const views = {
      '/': [/vision.*2 waiting.*8 of 4, 4 borrowed/, /speech.*8 of 12, 4 lent/],
      '/workloads': [/job\/sweep.*Waiting/, '4 of 4'],
      '/local-queues': [/main.*speech/],
      '/cluster-queues': [/vision.*research.*Active/],
      '/cohorts': [/research.*16 gpu/],
      '/resource-flavors': [/h100.*pool=gpu/],
      '/cohort/research': ['16 of 16'],
      '/resource-flavor/h100': [/racks.*8 of 4/],
      '/cluster-queue/vision': [
        /1job\/sweep.*2job\/later.*Running \(1\).*job\/train/,
        /8h.*of 900 hours a week/,
        'latest 8',
      ],
      '/local-queue/vision/main': [/1job\/sweep.*2job\/later/],
      [await pathOf(world.vision, 'sweep')]: [
        'Job sweep',
        'It yielded to job/transcribe',
        /has waited.*1st of 2/,
        'Event Admitted',
      ],
      '/topology': [/r0 full.*n0/, 'train ×2'],
    };
    for (const [path, texts] of Object.entries(views)) {
      await tab.page.goto(path);
      for (const text of texts) await tab.shows(text);
      expect(await tab.violations(), `on ${path}`).toEqual([]);
      if (process.env.SLUICE_E2E_SCREENSHOTS) {
        await tab.page.screenshot({
          path: `${process.env.SLUICE_E2E_SCREENSHOTS}/${colorScheme}${path.split('/', 2).join('-')}.png`,
          fullPage: true,
        });
      }
    }
    expect(tab.errors).toEqual([]);
  },
);

test('search, filters and sorting are kept in the URL', inOrder, async ({ world, expect }) => {
  await using tab = await openTab(world.browser, world.url);
  const { page } = tab;
  await page.goto('/workloads');
  await page.getByLabel('State').selectOption('Running');
  await page.getByLabel('Search').fill('JOB/TRA');
  await page.getByRole('button', { name: 'Job' }).click();
  await page.getByRole('button', { name: 'Job' }).click();
  await page.reload();
  await tab.shows(/2 of 4.*job\/transcribe.*job\/train/);
  expect(new URL(page.url()).search).toBe('?state=Running&search=JOB%2FTRA&sort=-job');
  await page.goto('/workloads');
  await page.getByLabel('User').selectOption('ann');
  await tab.shows(/1 of 4.*job\/sweep/);
});

test("in a narrow window and by keyboard, a job's ranks show on the map", inOrder, async ({ world, expect }) => {
  await using tab = await openTab(world.browser, world.url, { viewport: { width: 375, height: 700 } });
  const { page } = tab;
  for (const path of ['/', '/workloads', '/cluster-queue/vision', await pathOf(world.vision, 'train')]) {
    await page.goto(path);
    await tab.shows('gpu');
    expect(await page.evaluate('document.documentElement.scrollWidth'), `on ${path}`).toBe(375);
  }
  await page.getByRole('link', { name: 'Show on the map' }).press('Enter');
  await tab.shows(/main ranks 0–1.*main ranks 2–3/);
  await page.getByRole('button', { name: 'transcribe' }).first().press('Space');
  await tab.shows('Pods of job/transcribe');
});

test(
  'it shows no figure before the first data, and nothing of the previous page',
  inOrder,
  async ({ world, expect }) => {
    await using tab = await openTab(world.browser, world.url);
    const { page } = tab;
    const feed = Promise.withResolvers();
    await page.route('/api/feed', (route) => feed.resolve(route));
    await page.goto('/');
    await tab.shows('Loading');
    expect(await page.locator('main').textContent()).not.toMatch(/\d/);
    await (await feed.promise).continue();

    await page.getByRole('link', { name: 'vision' }).click();
    await page.getByRole('link', { name: 'job/sweep' }).click();
    await tab.shows('Event Admitted');
    await page.route('/api/object/**', () => {});
    await page.getByRole('link', { name: 'job/transcribe' }).click();
    await tab.shows('job/transcribe', 'h1');
    expect(await page.locator('main').textContent()).not.toMatch(/sweep|Preempt/);
  },
);

test(
  'a change shows without a reload, and markup in it stays text',
  inOrder,
  async ({ world: { browser, url, speech }, expect }) => {
    await using tab = await openTab(browser, url);
    await tab.page.goto('/workloads');
    await tab.shows('4 of 4');
    const waiting = await speech.workloadReaches(await speech.create(gang('marked', 9)), 'QuotaReserved', 'False');
    const finished = {
      type: 'Finished',
      status: 'True',
      reason: 'Failed',
      message: MARKUP,
      lastTransitionTime: '2026-01-01T00:00:00Z',
    };
    await speech.updateStatus(waiting, ({ status }) => status.conditions.push(finished));
    await tab.shows(MARKUP);
    await tab.page.getByRole('link', { name: 'job/marked' }).click();
    await tab.shows(MARKUP, '.timeline');
    expect([await tab.page.locator('main img').count(), tab.errors]).toEqual([0, []]);
    await speech.delete(gang('marked', 9));
  },
);

test('it says when the cluster or the server is lost, and recovers', inOrder, async ({ cluster, world, expect }) => {
  const proxy = await startProxy(cluster.kubeconfig);
  const flags = [`--server=${proxy.server}`];
  using first = await serve(cluster.kubeconfig, ...flags);
  await using tab = await openTab(world.browser, first.url);
  await tab.page.goto('/');
  await tab.shows('borrowed');
  const mend = proxy.inject(/./, faults.reset, Infinity);
  await tab.shows('cannot reach the cluster');
  mend();
  await tab.page.getByRole('alert').waitFor({ state: 'detached' });

  first.child.kill('SIGINT');
  expect((await first.ended).status).toBe(0);
  proxy.close();
  await tab.shows('connection to the dashboard is lost');
  using _second = await serve(cluster.kubeconfig, `--port=${new URL(first.url).port}`);
  await tab.page.getByRole('alert').waitFor({ state: 'detached' });
});

test(
  'on loopback it refuses other hosts and origins, and anything but reading',
  inOrder,
  async ({ world: { url }, expect }) => {
    const statusOf = (options) =>
      new Promise((resolve) =>
        get(`${url}/api/object/clusterqueues/vision`, options, (response) => resolve(response.resume().statusCode)),
      );
    const tries = [
      {},
      { headers: { host: 'example.com' } },
      { headers: { origin: 'http://example.com' } },
      { method: 'POST' },
    ];
    expect(await Promise.all(tries.map(statusOf))).toEqual([200, 403, 403, 405]);
    expect((await fetch(url)).headers.get('content-security-policy')).toContain("default-src 'none'");
  },
);

test(
  'with tokens, each caller sees what they may list, and updates only if they may watch',
  inOrder,
  async ({ cluster, world, expect }) => {
    const { browser, vision, speech } = world;
    const rules = [{ apiGroups: ['kueue.x-k8s.io'], resources: ['workloads', 'localqueues'], verbs: ['list'] }];
    await vision.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'lister' },
      rules,
    });
    const tokens = [
      await tokenOf(vision, 'member', 'kueue-batch-user-role'),
      await tokenOf(vision, 'lister', 'lister'),
    ];
    using dashboard = await serve(cluster.kubeconfig, '--require-token');
    await using member = await openTab(browser, dashboard.url);
    await using lister = await openTab(browser, dashboard.url);
    for (const [tab, tries] of [
      [member, ['wrong', tokens[0]]],
      [lister, [tokens[1]]],
    ]) {
      await tab.page.goto('/workloads');
      for (const token of tries) {
        await tab.page.getByLabel('Token').fill(token);
        await Promise.all([tab.page.waitForEvent('load'), tab.page.getByLabel('Token').press('Enter')]);
      }
      await tab.shows('3 of 3');
    }

    await speech.workloadReaches(await speech.create(gang('secret', 9)), 'QuotaReserved', 'False');
    await vision.create(gang('news', 9));
    await member.shows(/4 of 4.*job\/news/);
    await lister.shows(/not watch them.*3 of 3/);
    const sweep = await pathOf(vision, 'sweep');
    await member.page.goto(sweep);
    await member.shows(/Position1.*Why it waits.*has waited.*1st of.*does not fit.*a job of another namespace/s);
    expect(await member.page.locator('main').textContent()).not.toMatch(/speech|transcribe/);
    await member.page.goto('/workloads');
    await member.shows('job/sweep');
    expect(await member.page.locator('main').textContent()).not.toMatch(/speech|transcribe/);
    await member.page.goto('/cluster-queues');
    await member.shows('You may not list ClusterQueues');

    const ask = (path, token) =>
      fetch(`${dashboard.url}/api/${path}`, { headers: token && { authorization: `Bearer ${token}` } });
    const forbidden = [
      `object${(await pathOf(speech, 'secret')).replace('workload', 'workloads')}`,
      'pending/clusterqueues/vision',
      'history/localqueues/speech/main',
      'map/topologies/racks',
    ];
    expect(await Promise.all(forbidden.map(async (path) => (await ask(path, tokens[0])).status))).toEqual([
      403, 403, 403, 403,
    ]);
    const { text } = await (await ask(`explain${sweep.replace('workload', 'workloads')}`, tokens[0])).json();
    expect(text).toMatch(/^\S+sweep\S* /);
    expect(text).not.toMatch(/secret|speech/);
    expect((await ask('feed')).status).toBe(401);
  },
);
