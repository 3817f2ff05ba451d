// The changes that are worth trying. Each list goes from the smallest change of its kind to the largest.
import { formatAmount, keyOf, kinds, type ClusterQueue, type Taint, type Workload } from '@sluice/api';
import type { PriorityClass, WorkloadPriorityClass } from '@sluice/api';
import { describeTaint, type FlavorQuota, type Inquiry, type Obstacle, type Verdict } from '@sluice/core/internal';
import type { Model } from '../model/model.ts';
import { is, type ClusterState } from '../model/state.ts';
import type { Change } from './explanation.ts';
import type { Names } from './names.ts';
import { userLimits } from './user-limits.ts';

/** A waiting Workload in a model that has settled. */
export interface PendingWorkload {
  readonly state: ClusterState;
  readonly model: Model;
  readonly names: Names;
  readonly workload: Workload;
  readonly queue: ClusterQueue;
  /** It has none in a backoff. */
  readonly verdict: Verdict | undefined;
  readonly inquiry: Inquiry;
  /** The keys of the Workloads before it in its ClusterQueue. */
  readonly ahead: readonly string[];
}

/** Like an array, but a long list need not be built. */
export interface Candidates {
  readonly length: number;
  at(step: number): Change | undefined;
}

type Settings = Record<string, string | number>;

const HIGHEST_PRIORITY = 2 ** 31 - 1;
/** Quota for more Workloads than this is no small change, and slow to try. */
const MAX_AHEAD = 200;

/** Each trial of a taint costs a model, and a large cluster may have many. */
const MAX_NODE_TAINTS = 3;

/** For each kind of change, its lists. A later list is tried only if nothing in an earlier one works. */
export function candidatesFor(pending: PendingWorkload): Candidates[][] {
  const others = [
    timeLimits(pending),
    userLimits(pending),
    ...tolerations(pending),
    ...quotas(pending),
    levels(pending),
    podCounts(pending),
  ];
  return [priorities(pending), preemptionSettings(pending), ...others.map((list) => [list])];
}

/** What the user can name comes first: a class that exists, then a boost. */
function priorities({ state, workload: { spec }, inquiry }: PendingWorkload): Change[][] {
  const own = spec.priority ?? 0;
  const boost = inquiry.priority - own;
  const ofClasses = (classes: readonly (WorkloadPriorityClass | PriorityClass)[]): Change[] =>
    classes
      // The classes of Kubernetes itself are for its own Pods.
      .filter(
        ({ value, kind, metadata }) =>
          value > own && !(kind === 'PriorityClass' && metadata.name.startsWith('system-')),
      )
      .sort((a, b) => a.value - b.value || a.metadata.name.localeCompare(b.metadata.name))
      .map(({ value, kind, metadata: { name } }) => ({ kind: 'priority', priority: value, from: { kind, name } }));
  const hasWorkloadClass = spec.priorityClassRef?.kind === 'WorkloadPriorityClass';
  const others = [...inquiry.occupants.map(({ priority }) => priority), ...inquiry.pendingPriorities];
  // An equal priority is enough where the older Workload goes first.
  const enough = [...new Set(others.flatMap((priority) => [priority, priority + 1]))]
    .filter((priority) => priority > inquiry.priority && priority <= HIGHEST_PRIORITY)
    .sort((a, b) => a - b);
  return [
    ofClasses(state.objects.filter(is(kinds.WorkloadPriorityClass))),
    hasWorkloadClass ? [] : ofClasses(state.objects.filter(is(kinds.PriorityClass))),
    enough.map((priority) =>
      state.configuration.featureGates.PriorityBoost && priority - own <= HIGHEST_PRIORITY
        ? { kind: 'priority', priority: own, from: { kind: 'boost', boost: priority - own } }
        : { kind: 'priority', priority: priority - boost },
    ),
  ];
}

/** The settings that would let it preempt more of those in its way: each alone, and then together. */
function preemptionSettings({ state, queue, inquiry }: PendingWorkload): Change[][] {
  const { occupants, inTheWay, priority, alone } = inquiry;
  if (alone?.kind !== 'doesNotFit') return [];
  const clusterQueue = queue.metadata.name;
  const { withinClusterQueue, reclaimWithinCohort, borrowWithinCohort } = queue.spec.preemption;
  const holders = occupants.filter(({ key }) => inTheWay.has(key));
  const own = holders.filter((each) => each.clusterQueue === clusterQueue);
  const borrowers = holders.filter((each) => each.clusterQueue !== clusterQueue && each.borrows);
  const lower = (group: typeof holders): typeof holders =>
    group.filter((each) => each.isOver || each.priority < priority);

  const within: Settings[] = [];
  if (withinClusterQueue === 'Never' && lower(own).length > 0) within.push({ withinClusterQueue: 'LowerPriority' });
  if (withinClusterQueue !== 'LowerOrNewerEqualPriority' && own.some((each) => each.priority === priority))
    within.push({ withinClusterQueue: 'LowerOrNewerEqualPriority' });
  const reclaim: Settings[] = [];
  const least: Settings = reclaimWithinCohort === 'Never' ? { reclaimWithinCohort: 'LowerPriority' } : {};
  if (reclaimWithinCohort === 'Never' && lower(borrowers).length > 0) reclaim.push(least);
  if (reclaimWithinCohort !== 'Any' && lower(borrowers).length < borrowers.length)
    reclaim.push({ reclaimWithinCohort: 'Any' });
  const highest = lower(borrowers).reduce((most, each) => Math.max(most, each.priority), -Infinity);
  const borrow: Settings = {
    ...(borrowWithinCohort.policy === 'Never' && { 'borrowWithinCohort.policy': 'LowerPriority' }),
    ...(highest > (borrowWithinCohort.maxPriorityThreshold ?? Infinity) && {
      'borrowWithinCohort.maxPriorityThreshold': highest,
    }),
  };
  const mayHelp = highest > -Infinity && !state.configuration.fairSharing && Object.keys(borrow).length > 0;
  const whileBorrowing = mayHelp ? [{ ...least, ...borrow }] : [];
  const together = { ...within.at(-1), ...whileBorrowing[0], ...reclaim.at(-1) };
  const lists = [within, reclaim, whileBorrowing].filter(({ length }) => length > 0);
  return [...lists, ...(lists.length > 1 ? [[together]] : [])].map((list) =>
    list.map((settings) => ({ kind: 'preemption', clusterQueue, settings })),
  );
}

function timeLimits({ model, workload, verdict, inquiry: { alone, reservedStart } }: PendingWorkload): Change[] {
  const used = workload.status?.accumulatedPastExecutionTimeSeconds ?? 0;
  if (alone?.kind === 'overBudget' && alone.affordable > 0)
    return [{ kind: 'timeLimit', seconds: alone.affordable / 1000 + used }];
  if (verdict?.kind === 'overMaxRuntime') return [{ kind: 'timeLimit', seconds: verdict.limit / 1000 }];
  const passes = reservedStart && reservedStart.workload !== keyOf(workload) ? reservedStart.time : Infinity;
  const deadline = alone?.kind === 'heldForWindow' ? Math.min(alone.start, passes) : passes;
  const window = Math.floor((deadline - model.now) / 1000);
  // Leave a margin, since the window shrinks before the user can act.
  const seconds = (window < 120 ? window : window - 60 - (window % 60)) + used;
  return window > 0 && window < Infinity ? [{ kind: 'timeLimit', seconds }] : [];
}

const obstaclesOf = ({ alone, fitFailure }: Inquiry): readonly Obstacle[] =>
  alone?.kind === 'doesNotFit' ? (fitFailure?.obstacles ?? []) : [];

const lacksNodes = (inquiry: Inquiry): boolean =>
  obstaclesOf(inquiry).some(({ kind }) => kind === 'crowded' || kind === 'unplaceable');

function tolerations({ state, inquiry }: PendingWorkload): Change[][] {
  const distinct = (taints: readonly Taint[]): Taint[] => [
    ...new Map(
      taints.map(({ key, value, effect }) => [describeTaint({ key, value, effect }), { key, value, effect }]),
    ).values(),
  ];
  const ofFlavors = obstaclesOf(inquiry).flatMap((obstacle) => (obstacle.kind === 'taint' ? obstacle.taint : []));
  const nodes = lacksNodes(inquiry) ? state.objects.filter(is(kinds.Node)) : [];
  // The taints of Kubernetes itself mark nodes that are unwell, or kept for the control plane.
  const ofNodes = nodes.flatMap(({ spec }) => spec.taints ?? []).filter(({ key }) => !key.includes('kubernetes.io/'));
  const taints = distinct([...ofFlavors, ...distinct(ofNodes).slice(0, MAX_NODE_TAINTS)]);
  return taints.map((taint) => [{ kind: 'toleration', taint }]);
}

/** The levels that are wider than the one which its only such pod set requires, and then that one as a mere preference. */
function levels({ state, workload, inquiry }: PendingWorkload): Change[] {
  const [only, ...others] = workload.spec.podSets.filter(({ topologyRequest }) => topologyRequest?.required);
  const level = only?.topologyRequest?.required;
  if (!only || !level || others.length > 0 || !lacksNodes(inquiry)) return [];
  const all = state.objects.filter(is(kinds.Topology)).map(({ spec }) => spec.levels.map(({ nodeLabel }) => nodeLabel));
  const labels = all.find((each) => each.includes(level)) ?? [];
  const wider = labels.slice(0, labels.indexOf(level)).toReversed();
  return [
    ...wider.map((label) => ({ kind: 'topology', podSet: only.name, mode: 'required', level: label }) as const),
    { kind: 'topology', podSet: only.name, mode: 'preferred', level },
  ];
}

/** Workloads ahead in the queue may take new quota first, and what is free in a cohort may go to another queue. */
function quotas({ model: { scheduler }, workload, queue, inquiry, ahead }: PendingWorkload): Change[][] {
  const own = scheduler.demandOf(keyOf(workload));
  const earlier = ahead.slice(0, MAX_AHEAD).map((key) => scheduler.demandOf(key));
  const obstacles = inquiry.alone?.kind === 'doesNotFit' ? obstaclesOf(inquiry) : undefined;
  const short = obstacles?.flatMap((obstacle) => (obstacle.kind === 'shortfall' ? obstacle.flavor : []));
  const flavors = new Set(short ?? inquiry.accounts.map(({ flavor }) => flavor));
  return [...flavors].map((flavor) => {
    const accounts = inquiry.accounts.filter((quota) => quota.flavor === flavor && own.get(quota.resource));
    const step = (served: number, availableIn: (quota: FlavorQuota) => bigint): Change[] => {
      const demands = [own, ...earlier.slice(0, served)];
      const additions = accounts.flatMap((quota) => {
        const { resource } = quota;
        const needed = demands.reduce((total, demand) => total + (demand.get(resource) ?? 0n), 0n);
        const missing = needed - availableIn(quota);
        return missing > 0n ? { flavor, resource, amount: formatAmount(resource, missing) } : [];
      });
      return additions.length > 0 ? [{ kind: 'quota', clusterQueue: queue.metadata.name, additions }] : [];
    };
    const counts = Array.from({ length: ahead.length > MAX_AHEAD ? 1 : ahead.length + 1 }, (_, served) => served);
    const unborrowed = ({ nominal, used, free }: FlavorQuota): bigint =>
      nominal - used < free ? nominal - used : free;
    const last = queue.spec.cohortName && ahead.length <= MAX_AHEAD ? step(ahead.length, unborrowed) : [];
    return [...counts.flatMap((served) => step(served, ({ free }) => free)), ...last];
  });
}

function podCounts({ workload: { spec } }: PendingWorkload): Candidates {
  const [only, ...others] = spec.podSets;
  if (!only || others.length > 0 || only.minCount !== undefined) return [];
  const { podSetSliceSize, podsetSliceRequiredTopologyConstraints: slices } = only.topologyRequest ?? {};
  const size = slices?.[0]?.size ?? podSetSliceSize ?? 1;
  const length = Math.max(0, Math.ceil(only.count / size) - 1);
  return {
    length,
    at: (step) => ({ kind: 'podCount', podSet: only.name, count: (length - step) * size }),
  };
}
