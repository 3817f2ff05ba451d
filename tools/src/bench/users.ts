// What the limits for each user cost the core.
import assert from 'node:assert/strict';
import { QueuePolicy, USER_ANNOTATION, kinds, type QueuePolicySpec, type Workload } from '@sluice/api';
import { timeOf, whole, type Benchmark } from './measure.ts';
import { addQueue, admitted, newScheduler, NOW, runToRest, workload } from './objects.ts';

const [USERS, QUEUES, WORKLOADS, ROUNDS] = [10_000, 100, 100_000, 3];

type PerUser = QueuePolicySpec['perUser'];

/** Each user keeps to one queue, and has ten Workloads in a row, of four sizes. */
function workloadAt(index: number): Workload {
  const user = Math.floor(index / (WORKLOADS / USERS));
  const made = workload(index, `q${user % QUEUES}`, 1 + (index % 4));
  made.metadata.annotations = { [USER_ANNOTATION]: `user-${user}` };
  return made;
}

/** Admissions a second. Whenever nothing more can start, all that runs ends. */
function rateWith(perUser: PerUser, cpus: number): number {
  const scheduler = newScheduler();
  for (let index = 0; index < QUEUES; index++) addQueue(scheduler, `q${index}`, cpus, { cohortName: 'all' });
  const spec = { targetRef: { kind: 'Cohort', name: 'all' }, perUser };
  const { apiVersion, kind } = kinds.QueuePolicy;
  scheduler.upsert(QueuePolicy.parse({ apiVersion, kind, metadata: { name: 'all' }, spec }), NOW);
  scheduler.takeChanges();
  for (let index = 0; index < WORKLOADS; index++) scheduler.upsert(workloadAt(index), NOW);
  scheduler.takeChanges();
  gc!();
  const time = timeOf(() => {
    for (let left = WORKLOADS; left > 0;) {
      const running: Workload[] = [];
      runToRest(scheduler, (decision) => {
        assert(decision.kind === 'reserve');
        const stored = admitted(workloadAt(Number(decision.workload.split('-').at(-1))), decision.admission);
        scheduler.upsert(stored, NOW);
        running.push(stored);
      });
      assert(running.length > 0);
      left -= running.length;
      for (const each of running) scheduler.remove(each, NOW);
    }
  });
  return (WORKLOADS / time) * 1000;
}

function compared(cpus: number): Record<string, string> {
  const settings: Record<string, PerUser> = {
    'without perUser': undefined,
    'limits that nobody reaches': { maxRunning: 100, resources: { cpu: 1000 } },
    'limits that everybody reaches': { maxRunning: 4, resources: { cpu: 12 } },
    'those, and turns': { maxRunning: 4, resources: { cpu: 12 }, takeTurns: true },
  };
  const best = new Map<string, number>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [label, perUser] of Object.entries(settings))
      best.set(label, Math.max(best.get(label) ?? 0, rateWith(perUser, cpus)));
  }
  const [plain = 0] = best.values();
  const shown = (rate: number): string => `${whole(rate)} admissions a second, ${whole((100 * rate) / plain)}%`;
  return Object.fromEntries(best.entries().map(([label, rate]) => [label, shown(rate)]));
}

const ABOUT = '100,000 Workloads of 10,000 users in a Cohort of 100 ClusterQueues';

export const userBenchmarks: readonly Benchmark[] = [
  { name: 'users-ample', about: `${ABOUT}, with quota for all; the best of three`, run: () => compared(3000) },
  { name: 'users-full', about: 'the same, with quota for a tenth', onRequest: true, run: () => compared(250) },
];
