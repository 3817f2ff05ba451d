// Turns the scheduler's obstacles into sentences with amounts.
import { defined, formatAmount, type ClusterQueue } from '@sluice/api';
import { describeFailure, describeTaint } from '@sluice/core/internal';
import type { Inquiry, FitFailure, Obstacle, Shortfall } from '@sluice/core/internal';
import type { Finding } from './explanation.ts';
import { listed } from './names.ts';

/** `isLasting` says that the failure is that of a cluster on which no job runs. */
export const findingsOf = (
  { obstacles }: FitFailure,
  queue: ClusterQueue,
  inquiry: Inquiry,
  isLasting = false,
): Finding[] => obstacles.map((obstacle) => findingOf(obstacle, queue, inquiry, isLasting));

function findingOf(obstacle: Obstacle, queue: ClusterQueue, inquiry: Inquiry, isLasting: boolean): Finding {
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
    case 'crowded': {
      const states = Map.groupBy(inquiry.outOfUse.get(obstacle.flavor) ?? [], (state) => state);
      const counts = Array.from(
        states,
        ([state, { length }]) => `${length} ${length > 1 ? 'nodes are' : 'node is'} ${state}`,
      );
      const outOfUse = counts.length > 0 ? `, and ${listed(counts)}` : '';
      return {
        subject: obstacle.flavor,
        message: `the quota is free, but ${describeFailure(obstacle.failure)}${outOfUse}`,
      };
    }
    case 'unplaceable': {
      const without = isLasting ? 'with no job running' : 'without the jobs that have a topology';
      return { subject: obstacle.flavor, message: `even ${without}, ${describeFailure(obstacle.failure)}` };
    }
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
