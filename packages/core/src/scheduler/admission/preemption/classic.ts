// The victim search without fair sharing.
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import { holds, isOver, type Usage } from '../../quota/usage.ts';
import type { Holder } from '../../model/workload-info.ts';
import { victimPriorityOf } from '../../model/facts.ts';
import type { Hearing } from '../nominate.ts';
import { borrowersOf, candidateOrder, candidatesIn, endingFirst } from './candidates.ts';
import { Clearing, type Claim, type Victim } from './trial.ts';

/** In the order in which they are taken. */
const Class = { Entitled: 0, NotEntitled: 1, Own: 2 } as const;

interface Candidate extends Victim {
  readonly class: (typeof Class)[keyof typeof Class];
  /** It may be taken only to bring the preemptor's queue to within its nominal quota. */
  readonly isGuarded: boolean;
  /** Its queue and the Cohorts that it does not share with the preemptor. All must be borrowing. */
  readonly branch: readonly QuotaNode[];
}

type Mode = 'borrowing' | 'strict';

export function classicVictims(hearing: Hearing, claim: Claim): Victim[] {
  const order = candidateOrder(hearing.queue);
  const candidates = candidatesOf(hearing, claim).sort(
    (a, b) => endingFirst(a.holder, b.holder) || a.class - b.class || order(a.holder, b.holder),
  );
  for (const mode of modesOf(hearing, claim, candidates)) {
    const clearing = new Clearing(hearing, claim, { withinNominal: mode === 'strict' });
    for (const candidate of candidates) {
      if (candidate.isGuarded && mode === 'borrowing') continue;
      if (isBorrowing(clearing.usage, candidate.branch, claim) && clearing.remove(candidate)) return clearing.victims();
    }
  }
  return [];
}

const isBorrowing = (usage: Usage, branch: readonly QuotaNode[], { contested }: Claim): boolean =>
  branch.every((node) => contested.some((pair) => isOver(usage, node, pair)));

function candidatesOf(hearing: Hearing, claim: Claim): Candidate[] {
  const { queue, usage } = hearing;
  const candidates = candidatesIn(queue, hearing, claim.contested).map((holder): Candidate => ({
    holder,
    reason: 'InClusterQueue',
    class: Class.Own,
    isGuarded: false,
    branch: [],
  }));
  const path = pathOf(queue.node);
  const holdsRequest = (node: QuotaNode): boolean =>
    claim.request.every(({ pair, amount }) => holds(usage, queue.node.cell(pair), amount, node));

  for (const borrower of borrowersOf(hearing, claim.contested)) {
    const branch = pathOf(borrower.node).filter((node) => !path.includes(node));
    if (!isBorrowing(usage, branch, claim)) continue;
    const isEntitled = path.slice(0, path.indexOf(branch.at(-1)!.parent!)).some(holdsRequest);
    for (const holder of candidatesIn(borrower, hearing, claim.contested)) {
      const yields = !isEntitled && yieldsToBorrower(holder, hearing);
      candidates.push({
        holder,
        reason: yields ? 'InCohortReclaimWhileBorrowing' : 'InCohortReclamation',
        class: isEntitled ? Class.Entitled : Class.NotEntitled,
        isGuarded: !isEntitled && !yields,
        branch,
      });
    }
  }
  return candidates;
}

function yieldsToBorrower({ facts }: Holder, { entry, queue }: Hearing): boolean {
  const priority = victimPriorityOf(facts);
  const { policy, maxPriorityThreshold = Infinity } = queue.spec.preemption.borrowWithinCohort;
  return policy === 'LowerPriority' && priority < entry.facts.priority && priority <= maxPriorityThreshold;
}

function modesOf({ queue, usage }: Hearing, { contested }: Claim, candidates: readonly Candidate[]): Mode[] {
  if (candidates.every((candidate) => candidate.class === Class.Own)) return ['borrowing'];
  if (queue.spec.preemption.borrowWithinCohort.policy === 'Never') {
    const cells = contested.map((pair) => queue.node.cell(pair));
    if (cells.some((cell) => usage.used(cell) >= cell.quota.nominal)) return ['borrowing'];
    if (!candidates.some((candidate) => candidate.class === Class.Entitled)) return ['strict', 'borrowing'];
  }
  return ['borrowing', 'strict'];
}
