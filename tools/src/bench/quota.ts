// The core alone, deciding on quota.
import assert from 'node:assert/strict';
import { PODS_REMAINING, withCondition, type ConfigurationInput, type Workload } from '@sluice/api';
import { describeVerdict, type Scheduler } from '@sluice/core';
import { liveHeap, mebibytes, milliseconds, timeOf, whole, type Benchmark } from './measure.ts';
import { addQueue, admitted, newScheduler, NOW, runToRest, workload } from './objects.ts';

const QUEUES = 2000;
const COHORTS = 20;
const FAIR: ConfigurationInput = {
  fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] },
};

const STOPPING = { type: PODS_REMAINING, status: 'True', reason: 'Stopping', message: '' } as const;

const indexOf = (key: string): number => Number(key.slice(key.lastIndexOf('-') + 1));

/** Admits everything that fits, and shows the scheduler each admission as stored. Returns how many there were. */
function admitAll(scheduler: Scheduler, workloadAt: (index: number) => Workload): number {
  let count = 0;
  runToRest(scheduler, (decision) => {
    assert(decision.kind === 'reserve');
    scheduler.upsert(admitted(workloadAt(indexOf(decision.workload)), decision.admission), NOW);
    count++;
  });
  return count;
}

/** Every second queue has no quota, and borrows all that it uses. Workloads come in four sizes and three priorities. */
function drain(size: number, settings: ConfigurationInput): { time: number; figures: Record<string, string> } {
  const scheduler = newScheduler(settings);
  for (let index = 0; index < QUEUES; index++) {
    const cpus = index % 2 === 0 ? (8 * size) / QUEUES : 0;
    addQueue(scheduler, `q${index}`, cpus, { cohortName: `c${Math.floor(index / (QUEUES / COHORTS))}` });
  }
  const workloadAt = (index: number): Workload =>
    workload(index, `q${index % QUEUES}`, 1 + (Math.floor(index / QUEUES) % 4), index % 3);
  scheduler.takeChanges();
  const empty = liveHeap();
  const loading = timeOf(() => {
    for (let index = 0; index < size; index++) scheduler.upsert(workloadAt(index), NOW);
    scheduler.takeChanges();
  });
  const waiting = liveHeap() - empty;
  const admitting = timeOf(() => assert.equal(admitAll(scheduler, workloadAt), size));
  const running = liveHeap() - empty;
  assert.equal(scheduler.clusterQueueReport('q0')?.pendingWorkloads, 0);
  const figures = {
    'taking them in': milliseconds(loading),
    'admitting and confirming them': milliseconds(admitting),
    'admissions a second': whole((size / admitting) * 1000),
    'heap for each that waits': `${whole(waiting / size)} bytes`,
    'heap once all are admitted': mebibytes(running),
  };
  return { time: loading + admitting, figures };
}

function behindBacklog(): Record<string, string> {
  const [backlog, shapes, rounds] = [100_000, 1000, 5000];
  const scheduler = newScheduler();
  addQueue(scheduler, 'main', 2000, { preemption: { withinClusterQueue: 'LowerPriority' } });
  const workloadAt = (index: number): Workload => {
    if (index === 0) return workload(index, 'main', 1990);
    return workload(index, 'main', index <= backlog ? 11 + (index % shapes) : 1);
  };
  for (let index = 0; index <= backlog + 1; index++) scheduler.upsert(workloadAt(index), NOW);
  assert.equal(admitAll(scheduler, workloadAt), 2);
  const time = timeOf(() => {
    for (let index = backlog + 1; index <= backlog + rounds; index++) {
      scheduler.remove(workloadAt(index), NOW);
      assert.equal(admitAll(scheduler, workloadAt), 0);
      scheduler.upsert(workloadAt(index + 1), NOW);
      assert.equal(admitAll(scheduler, workloadAt), 1);
    }
  });
  return { 'one ends and another is admitted': milliseconds(time / rounds) };
}

/** A full Cohort in which one job after another ends, with Pods that take a moment to stop. */
function withStoppingPods(): Record<string, string> {
  const [queues, backlog, rounds] = [100, 20_000, 500];
  const scheduler = newScheduler();
  for (let index = 0; index < queues; index++) addQueue(scheduler, `q${index}`, 10, { cohortName: 'all' });
  const running = new Map<string, Workload>();
  const reasons = new Map<string, string | undefined>();
  const workloadAt = (index: number): Workload =>
    workload(index, `q${index % queues}`, 1, Math.floor(index / queues) % 10);
  const settle = (): number => {
    for (let decisions; (decisions = scheduler.cycle(NOW));)
      for (const decision of decisions) {
        assert(decision.kind === 'reserve');
        running.set(decision.workload, admitted(workloadAt(indexOf(decision.workload)), decision.admission));
        scheduler.upsert(running.get(decision.workload)!, NOW);
      }
    let changed = 0;
    for (const key of scheduler.takeChanges().workloads) {
      const { verdict } = scheduler.standingOf(key) ?? {};
      const message = verdict && describeVerdict(verdict).message;
      if (message && message !== reasons.get(key)) changed++;
      reasons.set(key, message);
    }
    return changed;
  };
  for (let index = 0; index < backlog; index++) scheduler.upsert(workloadAt(index), NOW);
  settle();
  let rewritten = 0;
  const time = timeOf(() => {
    for (const holder of [...running.values()].slice(0, rounds)) {
      const conditions = withCondition(holder.status?.conditions, STOPPING, NOW);
      scheduler.upsert({ ...holder, status: { ...holder.status, conditions } }, NOW);
      rewritten += settle();
      scheduler.remove(holder, NOW);
      rewritten += settle();
    }
  });
  return {
    'one stops and another is admitted': milliseconds(time / rounds),
    'waiting reasons that this changes': (rewritten / rounds).toFixed(1),
  };
}

function chooseVictims(settings: ConfigurationInput): string {
  const [running, rounds] = [10_000, 20];
  const scheduler = newScheduler(settings);
  addQueue(scheduler, 'main', running, { preemption: { withinClusterQueue: 'LowerPriority' } });
  const workloadAt = (index: number): Workload => workload(index, 'main', 1, (index * 7919) % 10);
  for (let index = 0; index < running; index++) scheduler.upsert(workloadAt(index), NOW);
  assert.equal(admitAll(scheduler, workloadAt), running);
  const times = Array.from({ length: rounds }, (_, round) => {
    // Earlier victims keep their quota, so each preemptor asks for ten more.
    const preemptor = workload(running + round, 'main', 10 * (round + 1), 100);
    scheduler.upsert(preemptor, NOW);
    const time = timeOf(() => assert.equal(scheduler.cycle(NOW)?.length, 10));
    scheduler.remove(preemptor, NOW);
    return time;
  });
  // A thread's CPU time moves in steps of some milliseconds, so a median would be 0.
  return `mean ${milliseconds(times.reduce((a, b) => a + b) / rounds)}, worst ${milliseconds(Math.max(...times))}`;
}

const IN_QUEUES = 'waiting Workloads in 2,000 ClusterQueues under 20 Cohorts';

export const quotaBenchmarks: readonly Benchmark[] = [
  {
    name: 'quota-admit',
    about: `100,000 ${IN_QUEUES}`,
    run() {
      const { time, figures } = drain(100_000, {});
      return { ...figures, 'time against 10,000': `${(time / drain(10_000, {}).time).toFixed(1)} times` };
    },
  },
  { name: 'quota-fair', about: 'the same, with fair sharing', run: () => drain(100_000, FAIR).figures },
  {
    name: 'quota-backlog',
    about: 'small Workloads beside 100,000 in 1,000 shapes that do not fit',
    run: behindBacklog,
  },
  {
    name: 'quota-stopping',
    about: 'Pods that stop slowly, with 19,000 waiting in a Cohort of 100 ClusterQueues',
    run: withStoppingPods,
  },
  {
    name: 'quota-victims',
    about: 'ten victims among 10,000 running Workloads',
    run: () => ({ 'without fair sharing': chooseVictims({}), 'with fair sharing': chooseVictims(FAIR) }),
  },
  { name: 'million', about: `1,000,000 ${IN_QUEUES}`, onRequest: true, run: () => drain(1_000_000, {}).figures },
];
