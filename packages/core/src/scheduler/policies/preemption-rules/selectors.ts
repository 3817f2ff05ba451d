// Whether a rule of a PreemptionConfig is for a preemptor, and which candidates it selects.
import { matchesSelector, type PreemptionRule, type Workload } from '@sluice/api';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';

type Selector = NonNullable<PreemptionRule['candidateSelectors']>[number];
type NumericLabel = NonNullable<Selector['numericLabels']>[number];

/** What rules read of a stored Workload. */
export interface Traits {
  readonly labels: Readonly<Record<string, string>>;
  readonly basePriority: number;
  readonly boostedPriority: number;
  readonly priorityClass: string | undefined;
}

export const traitsOf = ({ metadata, spec }: Workload, { facts }: WorkloadInfo): Traits => ({
  labels: metadata.labels ?? {},
  basePriority: spec.priority ?? 0,
  boostedPriority: facts.priority,
  priorityClass: spec.priorityClassRef?.name,
});

export interface Party {
  readonly workload: WorkloadInfo;
  readonly queue: ClusterQueueState;
  readonly traits: Traits;
}

export const isFor = (rule: PreemptionRule, traits: Traits): boolean =>
  matchesSelector(rule.preemptorSelector ?? {}, traits.labels) && hasClass(rule.preemptorPriorityClassSelector, traits);

/** Whether a selector of the queue `own` looks for candidates in `target`. */
export function covers(
  { scope, clusterQueueSelector = {} }: Selector,
  target: ClusterQueueState,
  own: ClusterQueueState,
): boolean {
  const isInScope = {
    WithinLocalQueue: target === own,
    WithinClusterQueue: target === own,
    WithinParentCohort: target.tree === own.tree && target.node.parent === own.node.parent,
    WithinCohortTree: target.tree === own.tree,
    AnyClusterQueue: true,
  }[scope];
  return isInScope && matchesSelector(clusterQueueSelector, target.object?.metadata.labels);
}

/** For a candidate in a queue that the selector covers. One whose run is over has nothing left to protect. */
export function selects(selector: Selector, candidate: Party, preemptor: Party, isEnding: boolean): boolean {
  const { scope, labelSelector = {}, numericLabels = [], priority } = selector;
  if (scope === 'WithinLocalQueue' && candidate.workload.localQueue !== preemptor.workload.localQueue) return false;
  if (isEnding) return true;
  const mode = priority?.mode === 'Base' ? 'basePriority' : 'boostedPriority';
  return (
    compares(priority?.comparison, candidate.traits[mode], preemptor.traits[mode]) &&
    hasClass(priority, candidate.traits) &&
    matchesSelector(labelSelector, candidate.traits.labels) &&
    numericLabels.every((label) => hasNumber(label, candidate.traits, preemptor.traits))
  );
}

function hasClass(names: PreemptionRule['preemptorPriorityClassSelector'], { priorityClass = '' }: Traits): boolean {
  const { matchNames = [], notMatchNames = [] } = names ?? {};
  return (matchNames.length === 0 || matchNames.includes(priorityClass)) && !notMatchNames.includes(priorityClass);
}

export function numberIn({ labels }: Traits, { key, fallbackValue }: NumericLabel): number | undefined {
  const value = /^\d+$/.test(labels[key] ?? '') ? Number(labels[key]) : Infinity;
  return value < 2 ** 31 ? value : fallbackValue;
}

function hasNumber(label: NumericLabel, candidate: Traits, preemptor: Traits): boolean {
  const { minValue = -Infinity, maxValue = Infinity, comparison } = label;
  const value = numberIn(candidate, label) ?? NaN;
  return value >= minValue && value <= maxValue && compares(comparison, value, numberIn(preemptor, label) ?? NaN);
}

function compares(comparison: NumericLabel['comparison'], theirs: number, ours: number): boolean {
  if (comparison === 'LessThan') return theirs < ours;
  if (comparison === 'LessThanOrEqual') return theirs <= ours;
  if (comparison === 'GreaterThan') return theirs > ours;
  return comparison === undefined || theirs >= ours;
}
