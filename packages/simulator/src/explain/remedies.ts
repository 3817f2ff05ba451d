import { defined, isTrue, keyOf, kinds, type KubeObject } from '@sluice/api';
import { Model } from '../model/model.ts';
import { is, isWorkload } from '../model/state.ts';
import { candidatesFor, type PendingWorkload, type Candidates } from './candidates.ts';
import { changedPolicy, changedQueue, changedWorkload, describeChange } from './changes.ts';
import type { Change, Remedy } from './explanation.ts';
import { awaitedBy, openChecksOf } from './from-status.ts';
import { victimsOf } from './start-cause.ts';
import { awaitsChecks } from './unknown-start.ts';

/** Each trial loads all relevant objects into a new model. This many in total take about 200 ms. */
const MAX_OBJECTS_LOADED = 20_000;
/** For the scheduler's searches, in all trials and in the checks before them. */
const MAX_STEPS = 200_000;
const MIN_TRIALS = 2;

/** The smallest change of each kind that starts the Workload now. In a very long queue, fewer changes are tried. */
export function remediesFor(pending: PendingWorkload): Remedy[] {
  const objects = settledObjects(pending);
  const { scheduler } = pending.model;
  let lastStep = scheduler.steps + MAX_STEPS;
  const hasSteps = (): boolean => scheduler.steps < lastStep;
  const kindsOfChange = candidatesFor(pending)
    .map((lists) => lists.map((list) => fromFirstFit(list, pending, hasSteps)).filter(({ length }) => length > 0))
    .filter(({ length }) => length > 0);
  // Those checks have edited the Workload, so it has no verdict until it is tried again.
  pending.model.settle();
  let trialsLeft = Math.max(MIN_TRIALS, Math.floor(MAX_OBJECTS_LOADED / objects.length));
  const tryChange = (change: Change): Remedy | undefined => {
    if (!hasSteps()) return undefined;
    const model = new Model({ ...pending.state, objects: changed(objects, change, pending) });
    const remedy = remedyIn(model, change, pending);
    trialsLeft--;
    lastStep -= model.scheduler.steps;
    return remedy;
  };
  return kindsOfChange.flatMap((lists, index) => {
    const keptForLater = trialsLeft - Math.ceil(trialsLeft / (kindsOfChange.length - index));
    const remedies = lists.values().map((list) => smallest(list, trialsLeft - keptForLater, tryChange));
    return remedies.find(Boolean) ?? [];
  });
}

/** A binary search for the smallest change that works. It tries the first and the last before any between. */
function smallest<Result>(
  candidates: Candidates,
  trials: number,
  tryChange: (change: Change, step: number) => Result | undefined,
): Result | undefined {
  let best: Result | undefined;
  let [low, high] = [0, candidates.length];
  for (let trial = 0; trial < trials && low < high; trial++) {
    const isFirst = trial === 0 && trials > 1;
    const step = isFirst ? 0 : best ? (low + high) >> 1 : candidates.length - 1;
    const result = tryChange(defined(candidates.at(step), 'A list of candidates has a gap'), step);
    if (result) [best, high] = [result, step];
    else low = step + 1;
  }
  return best;
}

/** Drops the changes with which the Workload would not fit even if no other waited, which is cheap to check. */
function fromFirstFit(
  candidates: Candidates,
  { model, workload }: PendingWorkload,
  hasSteps: () => boolean,
): Candidates {
  const first = candidates.length > 0 ? candidates.at(0) : undefined;
  if (!first || 'clusterQueue' in first || 'policy' in first) return candidates;
  const key = keyOf(workload);
  const { step = candidates.length } =
    smallest(candidates, Infinity, (change, tried) => {
      if (!hasSteps()) return undefined;
      model.apply(changedWorkload(workload, change));
      return model.scheduler.obstacleOf(key, model.now) ? undefined : { step: tried };
    }) ?? {};
  model.apply(workload);
  return { length: candidates.length - step, at: (index) => candidates.at(step + index) };
}

const changed = (objects: readonly KubeObject[], change: Change, { workload, queue }: PendingWorkload): KubeObject[] =>
  objects.map((object) => {
    if (object === workload) return changedWorkload(workload, change);
    if (is(kinds.QueuePolicy)(object)) return changedPolicy(object, change);
    return object === queue ? changedQueue(queue, change) : object;
  });

function remedyIn(model: Model, change: Change, { workload, names }: PendingWorkload): Remedy | undefined {
  const victims = victimsOf(keyOf(workload), model.settle());
  const after = model.workload(keyOf(workload));
  if (!isTrue(after, 'QuotaReserved')) return undefined;
  const preempts = names.titles(victims);
  const costs = [
    ...(victims.length > 0 ? [`preempting ${names.list(victims)}`] : []),
    ...(awaitsChecks(after) ? [`after ${awaitedBy([after])}`] : []),
  ];
  const message = describeChange(change) + (costs.length > 0 ? ` (${costs.join(', ')})` : '');
  return {
    ...change,
    preempts,
    hiddenPreempts: victims.length - preempts.length,
    checks: openChecksOf(after),
    message,
  };
}

function settledObjects({ model, state: { objects } }: PendingWorkload): KubeObject[] {
  // A budget may not have counted the finished Workloads yet.
  const hasBudget = objects.filter(is(kinds.QueuePolicy)).some(({ spec }) => spec.budget);
  const stays = (object: KubeObject): boolean =>
    isWorkload(object) ? hasBudget && !model.workloads.has(keyOf(object)) : !model.hasStopped(object);
  return [...objects.filter(stays), ...model.workloads.values()];
}
