// The dashboard with real names, left open while its cluster changes. The tests run in order.
import { launchBrowser, openTab } from '../harness/browser.ts';
import { serve } from '../harness/dashboard.ts';
import { createScenario } from '../harness/scenario.ts';
import { suite } from '../harness/suite.ts';
import { HOSTNAME, clusterQueue, cohort, flavor, job, localQueue, node } from '../lib/objects.ts';
import { pod, priorityClass, range, timestamp, topology } from '../lib/objects.ts';
import { activate, admissionCheck, nextSecond } from '../lib/scheduling.ts';

const [GPU, RACK] = ['nvidia.com/gpu', 'example.com/rack'];
const A100 = 'nvidia-a100-80gb-us-central1-ondemand';
const CPUS = 'n2-standard-64-us-central1-spot';
const GANG = 'llama-70b-pretrain-long-context-ablation';
const inOrder = { concurrent: false, tags: ['own-manager', 'simulated-nodes'] };

const nodeName = (i) => `gke-prod-a3-highgpu-pool-7f3c9a1e-000${i}`;
const gpuNode = (i) =>
  node(nodeName(i), { pool: 'a100', [RACK]: `us-central1-a-rack-${i >> 3}` }, { [GPU]: 8, pods: 9 });
const inRack = { template: { annotations: { 'kueue.x-k8s.io/podset-required-topology': RACK } } };
const gang = job(GANG, 'training', { [GPU]: 8 }, { pods: 3, completionMode: 'Indexed', ...inRack });
const cpuQueue = (name, cpu, spec?) => clusterQueue(name, { [CPUS]: { cpu } }, spec);
const policy = (name, queue, runtime) => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind: 'QueuePolicy',
  metadata: { name },
  spec: { targetRef: { kind: 'ClusterQueue', name: queue }, runtime },
});

const test = suite().extend({
  world: [
    async ({ cluster }, use) => {
      const team = await createScenario(cluster, 'foundation-models-research');
      await using browser = await launchBrowser();
      using dashboard = await serve(cluster.kubeconfig);
      await use({ team, browser, url: dashboard.url });
    },
    { scope: 'file' },
  ],
  async tab({ world }, use) {
    await using tab = await openTab(world.browser, world.url, { timezoneId: 'Asia/Tokyo' });
    await use(tab);
  },
});

const pathOf = async (team, object) => `/workload/${team.namespace}/${(await team.workloadOf(object)).metadata.name}`;

async function withQueue(team, queue, name = queue.metadata.name) {
  await team.create(queue, localQueue(name, queue.metadata.name));
  await team.reaches(queue, 'Active');
  return queue;
}

test('from an empty cluster to loans, kept quota and a cut', inOrder, async ({ world: { team }, tab }) => {
  await tab.page.goto('/');
  await tab.shows(/no queue yet.*Create a ResourceFlavor/);
  await team.create(flavor(CPUS), ...['left', 'right'].map((name) => cohort(name, undefined, { parentName: 'top' })));
  await withQueue(team, cpuQueue('busy', 2, { cohortName: 'left' }));
  await withQueue(team, cpuQueue('keeper', { nominalQuota: 4, lendingLimit: 0 }, { cohortName: 'left' }));
  await withQueue(team, cpuQueue('idle', 4, { cohortName: 'right' }));
  const lone = await withQueue(team, cpuQueue('lone', 8));
  await team.admitted(await team.create(job('over', 'lone', { cpu: 6 })));
  await team.admitted(await team.create(job('borrower', 'busy', { cpu: 6 })));
  for (const text of [/left.*4 borrowed, 4 kept back/, /keeper.*4 kept back, may lend none/, /right.*4 lent/])
    await tab.shows(text, '.branch');
  await team.patch(lone, cpuQueue('lone', 2));
  await tab.shows(/lone.*6 of 2, 4 over/, '.branch');
});

test('jobs that are not in line show with their reasons', inOrder, async ({ world: { team }, tab }) => {
  await tab.page.goto('/');
  await team.create(localQueue('paused', 'idle', { stopPolicy: 'Hold' }));
  await team.create(job('held', 'paused', { cpu: '3m' }), job('lost', 'trainig', { cpu: 2 }));
  await tab.shows(/Waiting2/, '.tiles');
  await tab.shows(/does not exist \(1\).*job\/lost.*2 cpu.*trainig/);
  await tab.shows(/idle.*1 waiting/, '.branch');
  for (const path of ['/cluster-queue/idle', `/local-queue/${team.namespace}/paused`]) {
    await tab.page.goto(path);
    await tab.shows(/in order \(1\).*job\/held.*3m cpu.*paused/);
  }
});

test('a job that waits for a check, and a flavor that is being deleted', inOrder, async ({ world: { team }, tab }) => {
  await activate(team, await team.create(admissionCheck('capacity')));
  await team.create(flavor('retired'));
  const checks = { admissionChecksStrategy: { admissionChecks: [{ name: 'capacity' }] } };
  await withQueue(team, clusterQueue('checked', { retired: { memory: '2Ti' } }, checks));
  await tab.page.goto('/cluster-queue/checked');
  await team.create(job('unchecked', 'checked', { memory: '512Mi' }));
  await tab.shows(/not admitted yet \(1\).*job\/unchecked.*check capacity is Pending.*Running \(0\)/);
  await team.delete(flavor('retired'));
  await tab.shows(/retired.*Deleting/, '.meter');

  await team.create(flavor('small'), clusterQueue('small', { small: { memory: '512Mi' } }));
  await tab.page.goto('/cluster-queues?sort=quota');
  await tab.shows(/small.*512 MiB memory.*checked.*2 TiB memory/);
});

test("an explanation follows quota and policy, on the reader's clock", inOrder, async ({ cluster, world, tab }) => {
  const { team } = world;
  await team.create(policy('z-older', 'timed', { default: '2h' }));
  await nextSecond();
  await team.create(policy('a-newer', 'timed', { default: '5h' }));
  const queue = await withQueue(team, cpuQueue('timed', 2));
  await team.admitted(await team.create(job('first', 'timed', { cpu: 2 })));
  const second = await team.workloadReaches(
    await team.create(job('second', 'timed', { cpu: 2 })),
    'QuotaReserved',
    'False',
  );
  await tab.page.goto(await pathOf(team, second));
  await tab.shows(/Expected start: by [^,]+, [\d:]+ GMT\+9/);
  await team.patch(queue, cpuQueue('timed', 1));
  await tab.shows(/never/i, '.prose');

  using restarted = await serve(cluster.kubeconfig);
  await tab.page.goto(`${restarted.url}/cluster-queue/timed`);
  await tab.shows('Default time limit2h');
  await team.delete(policy('z-older'));
  await tab.shows('Default time limit5h');
});

test('the timeline and the YAML follow changes that no row shows', inOrder, async ({ world: { team }, tab }) => {
  const running = await team.workloadOf(job('first', 'timed', {}));
  await tab.page.goto(await pathOf(team, running));
  await tab.shows('Admitted is True', '.timeline');
  const ready = {
    type: 'example.com/Ready',
    status: 'True',
    reason: 'Seen',
    message: '',
    lastTransitionTime: timestamp(),
  };
  await team.updateStatus(running, ({ status }) => status.conditions.push(ready));
  await tab.shows('example.com/Ready is True', '.timeline');
  await team.patch(running, { metadata: { annotations: { note: 'added-later' } } });
  await tab.shows('note: added-later', 'details');
});

test('each preemption has its own time', inOrder, async ({ world: { team }, tab, expect }) => {
  await team.create(priorityClass('urgent', 100));
  await withQueue(team, cpuQueue('contested', 1, { preemption: { withinClusterQueue: 'LowerPriority' } }));
  const victim = await team.admitted(await team.create(job('victim', 'contested', { cpu: 1 })));
  await tab.page.goto(await pathOf(team, victim));
  const labels = { 'kueue.x-k8s.io/priority-class': 'urgent' };
  const urgent = await team.admitted(await team.create(job('urgent', 'contested', { cpu: 1 }, { labels })));
  await team.patch(urgent, { spec: { active: false } });
  await team.admitted(victim);
  await nextSecond();
  await nextSecond();
  await team.patch(urgent, { spec: { active: true } });
  await tab.shows(/Event Preempted.*job-urgent.*Event Preempted.*job-urgent.*preemption 2/, '.timeline');
  const entries = tab.page.locator('.timeline li').filter({ hasText: /Event PreemptedPreempted/ });
  expect(new Set(await entries.locator('time').allTextContents()).size).toBe(2);
  const { status } = await team.workloadReaches(victim, 'QuotaReserved', 'False');
  const timeOf = (wanted) => Date.parse(status.conditions.find(({ type }) => type === wanted).lastTransitionTime);
  expect(timeOf('Requeued')).toBeGreaterThanOrEqual(timeOf('Evicted'));
});

test("the map follows nodes and Pods, and shows the Pods' own ranks", inOrder, async ({ world: { team }, tab }) => {
  const leaf = (i, text) => tab.shows(new RegExp(`${nodeName(i)}.*${text}`), '.leaf');
  const gpus = flavor(A100, { nodeLabels: { pool: 'a100' }, topologyName: 'racks' });
  await team.create(
    ...range(3).map(gpuNode),
    topology('racks', [RACK, HOSTNAME]),
    topology('second', [HOSTNAME]),
    gpus,
  );
  const levels = ['company', 'research-and-development', 'machine-learning', 'foundation-models', 'pretraining'];
  await team.create(...levels.slice(1).map((name, i) => cohort(name, undefined, { parentName: levels[i] })));
  const quotas = [{ [A100]: { [GPU]: 32 } }, { [CPUS]: { cpu: 512, memory: '2Ti', 'ephemeral-storage': '8Ti' } }];
  await withQueue(
    team,
    clusterQueue('foundation-models-pretraining', quotas, { cohortName: 'pretraining' }),
    'training',
  );
  const { metadata } = await team.admitted(await team.create(gang));
  await tab.page.goto(`/topology?topology=racks&workload=${team.namespace}/${metadata.name}`);
  await leaf(0, 'full.*main rank 0');

  await team.create(gpuNode(3));
  await leaf(3, '8 free');
  const pods = await team.running(`job-name=${GANG}`, 3);
  await team.delete(gpuNode(0));
  await leaf(3, GANG);
  await team.delete(pods.find(({ spec }) => spec.nodeName === nodeName(0)));
  await leaf(3, 'main rank 0');
  await leaf(1, 'main rank 1');

  await team.create(...[4, 5, 8, 9].map(gpuNode));
  await team.patch(gpuNode(4), { spec: { unschedulable: true } });
  await leaf(4, '8 unavailable.*cordoned');
  await team.patch(gpuNode(5), { spec: { taints: [{ key: 'repair', effect: 'NoSchedule' }] } });
  await leaf(5, '8 unavailable.*tainted repair:NoSchedule');
  await team.patch(gpuNode(8), { metadata: { labels: { pool: 'other' } } });
  await leaf(8, '8 unavailable.*in no flavor');
  const plain = pod('plain', undefined, { [GPU]: 3 }, { nodeName: nodeName(9) });
  await team.create({ ...plain, metadata: { name: 'plain', finalizers: ['example.com/hold'] } });
  await leaf(9, '5 free.*Other Pods take 3');
  await team.create(gpuNode(7), job('unindexed', 'training', { [GPU]: 8 }, inRack));
  await team.running('job-name=unindexed', 1);
  await tab.page.getByRole('button', { name: 'unindexed' }).click();
  await leaf(7, `★ unindexed ×1 ${team.namespace}$`);

  await tab.page.getByLabel('Search').fill('cordoned');
  await tab.shows('1 of 8');
  await team.create(flavor('same-nodes', { nodeLabels: { pool: 'a100' }, topologyName: 'second' }));
  await tab.page.goto('/topology?topology=second');
  await leaf(1, `full.*${GANG}`);
});

test.for([390, 1024, 1920])('no text is cut at %d px', inOrder, async (width, { world: { team }, tab, expect }) => {
  const { page } = tab;
  await page.setViewportSize({ width, height: 900 });
  const { metadata } = await team.workloadOf(gang);
  const views = {
    '/': /fullest resources.*pretraining/,
    '/workloads': GANG,
    '/local-queues': 'training',
    '/cluster-queues': 'pretraining',
    '/cohorts': 'pretraining',
    '/resource-flavors': A100,
    '/cohort/company': A100,
    [`/resource-flavor/${A100}`]: 'pretraining',
    '/cluster-queue/foundation-models-pretraining': GANG,
    [`/local-queue/${team.namespace}/timed`]: 'job/second',
    [await pathOf(team, job('second', '', {}))]: /has waited.*Created/s,
    [`/topology?topology=racks&workload=${team.namespace}/${metadata.name}`]: 'rank 0',
  };
  for (const [path, text] of Object.entries(views)) {
    await page.goto(path);
    await tab.shows(text);
    const cut = await page
      .locator('html, main :not(details *, .plot, .plot *)')
      .evaluateAll((all) =>
        all
          .filter((each) => each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1)
          .map((each) => each.outerHTML.slice(0, 120)),
      );
    expect.soft(cut, `on ${path}`).toEqual([]);
    for (const colorScheme of process.env.SLUICE_E2E_SCREENSHOTS ? ['light', 'dark'] : []) {
      await page.emulateMedia({ colorScheme });
      const name = `${width}-${colorScheme}${path.split(/[/?]/, 2).join('-')}`;
      await page.screenshot({ path: `${process.env.SLUICE_E2E_SCREENSHOTS}/${name}.png`, fullPage: true });
    }
  }
  expect(tab.errors).toEqual([]);
});

test("focus is not hidden under a list's header", inOrder, async ({ tab: { page }, expect }) => {
  await page.setViewportSize({ width: 1024, height: 500 });
  await page.goto('/workloads');
  await page.locator('tbody a').last().focus();
  for (let presses = 0; presses < 12; presses++) {
    await page.keyboard.press('Shift+Tab');
    const [header, focused] = [await page.locator('thead').boundingBox(), await page.locator(':focus').boundingBox()];
    expect(focused.y).toBeGreaterThanOrEqual(header.y + header.height);
  }
});

test('a new page opens at its top, and a warning stays in view', inOrder, async ({ cluster, tab, expect }) => {
  const { page } = tab;
  using dashboard = await serve(cluster.kubeconfig);
  await page.setViewportSize({ width: 390, height: 500 });
  await page.goto(dashboard.url);
  await page.getByRole('link', { name: 'timed', exact: true }).click();
  await tab.shows('job/second');
  expect(await page.evaluate('scrollY')).toBe(0);
  await page.evaluate('scrollTo(0, 600)');
  dashboard.child.kill('SIGINT');
  const { y } = await page.getByRole('alert').boundingBox();
  expect([y >= 0 && y < 100, await page.evaluate('scrollY > 500')]).toEqual([true, true]);
});

test(
  'a map of 5,000 nodes draws a part, and brings the chosen job into view',
  inOrder,
  async ({ world, tab, expect }) => {
    const { page } = tab;
    const workload = `${world.team.namespace}/${(await world.team.workloadOf(gang)).metadata.name}`;
    const leaves = range(5000).map((i) => ({
      path: [`rack-${Math.floor(i / 16)}`, nodeName(i)],
      room: { [GPU]: { capacity: 8, free: i === 4900 ? 0 : 8, unavailable: 0, otherPods: 0 } },
      obstacles: [],
      terminating: 0,
      placedPods: i === 4900 ? [{ workload, podSet: 'main', pods: 1, ranks: [7] }] : [],
    }));
    await page.route('/api/map/**', (route) => route.fulfill({ json: leaves }));
    await page.goto(`/topology?workload=${workload}`);
    await page.waitForFunction(
      () => document.querySelector('.leaf.chosen')?.getBoundingClientRect().bottom <= innerHeight,
    );
    expect(await page.locator('.leaf').count()).toBe(16);
    await page.getByLabel('Search').fill('0003333');
    await tab.shows(nodeName(3333), '.leaf');
  },
);
