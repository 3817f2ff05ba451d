// The victim search without fair sharing.
import type { AdmissionAttempt, Victim } from '../../model/attempt.ts';
import { victimPriorityOf } from '../../model/facts.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import { fitsWithin, isBorrowing, type Usage } from '../../quota/usage.ts';
import { borrowersOf, candidateOrder, candidatesIn, endingFirst } from './candidates.ts';
import { PreemptionTrial, type PreemptionGoal } from './trial.ts';

/**
 * In the order in which they are taken: borrowers of quota that the preemptor's side of the tree has within its own,
 * other borrowers, and the Workloads of its own queue.
 */
const Class = { Entitled: 0, NotEntitled: 1, Own: 2 } as const;

interface Candidate extends Victim {
  readonly class: (typeof Class)[keyof typeof Class];
  /** It may be taken only to bring the preemptor's queue to within its nominal quota. */
  readonly isGuarded: boolean;
  /** Its queue and the Cohorts that it does not share with the preemptor. All must be borrowing. */
  readonly branch: readonly QuotaNode[];
}

/** A `strict` search may take guarded candidates, and must end with the preemptor's queue within its nominal quota. */
type Mode = 'borrowing' | 'strict';

export function classicVictims(attempt: AdmissionAttempt, goal: PreemptionGoal): Victim[] {
  const order = candidateOrder(attempt.queue);
  const candidates = candidatesOf(attempt, goal).sort(
    (a, b) => endingFirst(a.workload, b.workload) || a.class - b.class || order(a.workload, b.workload),
  );
  for (const mode of modesOf(attempt, goal, candidates)) {
    const trial = new PreemptionTrial(attempt, goal, { withinNominal: mode === 'strict' });
    for (const candidate of candidates) {
      if (candidate.isGuarded && mode === 'borrowing') continue;
      if (allBorrow(trial.usage, candidate.branch, goal) && trial.remove(candidate)) return trial.victims();
    }
  }
  return [];
}

const allBorrow = (usage: Usage, branch: readonly QuotaNode[], { contested }: PreemptionGoal): boolean =>
  branch.every((node) => contested.some((flavorResource) => isBorrowing(usage, node, flavorResource)));

function candidatesOf(attempt: AdmissionAttempt, goal: PreemptionGoal): Candidate[] {
  const { queue, usage } = attempt;
  const candidates = candidatesIn(queue, attempt, goal.contested).map((workload): Candidate => ({
    workload,
    reason: 'InClusterQueue',
    class: Class.Own,
    isGuarded: false,
    branch: [],
  }));
  const path = pathOf(queue.node);
  const hasRoomWithin = (node: QuotaNode): boolean =>
    goal.request.every(({ flavorResource, amount }) =>
      fitsWithin(usage, queue.node.cell(flavorResource), amount, node),
    );

  for (const borrower of borrowersOf(attempt, goal.contested)) {
    const theirPath = pathOf(borrower.node);
    const branch = theirPath.filter((node) => !path.includes(node));
    if (!allBorrow(usage, branch, goal)) continue;
    const isEntitled = path.some((node) => !theirPath.includes(node) && hasRoomWithin(node));
    for (const workload of candidatesIn(borrower, attempt, goal.contested)) {
      const yields = !isEntitled && yieldsToBorrower(workload, attempt);
      candidates.push({
        workload,
        reason: yields ? 'InCohortReclaimWhileBorrowing' : 'InCohortReclamation',
        class: isEntitled ? Class.Entitled : Class.NotEntitled,
        isGuarded: !isEntitled && !yields,
        branch,
      });
    }
  }
  return candidates;
}

function yieldsToBorrower({ facts }: ReservedWorkload, { workload, queue }: AdmissionAttempt): boolean {
  const priority = victimPriorityOf(facts);
  const { policy, maxPriorityThreshold = Infinity } = queue.spec.preemption.borrowWithinCohort;
  return policy === 'LowerPriority' && priority < workload.facts.priority && priority <= maxPriorityThreshold;
}

function modesOf(
  { queue, usage }: AdmissionAttempt,
  { contested }: PreemptionGoal,
  candidates: readonly Candidate[],
): Mode[] {
  if (candidates.every((candidate) => candidate.class === Class.Own)) return ['borrowing'];
  if (queue.spec.preemption.borrowWithinCohort.policy === 'Never') {
    const cells = contested.map((flavorResource) => queue.node.cell(flavorResource));
    if (cells.some((cell) => usage.used(cell) >= cell.quota.nominal)) return ['borrowing'];
    if (!candidates.some((candidate) => candidate.class === Class.Entitled)) return ['strict', 'borrowing'];
  }
  return ['borrowing', 'strict'];
}
