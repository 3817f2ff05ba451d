// The core alone, admitting beside Reservations.
import assert from 'node:assert/strict';
import { Reservation, type Workload } from '@sluice/api';
import { liveHeap, milliseconds, timeOf, type Benchmark } from './measure.ts';
import { addQueue, admitted, newScheduler, NOW, runToRest, workload } from './objects.ts';

const [QUEUES, WORKLOADS, ROUNDS] = [2000, 50_000, 3];
/** Twice what its Workloads need. */
const CPUS = (5 * WORKLOADS) / QUEUES;

/** Daily or weekly, for one queue each. Every fourth evicts, and some are open. */
function reservationAt(index: number, cohorts: number): Reservation {
  const spec = {
    targetRef: { kind: 'Cohort', name: `c${index % cohorts}` },
    flavor: 'default',
    resources: { cpu: CPUS, memory: `${CPUS}Gi` },
    schedule: `${index % 60} ${index % 24} * * ${index % 3 === 0 ? index % 7 : '*'}`,
    timeZone: 'Europe/Berlin',
    duration: '3h',
    clusterQueues: [`q${index}`],
    policy: index % 4 === 0 ? 'Evict' : 'Drain',
  };
  return Reservation.parse({
    apiVersion: 'sluice.dev/v1alpha1',
    kind: 'Reservation',
    metadata: { name: `r${index}` },
    spec,
  });
}

/** Workloads come in four sizes, and with three time limits or none. */
function workloadAt(index: number): Workload {
  const round = Math.floor(index / QUEUES);
  const job = workload(index, `q${index % QUEUES}`, 1 + (round % 4), index % 3);
  job.spec.maximumExecutionTimeSeconds = [3600, 28_800, 259_200, undefined][(round >> 2) % 4];
  return job;
}

function timeWith(reservations: number, cohorts: number): { layOut: number; admit: number } {
  const scheduler = newScheduler();
  for (let index = 0; index < QUEUES; index++)
    addQueue(scheduler, `q${index}`, CPUS, { cohortName: `c${index % cohorts}` });
  for (let index = 0; index < reservations; index++) scheduler.upsert(reservationAt(index, cohorts), NOW);
  const layOut = timeOf(() => scheduler.takeChanges());
  for (let index = 0; index < WORKLOADS; index++) scheduler.upsert(workloadAt(index), NOW);
  let count = 0;
  // What an earlier run has left is not this one's to collect.
  liveHeap();
  const admit = timeOf(() =>
    runToRest(scheduler, (decision) => {
      assert(decision.kind === 'reserve');
      const index = Number(decision.workload.slice(decision.workload.lastIndexOf('-') + 1));
      scheduler.upsert(admitted(workloadAt(index), decision.admission), NOW);
      count++;
    }),
  );
  assert.equal(count, WORKLOADS);
  return { layOut, admit };
}

/** The two take turns, and the best run of each counts. */
function compare(cohorts: number): string {
  const runs = Array.from({ length: ROUNDS }, () => [timeWith(0, cohorts), timeWith(100, cohorts)] as const);
  const without = Math.min(...runs.map(([run]) => run.admit));
  const beside = Math.min(...runs.map(([, run]) => run.admit));
  const layOut = Math.min(...runs.map(([, run]) => run.layOut));
  const slower = Math.round((beside / without - 1) * 100);
  return `${milliseconds(beside)} against ${milliseconds(without)}: ${slower}% slower. Building the trees takes ${milliseconds(layOut)}`;
}

export const reservationBenchmarks: readonly Benchmark[] = [
  {
    name: 'reservations',
    about: 'admitting 50,000 Workloads in 2,000 ClusterQueues, with 100 scheduled Reservations and with none',
    run: () => ({ 'under 20 Cohorts': compare(20), 'all in one Cohort': compare(1) }),
  },
];
