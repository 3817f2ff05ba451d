// What operators ask of a busy manager: a scrape.
import assert from 'node:assert/strict';
import { defaultConfiguration, keyOf, timestamp, type KubeObject, type Workload } from '@sluice/api';
import { silentLog } from '@sluice/kube';
import { Controller } from '../../../packages/manager/src/controller.ts';
import { Metrics } from '../../../packages/manager/src/metrics/metrics.ts';
import { mebibytes, milliseconds, timeOf, whole, type Benchmark } from './measure.ts';
import { admitted, NOW, queueOf, runToRest, baseObjects, workload } from './objects.ts';

const WAITING = 50_000;
const CALLS = 9;

function waiting(one: Workload): Workload {
  const state = { status: 'False', message: '', lastTransitionTime: timestamp(NOW) } as const;
  const reasons = { QuotaReserved: 'WaitingForQuota', Admitted: 'NoReservation', PodsReady: 'WaitForStart' };
  return {
    ...one,
    status: { conditions: Object.entries(reasons).map(([type, reason]) => ({ type, reason, ...state })) },
  };
}

/** The first call is the slowest, since nothing is compiled yet. */
function timesOf(work: () => void): string {
  const [first, ...rest] = Array.from({ length: CALLS + 1 }, () => timeOf(work));
  return `${milliseconds(rest.sort((a, b) => a - b)[CALLS >> 1]!)} (the first: ${milliseconds(first!)})`;
}

/** Each queue has admitted one Workload, so its counters and histograms exist. No request is ever sent. */
function observe(queues: number): Record<string, string> {
  const never = (): Promise<never> => new Promise(() => {});
  const { runtime } = new Controller({
    configuration: defaultConfiguration({ metrics: { enableClusterQueueResources: true } }),
    adapters: [],
    transport: { request: never, watch: never },
    clock: { now: () => NOW, monotonic: () => 0, after: () => () => {}, soon() {} },
    random: () => 0,
    log: silentLog,
  });
  const metrics = new Metrics(runtime);
  const put = (object: KubeObject): void => runtime.cache.find(object)!.put(keyOf(object), object);
  const workloadAt = (index: number): Workload => workload(index, `q${index % queues}`, 1, (index * 7919) % 13);
  baseObjects().forEach(put);
  for (let index = 0; index < queues; index++) queueOf(`q${index}`, 1, { cohortName: `c${index % 20}` }).forEach(put);
  for (let index = 0; index < WAITING + queues; index++) put(waiting(workloadAt(index)));
  runtime.scheduling.start();
  runToRest(
    runtime.supervisor.read((scheduler) => scheduler),
    (decision) => {
      assert(decision.kind === 'reserve');
      put(admitted(workloadAt(Number(decision.workload.split('-').at(-1))), decision.admission));
    },
  );

  const scrape = timesOf(() => metrics.scrape('leader'));
  const text = metrics.scrape('leader').toString();
  assert.match(
    text,
    new RegExp(`^kueue_pending_workloads\\{cluster_queue="q0".*"inadmissible"\\} ${WAITING / queues}$`, 'm'),
  );
  return {
    'a scrape': scrape,
    'its size': `${whole(text.split('\n').length)} lines, ${mebibytes(text.length)}`,
  };
}

export const observingBenchmarks: readonly Benchmark[] = [1000, 1].map((queues) => ({
  name: `observe-${queues}`,
  about: `metrics with ${whole(WAITING)} Workloads waiting in ${whole(queues)} of each kind of queue`,
  run: () => observe(queues),
}));
