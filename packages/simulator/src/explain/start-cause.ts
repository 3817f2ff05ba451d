// What happens at an expected start. Of the jobs that end then, only those whose quota or nodes it needs are named.
import { isTrue, keyOf, type KubeObject, type Workload } from '@sluice/api';
import { waitOf, type Decision, type Verdict } from '@sluice/core/internal';
import type { Model } from '../model/model.ts';
import type { ExpectedStart } from './explanation.ts';
import type { Names } from './names.ts';

/** The instant at which the Workload got quota. */
export interface LastStep {
  /** Why it waited until then. It had none in a backoff. */
  readonly verdict: Verdict | undefined;
  readonly wasInBackoff: boolean;
  /** What went with each Workload that reached its time limit. */
  readonly ended: ReadonlyMap<string, readonly KubeObject[]>;
  /** The keys of those among them that were its dependencies. */
  readonly awaited: readonly string[];
  readonly decisions: readonly Decision[];
}

const TIMED_CAUSES: Readonly<Record<string, string>> = {
  budgetSpent: 'the budget is renewed',
  overBudget: 'the budget covers what it may spend in that period',
};
/** How many of the Workloads that start just before it are asked what they waited for. */
const MAX_EARLIER = 5;

export const victimsOf = (preemptor: string, decisions: readonly Decision[]): string[] =>
  [
    ...new Set(
      decisions.flatMap((each) => (each.kind === 'preempt' && each.preemptor.key === preemptor ? each.workload : [])),
    ),
  ].sort();

/** It takes the step back in the model. */
export function causeOfStart(model: Model, key: string, names: Names, step: LastStep): Omit<ExpectedStart, 'time'> {
  const { verdict, wasInBackoff, awaited, decisions } = step;
  if (awaited.length > 0) {
    const ends = awaited.length > 1 ? 'have ended, at their time limits' : 'has ended, at its time limit';
    return { message: `${names.list(awaited)} ${ends} at the latest`, after: names.titles(awaited) };
  }
  const reserved = decisions.flatMap(({ kind, workload }) => (kind === 'reserve' ? workload : []));
  const started = [...new Set(reserved)].filter((each) => isTrue(model.workloads.get(each), 'QuotaReserved'));
  const queueOf = (each: string): unknown => model.workload(each).status?.admission?.clusterQueue;
  const couldHoldBack = (each: string): boolean =>
    verdict?.kind === 'keptForReservedStart' || (verdict?.kind === 'behindHead' && queueOf(each) === queueOf(key));
  const earlier = started.slice(0, started.indexOf(key)).filter(couldHoldBack).toReversed().slice(0, MAX_EARLIER);

  const wake = model.scheduler.causeOfWake(String(queueOf(key)), model.now);
  const suspects = [key, ...earlier].map((each) => model.workload(each));
  for (const each of started) model.end(each);
  for (const workload of suspects) {
    const first = keyOf(workload);
    const waiting: Workload = { ...workload, status: { reclaimablePods: workload.status?.reclaimablePods } };
    model.apply(waiting);
    const needed = endsNeededBy(first, model, step);
    if (needed.length === 0) continue;
    const limit = needed.length > 1 ? 'reach their time limits' : 'reaches its time limit';
    const turn = first === key ? '' : ` and ${names.list([first])} starts`;
    return { message: `${names.list(needed)} ${limit}${turn}`, after: names.titles(needed) };
  }

  const wait = verdict && waitOf(verdict);
  const preemptor = [key, ...earlier].find((each) => victimsOf(each, decisions).length > 0);
  const preemption =
    preemptor &&
    `${preemptor === key ? 'it' : names.list([preemptor])} may preempt ${names.list(victimsOf(preemptor, decisions))}`;
  const timed = wasInBackoff ? 'its backoff ends' : (wait?.cause ?? TIMED_CAUSES[verdict?.kind ?? ''] ?? wake);
  return { message: [timed, preemption].filter(Boolean).join(' and ') || 'its turn comes', after: [] };
}

/** Brings each ended Workload back, and keeps it if the waiting one still fits. */
function endsNeededBy(key: string, model: Model, { ended }: LastStep): string[] {
  const needed = (keys: readonly string[]): string[] => {
    for (const object of keys.flatMap((each) => ended.get(each) ?? [])) model.apply(object);
    if (!model.scheduler.obstacleOf(key, model.now, true)) return [];
    for (const each of keys) model.end(each);
    const half = keys.length >> 1;
    return keys.length > 1 ? [...needed(keys.slice(0, half)), ...needed(keys.slice(half))] : [...keys];
  };
  const result = needed([...ended.keys()]);
  for (const each of ended.keys()) if (model.workloads.has(each)) model.end(each);
  return result;
}
