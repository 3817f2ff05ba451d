// The dashboard on a real control plane and in a real browser. No manager runs, so all its Workloads wait.
import { gzipSync } from 'node:zlib';
import { customResourceDefinitions, defaultConfiguration, kinds } from '@sluice/api';
import { serveDashboard } from '@sluice/dashboard';
import { silentLog, type Client } from '@sluice/kube';
import { startSandbox } from '@sluice/sandbox';
import { which } from '@sluice/sandbox/toolchain';
import { chromium, type Page } from 'playwright-core';
import { milliseconds, whole, type Benchmark } from './measure.ts';
import { workload } from './objects.ts';

const [WORKLOADS, QUEUES, AT_ONCE] = [20_000, 50, 16];

function submit(client: Client, index: number): Promise<unknown> {
  const { metadata, spec } = workload(index, `q${index % QUEUES}`, 1);
  return client.create(kinds.Workload, { metadata: { name: metadata.name, namespace: 'default' }, spec });
}

async function fill(client: Client): Promise<void> {
  const flavors = [{ name: 'default', resources: [{ name: 'cpu', nominalQuota: 100 }] }];
  for (let index = 0; index < QUEUES; index++) {
    const name = `q${index}`;
    const spec = { cohortName: `c${index % 5}`, resourceGroups: [{ coveredResources: ['cpu'], flavors }] };
    await client.create(kinds.ClusterQueue, { metadata: { name }, spec });
    await client.create(kinds.LocalQueue, { metadata: { name, namespace: 'default' }, spec: { clusterQueue: name } });
  }
  const indexes = Array.from({ length: WORKLOADS }).keys();
  const submitters = Array.from({ length: AT_ONCE }, async () => {
    for (const index of indexes) await submit(client, index);
  });
  await Promise.all(submitters);
}

/** The median wall time of five tries, from the start of an act until the page shows a text. */
async function timeUntil(page: Page, act: (round: number) => Promise<string>): Promise<string> {
  const times: number[] = [];
  for (let round = 0; round < 5; round++) {
    const start = performance.now();
    const text = JSON.stringify(await act(round));
    await page.waitForFunction(`document.body.textContent.includes(${text})`, undefined, { timeout: 120_000 });
    times.push(performance.now() - start);
  }
  return milliseconds(times.sort((a, b) => a - b)[2]!);
}

/** Runs in the page, and resolves with the times of 200 frames. */
const SCROLL = `(async () => {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < 200; last += times.at(-1)) {
    document.querySelector('.grid').scrollTop += 120;
    times.push((await new Promise(requestAnimationFrame)) - last);
  }
  return times;
})()`;

async function run(): Promise<Record<string, string>> {
  await using sandbox = await startSandbox({ controllers: false, definitions: customResourceDefinitions() });
  const { client } = sandbox;
  await fill(client);
  const options = { client, configuration: defaultConfiguration(), log: silentLog, host: '127.0.0.1', port: 0 };
  using dashboard = await serveDashboard(options);
  const args = ['--disable-gpu', '--disable-quic'];
  await using browser = await chromium.launch({ executablePath: which('chromium', process.env), args });
  // Playwright polls by evaluating text, which the page's policy forbids.
  const page = await browser.newPage({ baseURL: dashboard.url, bypassCSP: true });
  const script = page.waitForResponse(/\.js$/);

  const list = await timeUntil(page, () => page.goto('/workloads').then(() => `of ${whole(WORKLOADS)}`));
  const frames = (await page.evaluate<number[]>(SCROLL)).sort((a, b) => a - b);
  const change = await timeUntil(page, (round) =>
    submit(client, WORKLOADS + round).then(() => `of ${whole(WORKLOADS + round + 1)}`),
  );
  const code = await (await fetch((await script).url())).text();
  return {
    'the overview is usable': await timeUntil(page, () => page.goto('/').then(() => 'Who has the quota')),
    'the list of Workloads is usable': list,
    'a new Workload shows in it': change,
    'a frame while scrolling it': `median ${milliseconds(frames[100]!)}, 95th percentile ${milliseconds(frames[190]!)}`,
    'the script, gzipped': `${whole(gzipSync(code).length / 1000)} KB`,
  };
}

export const dashboardBenchmarks: readonly Benchmark[] = [
  { name: 'dashboard', about: '20,000 Workloads in 50 queues, in Chromium; wall times', onRequest: true, run },
];
