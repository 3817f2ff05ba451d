// The cost of holding quota until Pods have gone.
import { setTimeout as sleep } from 'node:timers/promises';
import { Keys, isTrue, kinds, timestamp, type Pod, type Workload } from '@sluice/api';
import { Informer, silentLog, systemClock, type KubeObject, type ResourceType } from '@sluice/kube';
import { startSandbox, type Sandbox } from '@sluice/sandbox';
import { heapWith } from './listed.ts';
import { sluice } from './loads/managers.ts';
import { mebibytes, milliseconds, type Benchmark } from './measure.ts';
import { foreignPod, NODES, SETTINGS } from './nodes.ts';
import { NOW, queueOf, baseObjects } from './objects.ts';

const PODS = 50_000;

/** The Pod of an Indexed Job that has been started, in jobs of that size. */
function managedPod(index: number, size: number, isPlaced: boolean): Pod {
  const [{ metadata, status }, { spec }] = [foreignPod(index), foreignPod(index % NODES)];
  const [number, rank] = [Math.floor(index / size), String(index % size)];
  const job = `train-${number}`;
  const containers = foreignPod(number).spec.containers;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...metadata,
      name: `${job}-${rank}-x7k2p`,
      creationTimestamp: timestamp(NOW + number * 1000),
      labels: { [Keys.podSet]: 'main', 'job-name': job, 'batch.kubernetes.io/job-completion-index': rank },
      annotations: {
        [Keys.workload]: `job-${job}-1a2b3`,
        ...(isPlaced && { [Keys.podSetUnconstrainedTopology]: 'true' }),
      },
    },
    spec: { ...spec, containers, nodeSelector: isPlaced ? { 'kubernetes.io/hostname': spec.nodeName! } : undefined },
    status,
  };
}

async function retain(): Promise<Record<string, string>> {
  const topology = { topologies: () => SETTINGS.slice(0, 1), resourceflavors: () => SETTINGS.slice(1, 2) };
  const heapOf = async (size: number, isPlaced = false): Promise<string> => {
    const pods = (): Pod[] => Array.from({ length: PODS }, (_, index) => managedPod(index, size, isPlaced));
    return mebibytes((await heapWith({ ...(isPlaced && topology), pods })) - (await heapWith({})));
  };
  return {
    'in jobs of 100': await heapOf(100),
    'in jobs of 1': await heapOf(1),
    'in jobs of 100, on a topology': await heapOf(100, true),
  };
}

const JOB = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };
const ROUNDS = 15;
const namespace = 'bench';

/** For each round, the time from the removal of the last of four Pods to the admission of the Job that waited. */
async function handovers(sandbox: Sandbox, stopSeconds: number, verb: 'deactivated' | 'deleted'): Promise<string> {
  const { client } = sandbox;
  const admitted = new Map<string, { at: number; name: string }>();
  const running = new Set<string>();
  let lastGone = 0;
  const follow = (type: ResourceType, onChange: (object: KubeObject) => void, onDelete = onChange): Informer =>
    new Informer({ client, clock: systemClock, random: Math.random, log: silentLog, type, onChange, onDelete });
  const leave = ({ metadata }: KubeObject): void => {
    if (running.delete(metadata.name)) lastGone = performance.now();
  };
  const informers = [
    follow(
      kinds.Pod,
      (pod) => ((pod as Pod).status?.phase === 'Running' ? running.add(pod.metadata.name) : leave(pod)),
      leave,
    ),
    follow(kinds.Workload, (workload) => {
      const [job = '', { name }] = [workload.metadata.ownerReferences?.[0]?.name, workload.metadata];
      if (isTrue(workload as Workload, 'Admitted') && !admitted.has(job))
        admitted.set(job, { at: performance.now(), name });
    }),
  ];
  for (const informer of informers) informer.start();
  const until = async (isDone: () => boolean): Promise<void> => {
    while (!isDone()) await sleep(20);
  };
  const nameOf = (round: number): string => `${verb}-${stopSeconds}-${round}`;
  const submit = (round: number): Promise<unknown> => {
    const containers = [{ name: 'main', image: 'example.invalid/work:1', resources: { requests: { cpu: 1 } } }];
    const annotations = stopSeconds > 0 ? { 'sandbox.sluice.dev/slow-stop': String(stopSeconds) } : {};
    const template = { metadata: { annotations }, spec: { restartPolicy: 'Never', containers } };
    const metadata = { name: nameOf(round), namespace, labels: { [Keys.queueName]: 'main' } };
    return client.create(JOB, { metadata, spec: { parallelism: 4, template } });
  };

  const waits: number[] = [];
  await submit(0);
  for (let round = 0; round < ROUNDS; round++) {
    await until(
      () =>
        running
          .values()
          .filter((name) => name.startsWith(`${nameOf(round)}-`))
          .toArray().length === 4,
    );
    await submit(round + 1);
    await sleep(1500);
    const workload = { namespace, name: admitted.get(nameOf(round))!.name };
    if (verb === 'deleted') await client.delete(JOB, { namespace, name: nameOf(round) });
    else await client.patch(kinds.Workload, workload, { spec: { active: false } });
    await until(() => admitted.has(nameOf(round + 1)));
    waits.push(admitted.get(nameOf(round + 1))!.at - lastGone);
  }
  await client.delete(JOB, { namespace, name: nameOf(ROUNDS) });
  for (const informer of informers) informer.stop();
  waits.sort((a, b) => a - b);
  return `median ${milliseconds(waits[ROUNDS >> 1]!)}, worst ${milliseconds(waits.at(-1)!)}`;
}

async function handOver(): Promise<Record<string, string>> {
  await using sandbox = await startSandbox({ nodes: [{ name: 'roomy', resources: { cpu: 100, pods: 100 } }] });
  await sluice(sandbox);
  for (const object of [...baseObjects(), ...queueOf('main', 4)])
    await sandbox.client.create(kinds[object.kind], object);
  return {
    'evicted, Pods take 2 s to stop': await handovers(sandbox, 2, 'deactivated'),
    'evicted, Pods stop at once': await handovers(sandbox, 0, 'deactivated'),
    'deleted, Pods take 2 s to stop': await handovers(sandbox, 2, 'deleted'),
    'deleted, Pods stop at once': await handovers(sandbox, 0, 'deleted'),
  };
}

export const podBenchmarks: readonly Benchmark[] = [
  { name: 'pods-heap', about: 'what the whole manager retains for 50,000 managed Pods', run: retain },
  {
    name: 'pods-handover',
    about: "from the going of a Job's last Pod to the next admission, on a real control plane",
    onRequest: true,
    run: handOver,
  },
];
