// A restart over a very large backlog. Creating it through the API would take half an hour, so it is put into etcd.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isTrue, type PodTemplate, type Workload } from '@sluice/api';
import { condition, flavor, queues, range, workload } from './manifests.ts';
import { inParallel, type Harness } from './harness.ts';
import { comeBack, type Shape } from './shapes.ts';

const SWEEP = 100;
const KEY_PREFIX = '/registry/kueue.x-k8s.io/workloads/default/';

/** About 4 KB. Each sweep has its own image, settings and volumes, and each of its runs its own arguments and paths. */
export function trainingPod(index: number): PodTemplate {
  const sweep = `sweep-${Math.floor(index / SWEEP)}`;
  const setting = (i: number): { name: string; value: string } => ({
    name: `TRAINING_SETTING_${i}`,
    value: `s3://experiments/${sweep}/${i < 4 ? `run-${index}` : 'common'}/setting-${i}`,
  });
  const container = {
    name: 'main',
    image: `example.invalid/research/trainer:${sweep}`,
    command: ['python', '-m', 'torch.distributed.run', 'train.py'],
    args: range(8).map((i) => `--hyperparameter-${i}=${(index * (i + 7)) % 9973}`),
    env: range(30).map(setting),
    volumeMounts: range(6).map((i) => ({ name: `data-${i}`, mountPath: `/mnt/${sweep}/data-${i}` })),
    resources: { requests: { cpu: '50' } },
  };
  const volumes = range(6).map((i) => ({ name: `data-${i}`, persistentVolumeClaim: { claimName: `${sweep}-${i}` } }));
  const labels = { 'example.com/sweep': sweep, 'example.com/run': `run-${index}` };
  return { metadata: { labels }, spec: { restartPolicy: 'Never', containers: [container], volumes } };
}

/** A Workload as the manager has left it, with its status and managed fields. */
async function storedSample(harness: Harness, state: 'waiting' | 'finished'): Promise<Workload> {
  const sample = workload('sample', 'q1', {}, { template: trainingPod(0) });
  const read = async (): Promise<Workload> =>
    (await harness.client.get<Workload>(sample.type, sample.object.metadata))!;
  await harness.create(sample);
  await harness.quiet();
  if (state === 'waiting') return read();
  const [, , roomy] = queues(2, { cpu: 50 }, () => ({}));
  await harness.patch(roomy!, roomy!.object);
  while (!isTrue(await read(), 'Admitted')) await sleep(50);
  const conditions = [...(await read()).status!.conditions!, condition('Finished', 'True', 'Succeeded')];
  await harness.patch(sample, { status: { conditions } }, 'status');
  return read();
}

export async function store({ etcdUrl }: Harness, objects: Workload[]): Promise<void> {
  const base64 = (text: string): string => Buffer.from(text).toString('base64');
  const success = objects.map((object) => ({
    requestPut: { key: base64(KEY_PREFIX + object.metadata.name), value: base64(JSON.stringify(object)) },
  }));
  const response = await fetch(`${etcdUrl}/v3/kv/txn`, { method: 'POST', body: JSON.stringify({ success }) });
  const answer = await response.text();
  if (!response.ok) throw new Error(`etcd answered ${response.status}: ${answer}`);
}

export const backlog =
  (state: 'waiting' | 'finished'): Shape =>
  async (harness, scaled) => {
    await harness.create(
      flavor(),
      queues(100, { cpu: 4 }, (i) => ({ cohortName: `c${i % 10}` })),
    );
    const sample = await storedSample(harness, state);
    await harness.manager.stop();
    const copy = (index: number): Workload => {
      const name = `job-run-${String(index).padStart(7, '0')}`;
      const podSets = [{ ...sample.spec.podSets[0]!, template: trainingPod(index) }];
      const spec = { ...sample.spec, queueName: `q${Math.floor(index / SWEEP) % 100}`, podSets };
      return { ...sample, metadata: { ...sample.metadata, name, uid: randomUUID(), resourceVersion: undefined }, spec };
    };
    await inParallel(range(scaled(100_000 / SWEEP)), (sweep) =>
      store(
        harness,
        range(SWEEP).map((run) => copy(sweep * SWEEP + run)),
      ),
    );
    await harness.quiet();
    return comeBack(harness);
  };
