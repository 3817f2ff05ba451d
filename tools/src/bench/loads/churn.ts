import { setTimeout as sleep } from 'node:timers/promises';
import { isTrue, kinds, type Workload } from '@sluice/api';
import { condition, flavor, manifest, queues, range, workload } from './manifests.ts';
import type { Harness } from './harness.ts';
import type { Shape } from './shapes.ts';

const QUEUES = 30;
const CLASSES = [
  { size: 'small', each: 70, everyMs: 100, runMs: 200, priority: 50, cpu: '1' },
  { size: 'medium', each: 20, everyMs: 500, runMs: 500, priority: 100, cpu: '5' },
  { size: 'large', each: 10, everyMs: 1200, runMs: 1000, priority: 200, cpu: '20' },
];

function write(harness: Harness, stored: Workload, changed: { type: string }[], fields = {}): void {
  const kept = stored.status!.conditions!.filter((old) => !changed.some(({ type }) => type === old.type));
  const next = { ...stored, status: { ...stored.status, ...fields, conditions: [...kept, ...changed] } };
  harness.ownWrites++;
  // A write that loses a race is followed by another event for the same Workload.
  harness.client.replace(kinds.Workload, next, { subresource: 'status' }).catch(() => {});
}

export function vacate(harness: Harness, evicted: Workload): void {
  const released = [condition('QuotaReserved', 'False', 'Pending'), condition('Admitted', 'False', 'NoReservation')];
  write(harness, evicted, [...released, condition('Requeued', 'True', 'Preempted')], { admission: undefined });
}

/** Plays the controller of every Workload: it runs for a while once admitted, and stops at once if it is evicted. */
class JobController {
  preemptions = 0;
  readonly #harness: Harness;
  readonly #runs = new Map<string, { latest: Workload; timer: NodeJS.Timeout; isOver: boolean }>();

  constructor(harness: Harness) {
    this.#harness = harness;
  }

  tend(latest: Workload): void {
    if (isTrue(latest, 'Finished') || !isTrue(latest, 'Admitted')) return;
    const { name } = latest.metadata;
    const run = this.#runs.get(name);
    if (isTrue(latest, 'Evicted')) {
      clearTimeout(run?.timer);
      if (this.#runs.delete(name)) this.preemptions++;
      vacate(this.#harness, latest);
    } else if (run?.isOver) {
      write(this.#harness, latest, [condition('Finished', 'True', 'Succeeded')]);
    } else if (run) {
      run.latest = latest;
    } else {
      const { runMs } = CLASSES.find(({ size }) => name.startsWith(size))!;
      const end = (): void => this.tend(Object.assign(this.#runs.get(name)!, { isOver: true }).latest);
      this.#runs.set(name, { latest, timer: setTimeout(end, runMs), isOver: false });
    }
  }
}

export const churn: Shape = async (harness, scaled) => {
  const preemption = { reclaimWithinCohort: 'Any', withinClusterQueue: 'LowerPriority' };
  const quota = { cpu: { nominalQuota: 20, borrowingLimit: 100 } };
  const cohorts = range(5).map((i) => manifest(kinds.Cohort, `c${i}`, {}));
  await harness.create(
    flavor(),
    cohorts,
    queues(QUEUES, quota, (i) => ({ cohortName: `c${i % 5}`, preemption })),
  );
  const player = new JobController(harness);
  const until = await harness.counter(kinds.Workload, (one: Workload) => (player.tend(one), isTrue(one, 'Finished')));

  async function submit(
    queue: number,
    { size, each, everyMs, priority, cpu }: (typeof CLASSES)[number],
  ): Promise<void> {
    for (const i of range(scaled(each))) {
      const next = workload(`${size}-${queue}-${i}`, `q${queue}`, { cpu }, {}, { priority });
      await Promise.all([sleep(everyMs), harness.create(next)]);
    }
  }
  const count = QUEUES * CLASSES.reduce((sum, { each }) => sum + scaled(each), 0);
  return harness.measure(count, async () => {
    await Promise.all(range(QUEUES).flatMap((queue) => CLASSES.map((one) => submit(queue, one))));
    await until(count);
    return { preemptions: player.preemptions };
  });
};
