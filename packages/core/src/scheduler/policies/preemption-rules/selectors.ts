// Whether a rule of a PreemptionConfig is for a preemptor, and which candidates it selects.
import { matchesSelector, type PreemptionRule, type Workload } from '@sluice/api';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';

type Selector = NonNullable<PreemptionRule['candidateSelectors']>[number];
type NumericLabel = NonNullable<Selector['numericLabels']>[number];

/** What rules read of a stored Workload, and the scheduler otherwise does not. */
export interface Traits {
  readonly labels: Readonly<Record<string, string>>;
  readonly basePriority: number;
  readonly priorityClass: string | undefined;
}

export const traitsOf = ({ metadata, spec }: Workload): Traits => ({
  labels: metadata.labels ?? {},
  basePriority: spec.priority ?? 0,
  priorityClass: spec.priorityClassRef?.name,
});

export interface Party {
  readonly workload: WorkloadInfo;
  readonly queue: ClusterQueueState;
  readonly traits: Traits;
}

export const isFor = (rule: PreemptionRule, traits: Traits): boolean =>
  matchesSelector(rule.preemptorSelector ?? {}, traits.labels) && hasClass(rule.preemptorPriorityClassSelector, traits);

export function selects(selector: Selector, candidate: Party, preemptor: Party): boolean {
  const { scope, clusterQueueSelector = {}, labelSelector = {}, numericLabels = [], priority } = selector;
  const priorityOf = ({ workload, traits }: Party): number =>
    priority?.mode === 'Base' ? traits.basePriority : workload.facts.priority;
  return (
    isInScope(scope, candidate, preemptor) &&
    compares(priority?.comparison, priorityOf(candidate), priorityOf(preemptor)) &&
    hasClass(priority, candidate.traits) &&
    matchesSelector(clusterQueueSelector, candidate.queue.object?.metadata.labels) &&
    matchesSelector(labelSelector, candidate.traits.labels) &&
    numericLabels.every((label) => hasNumber(label, candidate.traits, preemptor.traits))
  );
}

/** Every candidate is in the preemptor's tree. */
function isInScope(scope: Selector['scope'], { workload, queue }: Party, preemptor: Party): boolean {
  if (scope === 'WithinLocalQueue') return workload.localQueue === preemptor.workload.localQueue;
  if (scope === 'WithinClusterQueue') return queue === preemptor.queue;
  return scope !== 'WithinParentCohort' || queue.node.parent === preemptor.queue.node.parent;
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
