import { setTimeout as sleep } from 'node:timers/promises';
import { isTrue, kinds, type Workload } from '@sluice/api';
import { vacate } from './churn.ts';
import { flavor, queues, range, workload, type Manifest } from './manifests.ts';
import type { Shape } from './shapes.ts';

const OWNERS = 20;
export const FAIR_SHARING = {
  fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] },
};

const sized = (name: string, queue: number, count: number): Manifest =>
  workload(name, `q${queue}`, { cpu: '1' }, { count });

/** Half the queues of a Cohort have borrowed all that the others own, and want more. The others take it back. */
export const contended: Shape = async (harness, scaled) => {
  const borrowers = scaled(50);
  const preemption = { reclaimWithinCohort: 'Any', withinClusterQueue: 'LowerPriority' };
  await harness.create(
    flavor(),
    queues(2 * borrowers, { cpu: 16 }, () => ({ cohortName: 'all', preemption })),
  );
  const until = await harness.counter(kinds.Workload, (one: Workload) => {
    if (isTrue(one, 'Evicted') && isTrue(one, 'QuotaReserved')) vacate(harness, one);
    return isTrue(one, 'Admitted') && !one.metadata.name.startsWith('waits');
  });
  const running = 8 * borrowers;
  await harness.create(range(running).map((i) => sized(`runs${i}`, i % borrowers, 4)));
  await until(running);
  await harness.create(
    range(4 * borrowers).map((i) => sized(`waits${i}`, i % borrowers, 5 + Math.floor(i / borrowers))),
  );

  const { 'a second': _, ...figures } = await harness.measure(OWNERS, async () => {
    const waits: number[] = [];
    for (const i of range(OWNERS)) {
      const start = performance.now();
      await harness.create(sized(`owner${i}`, borrowers + (i % borrowers), 4));
      await until(running + i + 1);
      waits.push(performance.now() - start);
      await sleep(1100);
    }
    waits.sort((a, b) => a - b);
    return { 'median ms': waits[OWNERS / 2]!, 'worst ms': waits.at(-1)! };
  });
  return figures;
};
