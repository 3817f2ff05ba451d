// The loads. Each is given a fresh harness, and a function that scales a count.
import { setTimeout as sleep } from 'node:timers/promises';
import { isTrue, kinds, timestamp, type Workload } from '@sluice/api';
import { nodeManifest } from '@sluice/sandbox';
import { JOB, condition, flavor, job, manifest, queues, range, workload, type Manifest } from './manifests.ts';
import { inParallel, type Figures, type Harness } from './harness.ts';

export type Shape = (harness: Harness, scaled: (count: number) => number) => Promise<Figures>;
type Until = Promise<(count: number) => Promise<void>>;

const admissions = (harness: Harness): Until =>
  harness.counter(kinds.Workload, (one: Workload) => isTrue(one, 'Admitted'));
const starts = (harness: Harness): Until =>
  harness.counter(JOB, ({ spec }: { spec: { suspend: boolean } }) => !spec.suspend);

async function release(harness: Harness, held: Manifest[], count: number): Promise<Figures> {
  const until = await admissions(harness);
  const clusterQueues = held.filter(({ type }) => type === kinds.ClusterQueue);
  return harness.measure(count, async () => {
    await inParallel(clusterQueues, (queue) => harness.patch(queue, { spec: { stopPolicy: 'None' } }));
    await until(count);
  });
}

export const floor: Shape = async (harness, scaled) => {
  await harness.manager.stop();
  for (const verb of ['mutating', 'validating']) {
    const path = `/apis/admissionregistration.k8s.io/v1/${verb}webhookconfigurations`;
    await harness.client.request({ method: 'DELETE', path });
  }
  const waiting = range(scaled(5000)).map((i) => workload(`w${i}`, 'q0', { cpu: '1' }));
  await harness.create(waiting);
  const until = await admissions(harness);
  const podSetAssignments = [{ name: 'main', count: 1, flavors: { cpu: 'default' }, resourceUsage: { cpu: '1' } }];
  const conditions = ['QuotaReserved', 'Admitted'].map((type) => condition(type, 'True', type));
  const status = { admission: { clusterQueue: 'q0', podSetAssignments }, conditions };
  const options = { subresource: 'status', fieldManager: 'kueue-admission' };
  const figures = await harness.measure(waiting.length, async () => {
    await inParallel(waiting, ({ type, object: { metadata } }) =>
      harness.client.apply(type, { metadata, status }, options),
    );
    await until(waiting.length);
  });
  return { 'a second': figures['a second']! };
};

export const drain =
  (queueCount: number): Shape =>
  async (harness, scaled) => {
    const count = scaled(5000);
    const held = queues(queueCount, { cpu: count }, (i) => ({ cohortName: `c${i % 10}`, stopPolicy: 'Hold' }));
    await harness.create(flavor(), held);
    await harness.create(range(count).map((i) => workload(`w${i}`, `q${i % queueCount}`, { cpu: '1' })));
    return release(harness, held, count);
  };

export const jobs: Shape = async (harness, scaled) => {
  const count = scaled(2000);
  await harness.create(
    flavor(),
    queues(20, { cpu: count }, () => ({ cohortName: 'all' })),
  );
  const until = await starts(harness);
  return harness.measure(count, async () => {
    await harness.create(range(count).map((i) => job(`j${i}`, `q${i % 20}`)));
    await until(count);
  });
};

export const latency: Shape = async (harness, scaled) => {
  await harness.create(
    flavor(),
    queues(10, { cpu: 10 }, () => ({ cohortName: 'all' })),
  );
  await harness.create(workload('resident', 'q0', { cpu: '50' }));
  await (
    await admissions(harness)
  )(1);
  const big = (i: number): Manifest => workload(`big${i}`, `q${i % 10}`, { cpu: `${51_000 + (i % 40_000)}m` });
  await harness.create(range(scaled(5000)).map(big));
  const until = await starts(harness);
  const { 'a second': _, ...figures } = await harness.measure(20, async () => {
    const waits: number[] = [];
    for (const i of range(20)) {
      const [small, start] = [job(`j${i}`, 'q1'), performance.now()];
      await harness.create(small);
      await until(i + 1);
      waits.push(performance.now() - start);
      // Its end frees quota, which is what makes a scheduler look at the backlog again.
      const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => condition(type, 'True', 'Done'));
      const now = timestamp(Date.now());
      await harness.patch(
        small,
        { status: { startTime: now, completionTime: now, succeeded: 1, conditions } },
        'status',
      );
      await sleep(1100);
    }
    waits.sort((a, b) => a - b);
    return { 'median ms': waits[10]!, 'worst ms': waits[19]! };
  });
  return figures;
};

export const topology: Shape = async (harness, scaled) => {
  const [BLOCK, RACK, GPU] = ['example.com/block', 'example.com/rack', 'example.com/gpu'];
  const node = (i: number): Manifest => {
    const labels = { pool: 'gpu', [BLOCK]: `b${Math.floor(i / 500)}`, [RACK]: `r${Math.floor(i / 50)}` };
    return {
      type: kinds.Node,
      object: { ...nodeManifest({ name: `n${i}`, labels, resources: { cpu: 96, [GPU]: 8 } }) },
    };
  };
  await harness.create(range(scaled(5000)).map(node));
  const levels = [BLOCK, RACK, 'kubernetes.io/hostname'].map((nodeLabel) => ({ nodeLabel }));
  const held = queues(1, { cpu: 1e7, [GPU]: 1e6 }, () => ({ stopPolicy: 'Hold' }));
  const placed = flavor({ nodeLabels: { pool: 'gpu' }, topologyName: 'dc' });
  await harness.create(manifest(kinds.Topology, 'dc', { levels }), placed, held);
  const wants = [{ required: RACK }, { preferred: RACK }, { required: BLOCK }];
  const gang = (i: number): Manifest =>
    workload(`w${i}`, 'q0', { cpu: '4', [GPU]: '1' }, { count: 2 ** (i % 7), topologyRequest: wants[i % 3] });
  await harness.create(range(scaled(1000)).map(gang));
  return release(harness, held, scaled(1000));
};

/** Starts a manager that has been killed, and times it until it has admitted a new Workload that fits. */
export async function comeBack(harness: Harness): Promise<Figures> {
  const [probe, start] = [workload('probe', 'q0', { cpu: '1' }), performance.now()];
  await harness.manager.start();
  await harness.create(probe);
  while (!isTrue(await harness.client.get<Workload>(probe.type, probe.object.metadata), 'Admitted')) await sleep(20);
  const seconds = (performance.now() - start) / 1000;
  await harness.quiet();
  return { seconds, 'CPU seconds': harness.usage.cpuMs / 1000, 'peak MiB': harness.usage.peakMiB };
}

export const restart: Shape = async (harness, scaled) => {
  await harness.create(
    flavor(),
    queues(100, { cpu: 4 }, (i) => ({ cohortName: `c${i % 10}` })),
  );
  await harness.create(range(scaled(10_000)).map((i) => workload(`w${i}`, `q${i % 100}`, { cpu: `${50 + (i % 50)}` })));
  await harness.quiet();
  await harness.manager.stop();
  return comeBack(harness);
};
