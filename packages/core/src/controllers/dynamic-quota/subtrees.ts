// Which ClusterQueues and Cohorts an orchestrator is in charge of.
import { defined, type ClusterQueue, type Cohort, type DynamicQuotaOrchestrator } from '@sluice/api';
import { oldestFirst } from '../../base/metadata.ts';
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

type SubtreeOf = (orchestrator: DynamicQuotaOrchestrator) => QueueOrCohort[] | Failure;

/** Gives an orchestrator's root and all below it, unless another comes first: one with a higher root, then an older one. */
export function subtreesOf(members: QueueOrCohort[], orchestrators: DynamicQuotaOrchestrator[]): SubtreeOf {
  const byId = new Map(members.map((member) => [idOf(member), member]));
  const children = Map.groupBy(members, parentIdOf);
  const byRoot = Map.groupBy(orchestrators.toSorted(oldestFirst), rootIdOf);

  return (orchestrator) => {
    const rootId = defined(rootIdOf(orchestrator), 'The subtree of an orchestrator with no root is read');
    const misconfigured = (problem: string): Failure =>
      failure('Misconfigured', `spec.capacityDistribution.subtreeRootQuotaRef: ${rootId} ${problem}`);
    const root = byId.get(rootId);
    if (!root) return misconfigured('does not exist');

    const ancestors = new Set<string>();
    for (let id: string | undefined = rootId; id && byId.has(id); id = parentIdOf(byId.get(id))) {
      if (ancestors.has(id)) return misconfigured('lies in or under a cycle of Cohorts');
      ancestors.add(id);
    }
    const highestFirst = [...ancestors].reverse().flatMap((id) => byRoot.get(id) ?? []);
    const first = defined(highestFirst[0], 'An orchestrator is not listed under its root');
    if (first !== orchestrator) {
      const message = `DynamicQuotaOrchestrator ${first.metadata.name} is in charge of ${rootIdOf(first)}`;
      return failure('ConflictingDynamicQuotaOrchestrator', message);
    }

    const subtree = [root];
    for (const member of subtree) subtree.push(...(children.get(idOf(member)) ?? []));
    return subtree;
  };
}
