import { isTrue, keyOf, kinds, type KubeObject } from '@sluice/api';
import { hasTopologyAssignment } from '@sluice/core/internal';
import { Model } from '../model/model.ts';
import { is, titleOf, type ClusterState } from '../model/state.ts';
import { changedWorkload, describeChange, withMoreQuota } from './changes.ts';
import { listed, type Change, type Remedy } from './explanation.ts';
import { candidatesFor, type PendingWorkload, type Candidates } from './candidates.ts';

/** Each trial files every Workload that bears on it. This many in all take about a second. */
const MAX_OBJECTS_LOADED = 20_000;
const MIN_TRIALS = 2;

/** The smallest change of each kind that starts the Workload now. In a very long line, fewer changes are tried. */
export function remediesFor(pending: PendingWorkload, state: ClusterState): Remedy[] {
  const objects = relevantObjects(pending, state);
  const candidateLists = candidatesFor(pending)
    .map((candidates) => fromFirstFit(candidates, pending))
    .filter(({ length }) => length > 0);
  let trialsLeft = Math.max(MIN_TRIALS, Math.floor(MAX_OBJECTS_LOADED / objects.length));
  return candidateLists.flatMap((candidates, index) => {
    const allowed = Math.ceil(trialsLeft / (candidateLists.length - index));
    const remedy = lowest(candidates.length, allowed, (step) => {
      trialsLeft--;
      return attempt(candidates.at(step)!, pending, { ...state, objects });
    });
    return remedy ?? [];
  });
}

/** The result for the lowest rung that is found to work, trying the first, then the last, and then between. */
function lowest<Result>(
  steps: number,
  trials: number,
  attemptAt: (step: number) => Result | undefined,
): Result | undefined {
  let best: Result | undefined;
  let [low, high] = [0, steps];
  for (let trial = 0; trial < trials && low < high; trial++) {
    const isFirst = trial === 0 && trials > 1;
    const step = isFirst ? 0 : best ? (low + high) >> 1 : steps - 1;
    const result = attemptAt(step);
    if (result) [best, high] = [result, step];
    else low = step + 1;
  }
  return best;
}

/** Leaves out the changes with which the Workload would not fit even if it were the only one in line. That is cheap to ask. */
function fromFirstFit(candidates: Candidates, { model, workload }: PendingWorkload): Candidates {
  if (candidates.length === 0 || candidates.at(0)!.kind === 'quota') return candidates;
  const { step = candidates.length } =
    lowest(candidates.length, Infinity, (tried) => {
      model.apply(changedWorkload(workload, candidates.at(tried)!));
      return model.scheduler.inquire(keyOf(workload), model.now)!.alone ? undefined : { step: tried };
    }) ?? {};
  model.apply(workload);
  return { length: candidates.length - step, at: (index) => candidates.at(step + index) };
}

function attempt(change: Change, { workload, queue }: PendingWorkload, state: ClusterState): Remedy | undefined {
  const objects = state.objects.map((object) => {
    if (object === workload) return changedWorkload(workload, change);
    return object === queue && change.kind === 'quota' ? withMoreQuota(queue, change.additions) : object;
  });
  const model = new Model({ ...state, objects });
  const key = keyOf(workload);
  const victims = model
    .settle()
    .flatMap((decision) => (decision.kind === 'preempt' && decision.preemptor.key === key ? decision.workload : []));
  if (!isTrue(model.workloads.get(key), 'QuotaReserved')) return undefined;
  const preempts = [...new Set(victims)]
    .map((victim) => titleOf(model.workloads.get(victim)!, workload.metadata.namespace))
    .sort();
  const cost = preempts.length > 0 ? ` (preempting ${listed(preempts)})` : '';
  return { ...change, preempts, message: describeChange(change) + cost };
}

/** Workloads of other trees matter only where they take room on nodes, or where one at a time is admitted. */
function relevantObjects({ model, inquiry }: PendingWorkload, { objects, configuration }: ClusterState): KubeObject[] {
  const peers = new Set(inquiry.peers);
  const localQueues = new Set(
    objects
      .filter(is(kinds.LocalQueue))
      .filter(({ spec }) => peers.has(spec.clusterQueue))
      .map(keyOf),
  );
  const workloads = model.workloads
    .values()
    .filter(
      ({ metadata, spec, status }) =>
        configuration.waitForPodsReady.blockAdmission ||
        hasTopologyAssignment(status?.admission) ||
        (status?.admission
          ? peers.has(status.admission.clusterQueue)
          : localQueues.has(`${metadata.namespace}/${spec.queueName}`)),
    );
  // A budget may yet have to count those that have finished.
  const hasBudget = objects.filter(is(kinds.QueuePolicy)).some(({ spec }) => spec.budget);
  const isWorkload = is(kinds.Workload);
  return [
    ...objects.filter((object) => !isWorkload(object) || (hasBudget && !model.workloads.has(keyOf(object)))),
    ...workloads,
  ];
}
