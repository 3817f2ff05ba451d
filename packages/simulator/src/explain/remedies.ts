import { defined, isTrue, keyOf, kinds, type Workload, type KubeObject } from '@sluice/api';
import { hasTopologyAssignment, type Decision } from '@sluice/core/internal';
import { Model } from '../model/model.ts';
import { is, isWorkload, type ClusterState } from '../model/state.ts';
import { candidatesFor, type PendingWorkload, type Candidates } from './candidates.ts';
import { changedWorkload, describeChange, withMoreQuota } from './changes.ts';
import type { Change, Remedy } from './explanation.ts';

/** Each trial loads all relevant objects into a new model. This many in total take about a second. */
const MAX_OBJECTS_LOADED = 20_000;
const MIN_TRIALS = 2;

/** The smallest change of each kind that starts the Workload now. In a very long queue, fewer changes are tried. */
export function remediesFor(pending: PendingWorkload, state: ClusterState): Remedy[] {
  const objects = relevantObjects(pending, state);
  const candidateLists = candidatesFor(pending)
    .map((candidates) => fromFirstFit(candidates, pending))
    .filter(({ length }) => length > 0);
  let trialsLeft = Math.max(MIN_TRIALS, Math.floor(MAX_OBJECTS_LOADED / objects.length));
  return candidateLists.flatMap((candidates, index) => {
    const allowed = Math.ceil(trialsLeft / (candidateLists.length - index));
    const remedy = smallest(candidates, allowed, (change) => {
      trialsLeft--;
      return attempt(change, pending, { ...state, objects });
    });
    return remedy ?? [];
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
function fromFirstFit(candidates: Candidates, { model, workload }: PendingWorkload): Candidates {
  if (candidates.length === 0 || candidates.at(0)?.kind === 'quota') return candidates;
  const { step = candidates.length } =
    smallest(candidates, Infinity, (change, tried) => {
      model.apply(changedWorkload(workload, change));
      const inquiry = model.scheduler.inquire(keyOf(workload), model.now);
      return defined(inquiry, 'A changed Workload has left its queue').alone ? undefined : { step: tried };
    }) ?? {};
  model.apply(workload);
  return { length: candidates.length - step, at: (index) => candidates.at(step + index) };
}

export const victimsOf = (preemptor: string, decisions: readonly Decision[]): string[] =>
  decisions.flatMap((each) => (each.kind === 'preempt' && each.preemptor.key === preemptor ? each.workload : []));

function attempt(change: Change, { workload, queue, names }: PendingWorkload, state: ClusterState): Remedy | undefined {
  const objects = state.objects.map((object) => {
    if (object === workload) return changedWorkload(workload, change);
    return object === queue && change.kind === 'quota' ? withMoreQuota(queue, change.additions) : object;
  });
  const model = new Model({ ...state, objects });
  const key = keyOf(workload);
  const victims = [...new Set(victimsOf(key, model.settle()))].sort();
  if (!isTrue(model.workloads.get(key), 'QuotaReserved')) return undefined;
  const preempts = names.titles(victims);
  const cost = victims.length > 0 ? ` (preempting ${names.list(victims)})` : '';
  return {
    ...change,
    preempts,
    hiddenPreempts: victims.length - preempts.length,
    message: describeChange(change) + cost,
  };
}

/** Workloads of other cohort trees matter only if they occupy nodes, or with `blockAdmission`. */
function relevantObjects({ model, inquiry }: PendingWorkload, { objects, configuration }: ClusterState): KubeObject[] {
  const peers = new Set(inquiry.peers);
  const ofTree = objects.filter(is(kinds.LocalQueue)).filter(({ spec }) => peers.has(spec.clusterQueue));
  const localQueues = new Set(ofTree.map(keyOf));
  const isRelevant = ({ metadata, spec, status: { admission } = {} }: Workload): boolean =>
    configuration.waitForPodsReady.blockAdmission ||
    hasTopologyAssignment(admission) ||
    (admission ? peers.has(admission.clusterQueue) : localQueues.has(`${metadata.namespace}/${spec.queueName}`));
  // A budget may not have counted the finished Workloads yet.
  const hasBudget = objects.filter(is(kinds.QueuePolicy)).some(({ spec }) => spec.budget);
  return [
    ...objects.filter((object) => !isWorkload(object) || (hasBudget && !model.workloads.has(keyOf(object)))),
    ...model.workloads.values().filter(isRelevant),
  ];
}
