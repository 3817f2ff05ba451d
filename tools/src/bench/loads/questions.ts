// `explain` and `status` from the command line, on a cluster of 50,000 Workloads.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { isTrue, kinds, timestamp, type Workload } from '@sluice/api';
import { store, trainingPod } from './backlog.ts';
import { inParallel, type Harness } from './harness.ts';
import { builtCommand } from './managers.ts';
import { flavor, job, queues, range, workload } from './manifests.ts';
import type { Shape } from './shapes.ts';

const [QUEUES, RUNNING_IN_EACH, SWEEP, AT_ONCE, PROBES] = [100, 20, 100, 20, 40];

const API = '/apis/query.sluice.dev/v1alpha1';

const nameOf = (index: number): string => `run-${String(index).padStart(6, '0')}`;
const median = (times: readonly number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1]!;

async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Each queue is full. Its Workloads come in sweeps of 100, and all have time limits. */
async function fill(harness: Harness, count: number, cohorts: number): Promise<void> {
  const preemption = { withinClusterQueue: 'LowerPriority' };
  const all = queues(QUEUES + 1, { cpu: 50 * RUNNING_IN_EACH }, (i) =>
    i < QUEUES ? { cohortName: `c${i % cohorts}`, preemption } : {},
  );
  await harness.create(flavor(), all);
  const read = async (name: string): Promise<Workload> =>
    (await harness.client.get<Workload>(kinds.Workload, { namespace: 'default', name }))!;
  const sample = workload('sample', 'q0', {}, { template: trainingPod(0) });
  await harness.create(sample);
  await harness.quiet();
  const running = await read('sample');
  await harness.client.delete(kinds.Workload, sample.object.metadata);
  await harness.quiet();

  const createdAt = Date.now() - count * 1000;
  const queueOf = (index: number): number => Math.floor(index / SWEEP) % QUEUES;
  const copy = (index: number, status: Workload['status']): Workload => {
    const queueName = `q${queueOf(index)}`;
    const identity = { name: nameOf(index), uid: randomUUID(), creationTimestamp: timestamp(createdAt + index * 1000) };
    const podSets = [{ ...running.spec.podSets[0]!, template: trainingPod(index) }];
    const maximumExecutionTimeSeconds = 3600 * (2 + (Math.floor(index / SWEEP) % 7));
    return {
      ...running,
      metadata: { ...running.metadata, ...identity, resourceVersion: undefined },
      spec: { ...running.spec, queueName, podSets, maximumExecutionTimeSeconds },
      status: status && { ...status, admission: status.admission && { ...status.admission, clusterQueue: queueName } },
    };
  };
  async function add(indexes: number[], statusOf: (index: number) => Workload['status']): Promise<void> {
    await harness.manager.stop();
    const sweeps = Map.groupBy(indexes, (index) => Math.floor(index / SWEEP));
    await inParallel([...sweeps.values()], (sweep) =>
      store(
        harness,
        sweep.map((index) => copy(index, statusOf(index))),
      ),
    );
    await harness.quiet();
    await harness.manager.start();
    await harness.quiet();
  }
  // The first that waits in each queue shows the status of the rest, so that the manager has no backlog to write.
  const isEarly = (index: number): boolean => index < QUEUES * SWEEP && index % SWEEP <= RUNNING_IN_EACH;
  await add(range(count).filter(isEarly), (index) => (index % SWEEP < RUNNING_IN_EACH ? running.status : undefined));
  const firsts = await Promise.all(range(QUEUES).map((queue) => read(nameOf(queue * SWEEP + RUNNING_IN_EACH))));
  await add(
    range(count).filter((index) => !isEarly(index)),
    (index) => firsts[queueOf(index)]!.status,
  );
}

/** The times from the creation of a Workload that fits until its admission is stored, one after another. */
async function admissions(harness: Harness, round: string, goesOn: (done: number) => boolean): Promise<number[]> {
  const times: number[] = [];
  while (goesOn(times.length)) {
    const probe = workload(`${round}-${times.length}`, `q${QUEUES}`, { cpu: '1m' });
    const admit = async (): Promise<void> => {
      await harness.create(probe);
      while (!isTrue(await harness.client.get<Workload>(kinds.Workload, probe.object.metadata), 'Admitted'))
        await sleep(5);
    };
    times.push(await timeOf(admit));
    await sleep(50);
  }
  return times;
}

export const questions =
  (cohorts: number): Shape =>
  async (harness, scaled) => {
    const count = Math.max(scaled(50_000), QUEUES * SWEEP);
    await fill(harness, count, cohorts);
    await admissions(harness, 'first', (done) => done < 1);
    // After a restart the API server takes up to 30 s to find that the API is back.
    const isServed = (): Promise<unknown> => harness.client.request({ method: 'GET', path: API }).catch(() => false);
    for (let tries = 0; tries < 60 && !(await isServed()); tries++) await sleep(1000);
    const [program, ...script] = builtCommand();
    const command = (line: string): Promise<number> =>
      timeOf(async () => {
        const words = [...script, ...line.split(' '), '-n', 'default', '--kubeconfig', harness.sandbox.kubeconfig];
        const { stderr } = await promisify(execFile)(program!, words);
        if (stderr) throw new Error(stderr);
      });
    const repeated = async (line: string): Promise<number> => {
      const times: number[] = [];
      while (times.length < 5) times.push(await command(line));
      return median(times);
    };
    const during = async (round: string, work: Promise<unknown>): Promise<number[]> => {
      let isDone = false;
      const [times] = await Promise.all([
        admissions(harness, round, () => !isDone),
        work.finally(() => (isDone = true)),
      ]);
      return times;
    };
    const explain = (index: number): string => `explain workload/${nameOf(index)}`;
    // Twenty commands would measure how two cores start twenty processes, so these go straight to the API server.
    const ask = (index: number): Promise<unknown> => {
      const path = `${API}/namespaces/default/explanations`;
      const spec = { workload: nameOf(count - 1 - index * Math.floor(count / AT_ONCE)) };
      return harness.client.request({ method: 'POST', path, body: { spec } });
    };

    const planned = join(harness.sandbox.directory, 'planned.json');
    const { type, object } = job('planned', 'q0');
    writeFileSync(planned, JSON.stringify({ apiVersion: type.apiVersion, kind: type.kind, ...object }));

    await command('list localqueues');
    const undisturbed = await admissions(harness, 'quiet', (done) => done < PROBES);
    const before = harness.usage.peakMiB;
    const first = command(explain(RUNNING_IN_EACH));
    const atStart = await during('start', first);
    const times = {
      'first explain, ms': await first,
      'explain, head of its queue, ms': await repeated(explain(RUNNING_IN_EACH)),
      'explain, last of its queue, ms': await repeated(explain(count - 1)),
      'status, ms': await repeated('status'),
      'a command that asks nothing, ms': await repeated('list resourceflavors'),
    };
    const twenty = timeOf(() => Promise.all(range(AT_ONCE).map(ask)));
    const disturbed = await during('asked', twenty);
    return {
      ...times,
      'twenty questions, ms': await twenty,
      'admission, median ms': median(undisturbed),
      'admission, slowest ms': Math.max(...undisturbed),
      'during the first, slowest ms': Math.max(...atStart),
      'during twenty, median ms': median(disturbed),
      'during twenty, slowest ms': Math.max(...disturbed),
      'peak MiB before': before,
      'peak MiB after': harness.usage.peakMiB,
      'plan of one Job, ms': await repeated(`plan -f ${planned}`),
    };
  };
