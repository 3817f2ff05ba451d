// The limits of QueuePolicy `perUser`, and what each user holds under them.
import { formatAmount, toAmount, type QueuePolicy } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';

/** One limit of one policy. */
export interface UserLimit {
  readonly policy: string;
  /** Undefined for `maxRunning`. */
  readonly resource: string | undefined;
  readonly limit: bigint;
}

/** A number of Workloads, and their totals. */
export interface Holding {
  readonly running: number;
  readonly amounts: Amounts;
}

export function limitsOf({ metadata: { name: policy }, spec }: QueuePolicy): UserLimit[] {
  const { maxRunning, resources = {} } = spec.perUser ?? {};
  return [
    ...(maxRunning === undefined ? [] : [{ policy, resource: undefined, limit: BigInt(maxRunning) }]),
    ...Object.entries(resources).map(([resource, most]) => ({ policy, resource, limit: toAmount(resource, most) })),
  ];
}

/** How much of a holding the limit counts. */
export function countedBy({ resource }: UserLimit, holding: Holding | undefined): bigint {
  if (!holding) return 0n;
  return resource === undefined ? BigInt(holding.running) : (holding.amounts.get(resource) ?? 0n);
}

/** Such as `the 4 running Workloads that QueuePolicy vision allows each user`. */
export function describeUserLimit({ policy, resource, limit }: UserLimit): string {
  const what = resource
    ? `${formatAmount(resource, limit)} ${resource}`
    : `${limit} running Workload${limit === 1n ? '' : 's'}`;
  return `the ${what} that QueuePolicy ${policy} allows each user`;
}
