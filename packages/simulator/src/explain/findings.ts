// Turns the scheduler's obstacles into sentences with amounts.
import { defined, formatAmount, type ClusterQueue } from '@sluice/api';
import { describeFailure, describeTaint, remedyFor } from '@sluice/core/internal';
import type { Inquiry, FitFailure, Obstacle, Shortfall } from '@sluice/core/internal';
import type { Finding } from './explanation.ts';
import { listed } from './names.ts';

export function findingOf(obstacle: Obstacle, queue: ClusterQueue, inquiry: Inquiry): Finding {
  switch (obstacle.kind) {
    case 'shortfall':
      return shortfallFinding(obstacle, queue, inquiry);
    case 'uncovered':
      return {
        subject: obstacle.resource,
        message: `${queue.metadata.name} has no quota for this resource in any flavor`,
      };
    case 'taint':
      return { subject: obstacle.flavor, message: `its taint ${describeTaint(obstacle.taint)} is not tolerated` };
    case 'nodeLabels':
      return { subject: obstacle.flavor, message: "its node labels do not match the job's node selector or affinity" };
    case 'topology':
      return { subject: obstacle.flavor, message: `it ${obstacle.problem}` };
    case 'crowded':
      return { subject: obstacle.flavor, message: `the quota is free, but ${describeFailure(obstacle.failure)}` };
    case 'unplaceable':
      return { subject: obstacle.flavor, message: `even with nothing running, ${describeFailure(obstacle.failure)}` };
  }
}

function shortfallFinding(
  { flavor, resource, needed, reach, limit }: Shortfall,
  { metadata, spec }: ClusterQueue,
  { accounts }: Inquiry,
): Finding {
  const quota = accounts.find((each) => each.flavor === flavor && each.resource === resource);
  const { nominal, used, free } = defined(quota, 'A shortfall names a resource that its ClusterQueue lacks');
  const text = (amount: bigint): string => formatAmount(resource, amount);
  const finding = (rest: string): Finding => ({
    subject: flavor,
    message: `needs ${text(needed)} ${resource}, ${rest}`,
    shortfall: { resource, needed: text(needed), free: text(free) },
  });
  if (needed > reach) return finding(`and ${metadata.name} can never have more than ${text(reach)}`);

  const unused = nominal > used ? nominal - used : 0n;
  const borrowable = free > unused ? `only ${text(free - unused)}` : undefined;
  const own =
    used > nominal
      ? `uses its ${text(nominal)} and borrows ${text(used - nominal)}`
      : `uses ${text(used)} of its ${text(nominal)}`;
  const shared = (): string => {
    if (free < unused) return `has lent ${text(unused - free)} to cohort ${spec.cohortName}`;
    if (limit.field === 'borrowingLimit') return `the borrowingLimit of ${limit.of} allows ${borrowable ?? 'no'} more`;
    return `cohort ${spec.cohortName} has ${borrowable ?? 'none'} to lend`;
  };
  const available = free === 0n ? 'none is free' : `${text(free)} ${text(free) === '1' ? 'is' : 'are'} free`;
  return finding(`${available}: ${metadata.name} ${own}${spec.cohortName ? `, and ${shared()}` : ''}`);
}

/** Why a Workload that lacks only quota which others hold does not preempt them. */
export function preemptionNotes(
  { obstacles }: FitFailure,
  priority: number,
  { metadata, spec }: ClusterQueue,
  { occupants }: Inquiry,
): string[] {
  const inUse = obstacles.flatMap((each) =>
    'flavor' in each && remedyFor(each) === 'releaseQuota' ? each.flavor : [],
  );
  const flavors = [...new Set(inUse)];
  const { withinClusterQueue, reclaimWithinCohort } = spec.preemption;
  const blocking = occupants.filter((occupant) => occupant.flavors.some((flavor) => flavors.includes(flavor)));
  const cause = (): string => {
    if (withinClusterQueue === 'Never' && reclaimWithinCohort === 'Never') return `${metadata.name} does not preempt`;
    if (withinClusterQueue === 'Never' && blocking.every(({ clusterQueue }) => clusterQueue === metadata.name)) {
      return `${metadata.name} does not preempt its own Workloads`;
    }
    if (reclaimWithinCohort === 'Any' && blocking.some(({ clusterQueue }) => clusterQueue !== metadata.name))
      return NOT_ENOUGH;
    if (blocking.some((occupant) => occupant.isOver || occupant.priority < priority)) return NOT_ENOUGH;
    const [they, have] = blocking.length === 1 ? ['the Workload', 'has'] : [`the ${blocking.length} Workloads`, 'have'];
    return `${they} on ${listed(flavors)} ${have} equal or higher priority`;
  };
  return blocking.length > 0 ? [`Preemption cannot help: ${cause()}`] : [];
}

const NOT_ENOUGH = 'the Workloads that it may preempt would not free enough';
