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
import { flavor, job, queues, range, workload, type Manifest } from './manifests.ts';
import type { Shape } from './shapes.ts';

const [QUEUES, RUNNING_IN_EACH, SWEEP, AT_ONCE, PROBES] = [100, 20, 100, 20, 40];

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
  const read = async ({ type, object }: Manifest): Promise<Workload> =>
    (await harness.client.get<Workload>(type, object.metadata))!;
  const samples = [1, 10_000].map((pods) =>
    workload(`sample-${pods}`, 'q0', {}, { count: pods, template: trainingPod(0) }),
  );
  await harness.create(samples);
  await harness.quiet();
  const [running, waiting] = await Promise.all(samples.map(read));
  for (const { type, object } of samples) await harness.client.delete(type, object.metadata);
  await harness.quiet();
  await harness.manager.stop();

  const createdAt = Date.now() - count * 1000;
  const copy = (index: number): Workload => {
    const sweep = Math.floor(index / SWEEP);
    const queueName = `q${sweep % QUEUES}`;
    const runs = sweep < QUEUES && index % SWEEP < RUNNING_IN_EACH;
    const { metadata, spec, status } = runs ? running! : waiting!;
    const identity = { name: nameOf(index), uid: randomUUID(), creationTimestamp: timestamp(createdAt + index * 1000) };
    const podSets = [{ ...spec.podSets[0]!, count: 1, template: trainingPod(index) }];
    return {
      ...running!,
      metadata: { ...metadata, ...identity, resourceVersion: undefined },
      spec: { ...spec, queueName, podSets, maximumExecutionTimeSeconds: 3600 * (2 + (sweep % 7)) },
      status: { ...status, admission: status?.admission && { ...status.admission, clusterQueue: queueName } },
    };
  };
  await inParallel(range(Math.ceil(count / SWEEP)), (sweep) =>
    store(
      harness,
      range(SWEEP).map((run) => copy(sweep * SWEEP + run)),
    ),
  );
  await harness.quiet();
  await harness.manager.start();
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
    const count = scaled(50_000);
    await fill(harness, count, cohorts);
    await admissions(harness, 'first', (done) => done < 1);
    // The manager goes on to write why each Workload waits, as it would in a cluster with a backlog.
    await sleep(10_000);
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
      const path = '/apis/query.sluice.dev/v1alpha1/namespaces/default/explanations';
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
      'plan of one Job, ms': await repeated(`plan -f ${planned}`),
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
    };
  };
