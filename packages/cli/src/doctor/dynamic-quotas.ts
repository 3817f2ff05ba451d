import type { DynamicQuotaOrchestrator } from '@sluice/api';
import { foreignOrchestratorOf, type QueueOrCohort } from '@sluice/core/internal';
import { warning, type Finding } from './finding.ts';

const parentOf = (member: QueueOrCohort): string | undefined =>
  member.kind === 'Cohort' ? member.spec.parentName : member.spec.cohortName;

/** Quotas that an orchestrator has written stay in force after it has gone, or has stopped dividing among them. */
export function* checkDynamicQuotas(
  members: readonly QueueOrCohort[],
  orchestrators: readonly DynamicQuotaOrchestrator[],
): Iterable<Finding> {
  const cohorts = new Map(members.filter(({ kind }) => kind === 'Cohort').map((each) => [each.metadata.name, each]));
  const isUnder = (member: QueueOrCohort, root: { kind: string; name: string } | undefined): boolean => {
    const above = new Set([parentOf(member)]);
    for (const cohort of above.values().map((name) => cohorts.get(name ?? ''))) above.add(cohort && parentOf(cohort));
    const isRoot = root?.kind === member.kind && root.name === member.metadata.name;
    return isRoot || (root?.kind === 'Cohort' && above.has(root.name));
  };
  for (const member of members) {
    const ref = member.status?.effectiveQuotas?.orchestratorRef;
    if (!ref || foreignOrchestratorOf(member)) continue;
    const orchestrator = orchestrators.find(({ metadata }) => metadata.name === ref.name);
    if (isUnder(member, orchestrator?.spec.capacityDistribution?.subtreeRootQuotaRef)) continue;
    const [kind, name] = [member.kind, member.metadata.name];
    yield warning(
      `${kind} ${name} keeps the quotas of DynamicQuotaOrchestrator ${ref.name}, which ${orchestrator ? 'no longer covers it' : 'has gone'}. Its spec.resourceGroups has no effect.`,
      `To return it to its spec: kubectl patch ${kind.toLowerCase()} ${name} --subresource status --type merge --patch '{"status":{"effectiveQuotas":null}}'`,
    );
  }
}
