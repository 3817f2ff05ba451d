// The limits of QueuePolicy `perUser`.
import { formatAmount, toAmount, type QueuePolicy } from '@sluice/api';

/** One limit of one policy. */
export interface UserLimit {
  readonly policy: string;
  /** Undefined for `maxRunning`. */
  readonly resource: string | undefined;
  readonly limit: bigint;
}

export function limitsOf({ metadata: { name: policy }, spec }: QueuePolicy): UserLimit[] {
  const { maxRunning, resources = {} } = spec.perUser ?? {};
  return [
    ...(maxRunning === undefined ? [] : [{ policy, resource: undefined, limit: BigInt(maxRunning) }]),
    ...Object.entries(resources).map(([resource, most]) => ({ policy, resource, limit: toAmount(resource, most) })),
  ];
}

/** What one policy counts for each user, beside Workloads. */
export interface Tally {
  readonly policy: string;
  /** Undefined stands for all, which turns need. */
  readonly resources: readonly string[] | undefined;
}

export function tallyOf(object: QueuePolicy): Tally | undefined {
  const [policy, { takeTurns, resources = {} } = {}] = [object.metadata.name, object.spec.perUser];
  if (takeTurns) return { policy, resources: undefined };
  return limitsOf(object).length > 0 ? { policy, resources: Object.keys(resources) } : undefined;
}

/** Such as `the 4 running Workloads that QueuePolicy vision allows each user`. */
export function describeUserLimit({ policy, resource, limit }: UserLimit): string {
  const what = resource
    ? `${formatAmount(resource, limit)} ${resource}`
    : `${limit} running Workload${limit === 1n ? '' : 's'}`;
  return `the ${what} that QueuePolicy ${policy} allows each user`;
}
