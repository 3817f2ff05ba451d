// Budgets count in whole seconds, as stored times do, and in the integers that quota counts.
import {
  defined,
  parseQuantity,
  timestamp,
  toAmount,
  type Quantity,
  type QueuePolicy,
  type QueuePolicyStatus,
} from '@sluice/api';
import { addTo, mapAmounts, type Amounts } from '../../../base/amounts.ts';
import { createdAt } from '../../model/policy.ts';

type Period = NonNullable<QueuePolicy['spec']['budget']>['period'];
type BudgetStatus = NonNullable<QueuePolicyStatus['budget']>;

const PERIODS: readonly Period[] = ['Day', 'Week', 'Month'];
const NANOS = 1_000_000_000n;

export function periodAround(time: number, period: Period): { start: number; end: number } {
  const date = new Date(time);
  const [year, month, day] = [date.getUTCFullYear(), date.getUTCMonth(), date.getUTCDate()];
  if (period === 'Month') return { start: Date.UTC(year, month), end: Date.UTC(year, month + 1) };
  const [first, days] = period === 'Week' ? [day - ((date.getUTCDay() + 6) % 7), 7] : [day, 1];
  return { start: Date.UTC(year, month, first), end: Date.UTC(year, month, first + days) };
}

export const wholeSecond = (time: number): number => Math.floor(time / 1000) * 1000;
const secondOf = (time: number): bigint => BigInt(Math.floor(time / 1000));
const rounded = (value: bigint, divisor: bigint): bigint => (value + divisor / 2n) / divisor;
const perHour = (resource: string): bigint => 3600n * toAmount(resource, 1);

function fromHours(hours: Readonly<Record<string, Quantity>>): Map<string, bigint> {
  const amountOf = (resource: string, quantity: Quantity): bigint =>
    rounded(parseQuantity(quantity) * perHour(resource), NANOS);
  return new Map(Object.entries(hours).map(([resource, quantity]) => [resource, amountOf(resource, quantity)]));
}

/** Nine decimals are enough for `fromHours` to give the same number back. */
export function toHours(resource: string, spent: bigint): string {
  const nanos = rounded(spent * NANOS, perHour(resource));
  return `${nanos / NANOS}.${String(nanos % NANOS).padStart(9, '0')}`.replace(/\.?0*$/, '');
}

/** What has been spent since some time, of every resource. At second t that is offset + rate × t. */
interface Total {
  readonly since: number;
  readonly offsets: Map<string, bigint>;
}

/** The totals in a policy's status, the longest first. */
function storedTotals(policy: QueuePolicy): Total[] {
  const stored = policy.status?.budget;
  if (!stored) return [];
  const since = Math.max(Date.parse(stored.periodStart), Date.parse(stored.countedSince ?? '') || createdAt(policy));
  const totals = new Map(stored.totals?.map((total) => [Date.parse(total.since), total.spent]));
  totals.set(since, { ...totals.get(since), ...stored.spent });
  return [...totals]
    .map(([time, spent]) => ({ since: time, offsets: fromHours(spent) }))
    .sort((a, b) => a.since - b.since);
}

/**
 * The spending of one budget: what its status says up to `countedUntil`, and the runs that it is told of from then on.
 * Time before that is never looked at, so nothing counts twice whoever wrote the status. It counts every resource
 * over the day, the week and the month, so that an edit of the budget forgets nothing.
 */
export class Meter {
  readonly period: { readonly start: number; readonly end: number };
  /** The next midnight, when some of its totals start over. */
  readonly validUntil: number;
  readonly #countedUntil: number;
  readonly #limits: Amounts;
  readonly #totals = new Map<number, Total>();
  readonly #ofPeriod: Total;
  readonly #rates = new Map<string, bigint>();

  constructor(policy: QueuePolicy, countedUntil: number, now: number) {
    const { period, hours } = defined(policy.spec.budget, 'A QueuePolicy without a budget is being metered');
    const time = Math.max(now, countedUntil);
    const stored = storedTotals(policy);
    const totalOf = (each: Period): Total => {
      const { start } = periodAround(time, each);
      const total = stored.find(({ since }) => since >= start);
      return total ?? { since: Math.max(start, countedUntil), offsets: new Map() };
    };
    const totals = PERIODS.map(totalOf);
    for (const total of totals) this.#totals.set(total.since, total);
    const { since } = totalOf(period);
    this.#ofPeriod = defined(this.#totals.get(since), "A budget's period has no total");
    this.period = periodAround(time, period);
    this.validUntil = periodAround(time, 'Day').end;
    this.#countedUntil = countedUntil;
    this.#limits = fromHours(hours);
  }

  /** From `time` on, this much more is in use, or less. */
  shift(amounts: Amounts, sign: 1n | -1n, time: number): void {
    for (const [resource, amount] of amounts) addTo(this.#rates, resource, sign * amount);
    for (const total of this.#totals.values()) {
      const second = this.#clamped(total, time);
      for (const [resource, amount] of amounts) addTo(total.offsets, resource, -sign * amount * second);
    }
  }

  /** What is left of each resource that has a budget, in its amount times seconds. It is negative once overspent. */
  left(now: number): Amounts {
    return mapAmounts(this.#limits, (limit, resource) => limit - this.#spent(this.#ofPeriod, resource, now));
  }

  /** The resources that have run out. */
  exhausted(now: number): string[] {
    return [...this.left(now)].filter(([, left]) => left <= 0n).map(([resource]) => resource);
  }

  /** When `exhausted` changes if use does not. */
  nextChange(now: number): number {
    let next = this.period.end;
    for (const [resource, left] of this.left(now)) {
      const rate = this.#rates.get(resource) ?? 0n;
      if (left > 0n && rate > 0n) next = Math.min(next, Number(secondOf(now) + (left + rate - 1n) / rate) * 1000);
    }
    return next;
  }

  status(now: number): BudgetStatus {
    const hoursOf = (total: Total, resources: Iterable<string>): BudgetStatus['spent'] =>
      Object.fromEntries(
        [...resources].map((resource) => [resource, toHours(resource, this.#spent(total, resource, now))]),
      );
    return {
      periodStart: timestamp(this.period.start),
      countedSince: timestamp(this.#ofPeriod.since),
      countedUntil: timestamp(Math.max(now, this.#countedUntil)),
      spent: hoursOf(this.#ofPeriod, this.#limits.keys()),
      totals: [...this.#totals.values()].map((total) => ({
        since: timestamp(total.since),
        spent: hoursOf(total, total.offsets.keys()),
      })),
    };
  }

  #spent(total: Total, resource: string, now: number): bigint {
    return (total.offsets.get(resource) ?? 0n) + (this.#rates.get(resource) ?? 0n) * this.#clamped(total, now);
  }

  /** The second of `time`, or the first one that the stored total does not cover. */
  #clamped({ since }: Total, time: number): bigint {
    return secondOf(Math.max(time, since, this.#countedUntil));
  }
}
