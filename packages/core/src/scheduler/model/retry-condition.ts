// An inadmissible Workload is not tried again while a cheap test shows that it would fail.
import type { Charge } from '../quota/flavor-resources.ts';
import type { QueueFlavor } from './cluster-queue.ts';

/** One way in which a Workload might get quota. It has one for each flavor that it could use. */
export interface RetryCondition {
  /** Conditions of several Workloads are merged by this. */
  readonly flavor: QueueFlavor | undefined;
  /** All of these must be free, or preemptible at `priority`. */
  readonly charges: readonly Charge[];
  readonly priority: number;
  readonly queueTime: number;
  /** The version of its tree at which the Workload failed, or -1 if it may succeed although that stays the same. */
  readonly failedAt: number;
  /** Whether the end of other Workloads could end its wait. */
  readonly awaitsRelease: boolean;
  /** Set if a policy held it back. It is the shortest time for which it may run. */
  readonly heldBack: number | undefined;
}

const UNCONDITIONAL: RetryCondition = {
  flavor: undefined,
  charges: [],
  priority: -Infinity,
  queueTime: Infinity,
  failedAt: -1,
  awaitsRelease: false,
  heldBack: undefined,
};

export const ALWAYS: readonly RetryCondition[] = [UNCONDITIONAL];

/** Conditions of which one passes whenever one of these does. They are few, however many Workloads they stand for. */
export function weakestOf(a: readonly RetryCondition[], b: readonly RetryCondition[]): readonly RetryCondition[] {
  if (a === b || b.length === 0) return a;
  let all = a.slice();
  for (const added of b) {
    const index = all.findIndex(
      ({ flavor, heldBack }) => flavor === added.flavor && (heldBack === undefined) === (added.heldBack === undefined),
    );
    const known = all[index];
    if (known) all[index] = weakerOf(known, added);
    else all = all.concat(added);
  }
  return all;
}

const isCharge = (charge: Charge | undefined): charge is Charge => charge !== undefined;

function weakerOf(a: RetryCondition, b: RetryCondition): RetryCondition {
  const lesser = a.charges.map((charge) => {
    const other = b.charges.find(({ flavorResource }) => flavorResource === charge.flavorResource);
    return other && (other.amount < charge.amount ? other : charge);
  });
  // A filtered list takes several times the memory, and a long queue has many.
  const charges = lesser.every(isCharge) ? lesser : lesser.filter(isCharge);
  return {
    flavor: a.flavor,
    charges,
    priority: Math.max(a.priority, b.priority),
    queueTime: Math.min(a.queueTime, b.queueTime),
    failedAt: Math.min(a.failedAt, b.failedAt),
    awaitsRelease: a.awaitsRelease || b.awaitsRelease,
    heldBack: a.heldBack === undefined ? undefined : Math.min(a.heldBack, b.heldBack ?? Infinity),
  };
}
