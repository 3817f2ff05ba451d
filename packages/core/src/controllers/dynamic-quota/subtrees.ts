// Which ClusterQueues and Cohorts an orchestrator is in charge of.
import { defined, type ClusterQueue, type Cohort, type DynamicQuotaOrchestrator } from '@sluice/api';
import { failure, type Failure } from './capacity.ts';

export type QueueOrCohort = ClusterQueue | Cohort;

export const idOf = ({ kind, metadata }: QueueOrCohort): string => `${kind} ${metadata.name}`;

function rootIdOf({ spec }: DynamicQuotaOrchestrator): string | undefined {
  const root = spec.capacityDistribution?.subtreeRootQuotaRef;
  return root && `${root.kind} ${root.name}`;
}

function parentIdOf(member: QueueOrCohort | undefined): string | undefined {
  const name = member?.kind === 'Cohort' ? member.spec.parentName : member?.spec.cohortName;
  return name ? `Cohort ${name}` : undefined;
}

const ageKeyOf = ({ metadata }: DynamicQuotaOrchestrator): string => `${metadata.creationTimestamp} ${metadata.uid}`;

export class Subtrees {
  readonly #members: ReadonlyMap<string, QueueOrCohort>;
  readonly #children: ReadonlyMap<string | undefined, QueueOrCohort[]>;
  /** By root, oldest first. */
  readonly #orchestrators: ReadonlyMap<string | undefined, DynamicQuotaOrchestrator[]>;

  constructor(members: readonly QueueOrCohort[], orchestrators: readonly DynamicQuotaOrchestrator[]) {
    this.#members = new Map(members.map((member) => [idOf(member), member]));
    this.#children = Map.groupBy(members, parentIdOf);
    const oldestFirst = orchestrators.toSorted((a, b) => (ageKeyOf(a) < ageKeyOf(b) ? -1 : 1));
    this.#orchestrators = Map.groupBy(oldestFirst, rootIdOf);
  }

  /** The orchestrator's root and all below it, unless another orchestrator comes first: one with a higher root, then an older one. */
  of(orchestrator: DynamicQuotaOrchestrator): QueueOrCohort[] | Failure {
    const rootId = defined(rootIdOf(orchestrator), 'The subtree of an orchestrator with no root is read');
    const misconfigured = (problem: string): Failure =>
      failure('Misconfigured', `spec.capacityDistribution.subtreeRootQuotaRef: ${rootId} ${problem}`);
    const root = this.#members.get(rootId);
    if (!root) return misconfigured('does not exist');

    const ancestors = new Set<string>();
    for (let id: string | undefined = rootId; id && this.#members.has(id); id = parentIdOf(this.#members.get(id))) {
      if (ancestors.has(id)) return misconfigured('lies in or under a cycle of Cohorts');
      ancestors.add(id);
    }
    const highestFirst = [...ancestors].reverse().flatMap((id) => this.#orchestrators.get(id) ?? []);
    const first = defined(highestFirst[0], 'An orchestrator is not listed under its root');
    if (first !== orchestrator) {
      const message = `DynamicQuotaOrchestrator ${first.metadata.name} is in charge of ${rootIdOf(first)}`;
      return failure('ConflictingDynamicQuotaOrchestrator', message);
    }

    const subtree = [root];
    for (const member of subtree) subtree.push(...(this.#children.get(idOf(member)) ?? []));
    return subtree;
  }
}
