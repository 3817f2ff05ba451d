// The simulator and `explain`, from parsed input to the answer.
import { setFlagsFromString } from 'node:v8';
import { defaultConfiguration, QueuePolicy, timestamp, Workload, type KubeObject } from '@sluice/api';
import { explain, parseTrace, replay, summarize } from '@sluice/simulator';
import { mebibytes, milliseconds, timeOf, whole, type Benchmark } from './measure.ts';
import { NOW, queueOf, baseObjects } from './objects.ts';

const configuration = defaultConfiguration();
const CPUS = 256;

function seededRandom(): () => number {
  let seed = 1;
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

/** Sizes of 1 to 256 CPUs and run times of a minute to 9 hours, both log-uniform, at a load of about 80%. */
function generatedSwf(jobs: number): string {
  const random = seededRandom();
  let arrival = 0;
  const line = (_: unknown, index: number): string => {
    arrival += Math.round(-1400 * Math.log(random()));
    const [size, runtime] = [2 ** Math.round(8 * random()), Math.round(60 * 540 ** random())];
    return `${index} ${arrival} -1 ${runtime} ${size} -1 -1 -1 ${2 * runtime}`;
  };
  return Array.from({ length: jobs }, line).join('\n');
}

/** Jobs of 1 to 64 CPUs that all differ in memory, with limits of up to four times their run time, at twice the capacity. */
function overloadedCsv(jobs: number): string {
  const random = seededRandom();
  let arrival = 0;
  const line = (_: unknown, index: number): string => {
    arrival += Math.round(-160 * Math.log(random()));
    const [cpus, mebis, runtime] = [64 ** random(), 1024 * 64 ** random(), 60 * 540 ** random()].map(Math.round);
    return [arrival, runtime, Math.round(runtime! * (1 + 3 * random())), cpus, mebis! * 2 ** 20 + index].join();
  };
  return ['submit,runtime,limit,cpu,memory', ...Array.from({ length: jobs }, line)].join('\n');
}

function replayed(text: string, file: string, discipline: string): string {
  const spec = { targetRef: { kind: 'ClusterQueue', name: 'main' }, backfill: true };
  const policy = QueuePolicy.parse({
    apiVersion: 'sluice.dev/v1alpha1',
    kind: 'QueuePolicy',
    metadata: { name: 'main' },
    spec,
  });
  const rest =
    discipline === 'backfill'
      ? [...queueOf('main', CPUS), policy]
      : queueOf('main', CPUS, { queueingStrategy: discipline });
  // As `sluice simulate` does.
  setFlagsFromString('--heap-growing-percent=15');
  let wait = 0;
  const time = timeOf(() => {
    wait = summarize(replay({ configuration, objects: [...baseObjects(), ...rest] }, parseTrace(text, file)!))
      .waitSeconds.mean;
  });
  return `${milliseconds(time)} (mean wait ${whole(wait)} s)`;
}

/** Each queue is full, and all its other Workloads wait. */
function crowded(queues: number, workloads: number): KubeObject[] {
  const workload = (_: unknown, index: number): Workload => {
    const [queueName, time] = [`q${index % queues}`, timestamp(NOW + index * 1000)];
    const template = { spec: { containers: [{ name: 'main', resources: { requests: { cpu: 4 } } }] } };
    const conditions = ['QuotaReserved', 'Admitted'].map((type) => ({
      type,
      status: 'True',
      reason: type,
      message: '',
      lastTransitionTime: time,
    }));
    const podSetAssignments = [{ name: 'main', count: 1, flavors: { cpu: 'default' }, resourceUsage: { cpu: 4 } }];
    return Workload.parse({
      apiVersion: 'kueue.x-k8s.io/v1beta2',
      kind: 'Workload',
      metadata: { name: `w${index}`, namespace: 'bench', uid: `${index}`, creationTimestamp: time },
      spec: { queueName, maximumExecutionTimeSeconds: 86_400, podSets: [{ name: 'main', count: 1, template }] },
      status:
        index < (queues * CPUS) / 4
          ? { conditions, admission: { clusterQueue: queueName, podSetAssignments } }
          : undefined,
    });
  };
  const spec = { cohortName: 'all', preemption: { withinClusterQueue: 'LowerPriority' } };
  const owners = Array.from({ length: queues }, (_, index) => queueOf(`q${index}`, CPUS, spec)).flat();
  return [...baseObjects(), ...owners, ...Array.from({ length: workloads }, workload)];
}

const DISCIPLINES = ['StrictFIFO', 'BestEffortFIFO', 'backfill'];

export const answerBenchmarks: readonly Benchmark[] = [
  {
    name: 'replay',
    about: `10,000 generated jobs on ${CPUS} CPUs, from SWF text to the summary`,
    run: () =>
      Object.fromEntries(
        DISCIPLINES.map((discipline) => [discipline, replayed(generatedSwf(10_000), 'jobs.swf', discipline)]),
      ),
  },
  {
    name: 'replay-overloaded',
    about: '100,000 jobs that all differ in memory and come twice as fast as they can run, from CSV text',
    run: () =>
      Object.fromEntries(
        DISCIPLINES.map((discipline) => [discipline, replayed(overloadedCsv(100_000), 'jobs.csv', discipline)]),
      ),
  },
  ...DISCIPLINES.map((discipline) => ({
    name: `million-${discipline}`,
    about: 'The same with a million jobs',
    onRequest: true,
    run: () => ({
      time: replayed(generatedSwf(1_000_000), 'jobs.swf', discipline),
      'peak memory': mebibytes(process.resourceUsage().maxRSS * 1024),
    }),
  })),
  {
    name: 'explain',
    about: '10,000 Workloads in 20 queues of one cohort, all with time limits',
    run() {
      const state = { configuration, objects: crowded(20, 10_000), now: NOW + 10_000_000 };
      const timed = (name: string): string => milliseconds(timeOf(() => void explain(state, `bench/${name}`)));
      return { 'the first in its queue': timed('w1280'), 'the last in its queue': timed('w9999') };
    },
  },
];
