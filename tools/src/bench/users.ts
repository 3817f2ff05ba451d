// What the limits for each user cost the core.
import assert from 'node:assert/strict';
import { QueuePolicy, USER_ANNOTATION, kinds, type QueuePolicySpec, type Workload } from '@sluice/api';
import type { Scheduler } from '@sluice/core';
import { timeOf, whole, type Benchmark } from './measure.ts';
import { addQueue, admitted, newScheduler, NOW, workload } from './objects.ts';

const [USERS, QUEUES, WORKLOADS, TURN, ROUNDS] = [10_000, 100, 100_000, 5000, 5];

type PerUser = QueuePolicySpec['perUser'];

/** Each user keeps to one queue, and has ten Workloads in a row, of four sizes. */
function workloadAt(index: number): Workload {
  const user = Math.floor(index / (WORKLOADS / USERS));
  const made = workload(index, `q${user % QUEUES}`, 1 + (index % 4));
  made.metadata.annotations = { [USER_ANNOTATION]: `user-${user}` };
  return made;
}

function schedulerWith(perUser: PerUser, cpus: number): Scheduler {
  const scheduler = newScheduler();
  for (let index = 0; index < QUEUES; index++) addQueue(scheduler, `q${index}`, cpus, { cohortName: 'all' });
  const spec = { targetRef: { kind: 'Cohort', name: 'all' }, perUser };
  const { apiVersion, kind } = kinds.QueuePolicy;
  scheduler.upsert(QueuePolicy.parse({ apiVersion, kind, metadata: { name: 'all' }, spec }), NOW);
  scheduler.takeChanges();
  for (let index = 0; index < WORKLOADS; index++) scheduler.upsert(workloadAt(index), NOW);
  scheduler.takeChanges();
  return scheduler;
}

/** Admits all Workloads, and yields after every `TURN`. Whenever nothing more can start, all that runs ends. */
function* admitAll(scheduler: Scheduler): Generator<void, void, void> {
  for (let done = 0; done < WORKLOADS;) {
    const running: Workload[] = [];
    for (let decisions = scheduler.cycle(NOW); decisions; decisions = scheduler.cycle(NOW)) {
      for (const decision of decisions) {
        assert(decision.kind === 'reserve');
        const stored = admitted(workloadAt(Number(decision.workload.split('-').at(-1))), decision.admission);
        scheduler.upsert(stored, NOW);
        running.push(stored);
        if (++done % TURN === 0) yield;
      }
      scheduler.takeChanges();
    }
    assert(running.length > 0);
    for (const each of running) scheduler.remove(each, NOW);
  }
}

/** The time that each takes. They take turns, since the speed of a shared machine drifts by more than they differ. */
function timesOf(runs: readonly Generator<void, void, void>[]): number[] {
  const timed = runs.map((run) => ({ run, time: 0 }));
  gc!();
  for (let turn = 0; turn <= WORKLOADS / TURN; turn++)
    for (const each of timed) each.time += timeOf(() => each.run.next());
  return timed.map(({ time }) => time);
}

function compared(cpus: number): Record<string, string> {
  const settings: Record<string, PerUser> = {
    'without perUser': undefined,
    'limits that nobody reaches': { maxRunning: 100, resources: { cpu: 1000 } },
    'limits that everybody reaches': { maxRunning: 4, resources: { cpu: 12 } },
    'those, and turns': { maxRunning: 4, resources: { cpu: 12 }, takeTurns: true },
  };
  const rounds = Array.from({ length: ROUNDS }, () =>
    timesOf(Object.values(settings).map((perUser) => admitAll(schedulerWith(perUser, cpus)))),
  );
  const rateOf = (index: number): number =>
    (ROUNDS * WORKLOADS * 1000) / rounds.reduce((total, times) => total + times[index]!, 0);
  const shown = (rate: number): string => `${whole(rate)} admissions a second, ${whole((100 * rate) / rateOf(0))}%`;
  return Object.fromEntries(Object.keys(settings).map((label, index) => [label, shown(rateOf(index))]));
}

const ABOUT = '100,000 Workloads of 10,000 users in a Cohort of 100 ClusterQueues';

export const userBenchmarks: readonly Benchmark[] = [
  { name: 'users-ample', about: `${ABOUT}, with quota for all; five rounds`, run: () => compared(3000) },
  { name: 'users-full', about: 'the same, with quota for a tenth', onRequest: true, run: () => compared(250) },
];
