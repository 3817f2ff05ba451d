// Which ClusterQueues and Cohorts an orchestrator is in charge of.
import type { ClusterQueue, Cohort, DynamicQuotaOrchestrator } from '@sluice/api';
import { Setback } from './capacity.ts';

export type QuotaHolder = ClusterQueue | Cohort;

export const idOf = ({ kind, metadata }: QuotaHolder): string => `${kind} ${metadata.name}`;

function rootIdOf({ spec }: DynamicQuotaOrchestrator): string | undefined {
  const root = spec.capacityDistribution?.subtreeRootQuotaRef;
  return root && `${root.kind} ${root.name}`;
}

function parentIdOf(holder: QuotaHolder | undefined): string | undefined {
  const name = holder?.kind === 'Cohort' ? holder.spec.parentName : holder?.spec.cohortName;
  return name ? `Cohort ${name}` : undefined;
}

const seniorityOf = ({ metadata }: DynamicQuotaOrchestrator): string => `${metadata.creationTimestamp} ${metadata.uid}`;

export class Subtrees {
  readonly #holders: ReadonlyMap<string, QuotaHolder>;
  readonly #children: ReadonlyMap<string | undefined, QuotaHolder[]>;
  /** By root, oldest first. */
  readonly #claimants: ReadonlyMap<string | undefined, DynamicQuotaOrchestrator[]>;

  constructor(holders: readonly QuotaHolder[], orchestrators: readonly DynamicQuotaOrchestrator[]) {
    this.#holders = new Map(holders.map((holder) => [idOf(holder), holder]));
    this.#children = Map.groupBy(holders, parentIdOf);
    const oldestFirst = orchestrators.toSorted((a, b) => (seniorityOf(a) < seniorityOf(b) ? -1 : 1));
    this.#claimants = Map.groupBy(oldestFirst, rootIdOf);
  }

  /** Its root and all below it, unless another orchestrator comes first: one with a higher root, then an older one. */
  of(orchestrator: DynamicQuotaOrchestrator): QuotaHolder[] | Setback {
    const rootId = rootIdOf(orchestrator)!;
    const misconfigured = (problem: string): Setback =>
      new Setback('Misconfigured', `spec.capacityDistribution.subtreeRootQuotaRef: ${rootId} ${problem}`);
    const root = this.#holders.get(rootId);
    if (!root) return misconfigured('does not exist');

    const lineage = new Set<string>();
    for (let id: string | undefined = rootId; id && this.#holders.has(id); id = parentIdOf(this.#holders.get(id))) {
      if (lineage.has(id)) return misconfigured('lies in or under a cycle of Cohorts');
      lineage.add(id);
    }
    const highest = [...lineage].findLast((id) => this.#claimants.has(id))!;
    const first = this.#claimants.get(highest)![0]!;
    if (first !== orchestrator) {
      const message = `DynamicQuotaOrchestrator ${first.metadata.name} is in charge of ${highest}`;
      return new Setback('ConflictingDynamicQuotaOrchestrator', message);
    }

    const subtree = [root];
    for (const holder of subtree) subtree.push(...(this.#children.get(idOf(holder)) ?? []));
    return subtree;
  }
}
