import { isTrue, timestamp } from '@sluice/api';
import { waitOf, type Inquiry } from '@sluice/core/internal';
import type { Model } from '../model/model.ts';
import type { Explanation } from './explanation.ts';
import type { Names } from './names.ts';

/** Counts clock steps and decisions. A longer forecast would be slow, and unlikely to come true. */
const MAX_EVENTS = 4000;

const TIMED_CAUSES: Readonly<Record<string, string>> = {
  budgetSpent: 'the budget is renewed',
  overBudget: 'the budget covers what it may spend in that period',
};

/** Advances the model's clock, with every Workload running to its time limit, until this one starts. */
export function forecast(
  model: Model,
  key: string,
  { occupants }: Inquiry,
  names: Names,
): Explanation['expectedStart'] {
  const { scheduler, workloads } = model;
  const ends = new Map(
    occupants.filter(({ endsAt }) => endsAt < Infinity).map(({ key: each, endsAt }) => [each, endsAt]),
  );
  for (let events = 0; events < MAX_EVENTS; events++) {
    let next = Math.max(model.wakeAt, model.now + 1000);
    for (const end of ends.values()) next = Math.min(next, end);
    if (next === Infinity) return undefined;
    const verdict = scheduler.standingOf(key)?.verdict;
    model.advance(Math.max(next, model.now));
    const ended: string[] = [];
    for (const [each, end] of ends) if (end <= model.now) ended.push(each);
    const named = names.list(ended);
    for (const each of ended) {
      ends.delete(each);
      model.end(each);
    }

    for (const { workload } of model.settle()) {
      events++;
      const limit = scheduler.standingOf(workload)?.timeLimitSeconds;
      const used = model.workload(workload).status?.accumulatedPastExecutionTimeSeconds ?? 0;
      if (limit) ends.set(workload, model.now + (limit - used) * 1000);
      else ends.delete(workload);
    }
    if (!isTrue(workloads.get(key), 'QuotaReserved')) continue;
    const byLimit = `${named} ${ended.length > 1 ? 'reach their time limits' : 'reaches its time limit'}`;
    const byTime = verdict
      ? (waitOf(verdict)?.cause ?? TIMED_CAUSES[verdict.kind] ?? 'its turn comes')
      : 'its backoff ends';
    return { time: timestamp(model.now), message: ended.length > 0 ? byLimit : byTime };
  }
  return undefined;
}
