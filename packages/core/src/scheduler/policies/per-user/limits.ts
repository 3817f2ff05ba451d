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

/** Such as `the 4 running Workloads that QueuePolicy vision allows each user`. */
export function describeUserLimit({ policy, resource, limit }: UserLimit): string {
  const what = resource
    ? `${formatAmount(resource, limit)} ${resource}`
    : `${limit} running Workload${limit === 1n ? '' : 's'}`;
  return `the ${what} that QueuePolicy ${policy} allows each user`;
}
