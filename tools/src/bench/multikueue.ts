import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Keys, kinds, type ClusterQueue } from '@sluice/api';
import { federate, startManager, startSandbox, type Sandbox } from '@sluice/sandbox';
import type { Benchmark } from './measure.ts';

const CLI = fileURLToPath(new URL('../../../packages/cli/src/main.ts', import.meta.url));
const AUDIT_POLICY = fileURLToPath(new URL('writes-policy.yaml', import.meta.url));
const JOB = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };
const QUEUE = 'main';

/** No controllers run, so the figures are those of dispatching alone. */
async function startCluster(clusters: AsyncDisposableStack): Promise<Sandbox> {
  const flags = { 'kube-apiserver': { 'audit-policy-file': AUDIT_POLICY, 'audit-log-path': '-' } };
  const sandbox = clusters.use(await startSandbox({ controllers: false, flags }));
  await startManager(sandbox, { command: [process.execPath, '--conditions=@sluice/source', CLI, 'run', '--local'] });
  return sandbox;
}

/** The writes to Jobs and Workloads that a client has sent so far, refused ones too. */
async function writesBy(userAgent: string, sandboxes: readonly Sandbox[]): Promise<number> {
  const logs = await Promise.all(
    sandboxes.map(({ components }) => readFile(components.get('kube-apiserver')!.log, 'utf8')),
  );
  return logs.join('').split(`"userAgent":"${userAgent}`).length - 1;
}

async function dispatch(hub: Sandbox, from: number, to: number): Promise<void> {
  const containers = [{ name: 'main', image: 'example.invalid/work:1', resources: { requests: { cpu: 1 } } }];
  for (let index = from; index < to; index++) {
    const metadata = { name: `job-${index}`, namespace: 'default', labels: { [Keys.queueName]: QUEUE } };
    await hub.client.create(JOB, { metadata, spec: { template: { spec: { restartPolicy: 'Never', containers } } } });
  }
  const queue = (): Promise<ClusterQueue | undefined> => hub.client.get(kinds.ClusterQueue, { name: QUEUE });
  while ((await queue())?.status?.admittedWorkloads !== to) await sleep(250);
}

export const multiKueueBenchmarks: Benchmark[] = [
  {
    name: 'multikueue',
    about: 'a hub dispatches 100 Jobs to three workers, and then 400 more, on real control planes',
    onRequest: true,
    async run() {
      await using clusters = new AsyncDisposableStack();
      const workers = [await startCluster(clusters), await startCluster(clusters), await startCluster(clusters)];
      const hub = await startCluster(clusters);
      await federate(hub, workers, { queue: QUEUE, quotaOf: (count) => ({ cpu: 200 * count }) });
      const writes = (): Promise<number[]> =>
        Promise.all([writesBy('sluice/', [hub]), writesBy('sluice-multikueue', workers)]);
      const figures: Record<string, string> = {};
      for (const [from, to] of [
        [0, 100],
        [100, 500],
      ] as const) {
        const [before, start] = [await writes(), performance.now()];
        await dispatch(hub, from, to);
        const seconds = (performance.now() - start) / 1000;
        // The last copies are still being removed.
        await sleep(5000);
        const [onHub, onWorkers] = (await writes()).map((count, i) => ((count - before[i]!) / (to - from)).toFixed(1));
        figures[`Jobs ${from + 1} to ${to}`] =
          `${seconds.toFixed(0)} s of wall time; writes per Job: ${onHub} to the hub, ${onWorkers} to the workers`;
      }
      return figures;
    },
  },
];
