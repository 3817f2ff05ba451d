// Budgets count in whole seconds, as stored times do, and in the integers that quota counts.
import {
  parseQuantity,
  timestamp,
  toAmount,
  type Quantity,
  type QueuePolicy,
  type QueuePolicyStatus,
} from '@sluice/api';
import { addTo, type Amounts } from '../requests/amounts.ts';
import { createdAt } from './rules.ts';

type Budget = NonNullable<QueuePolicy['spec']['budget']>;

const NANOS = 1_000_000_000n;

export function periodAround(time: number, period: Budget['period']): { start: number; end: number } {
  const date = new Date(time);
  const [year, month, day] = [date.getUTCFullYear(), date.getUTCMonth(), date.getUTCDate()];
  if (period === 'Month') return { start: Date.UTC(year, month), end: Date.UTC(year, month + 1) };
  const [first, days] = period === 'Week' ? [day - ((date.getUTCDay() + 6) % 7), 7] : [day, 1];
  return { start: Date.UTC(year, month, first), end: Date.UTC(year, month, first + days) };
}

const secondOf = (time: number): bigint => BigInt(Math.floor(time / 1000));
const rounded = (value: bigint, divisor: bigint): bigint => (value + divisor / 2n) / divisor;
const perHour = (resource: string): bigint => 3600n * toAmount(resource, 1);
const fromHours = (resource: string, hours: Quantity): bigint =>
  rounded(parseQuantity(hours) * perHour(resource), NANOS);

/** Nine decimals are enough for `fromHours` to give the same number back. */
function toHours(resource: string, spent: bigint): string {
  const nanos = rounded(spent * NANOS, perHour(resource));
  return `${nanos / NANOS}.${String(nanos % NANOS).padStart(9, '0')}`.replace(/\.?0*$/, '');
}

/**
 * The spending of one budget in one period: what its status says up to `countedUntil`, and the runs that it is told of
 * from then on. Time before that is never looked at, so nothing counts twice whoever wrote the status.
 */
export class Meter {
  readonly period: { readonly start: number; readonly end: number };
  readonly #from: number;
  readonly #limits: Amounts;
  // Spending at second t is offset + rate × t.
  readonly #offsets = new Map<string, bigint>();
  readonly #rates = new Map<string, bigint>();

  constructor(policy: QueuePolicy, now: number) {
    const { period, hours } = policy.spec.budget!;
    const stored = policy.status?.budget;
    const counted = countedUntil(policy);
    this.period = periodAround(Math.max(now, counted), period);
    this.#from = Math.max(this.period.start, counted);
    this.#limits = new Map(Object.entries(hours).map(([resource, limit]) => [resource, fromHours(resource, limit)]));
    if (!stored || Date.parse(stored.periodStart) < this.period.start) return;
    for (const [resource, spent] of Object.entries(stored.spent))
      this.#offsets.set(resource, fromHours(resource, spent));
  }

  /** From `time` on, this much more is in use, or less. */
  shift(amounts: Amounts, sign: 1n | -1n, time: number): void {
    const second = secondOf(Math.max(time, this.#from));
    for (const resource of this.#limits.keys()) {
      const change = sign * (amounts.get(resource) ?? 0n);
      addTo(this.#rates, resource, change);
      addTo(this.#offsets, resource, -change * second);
    }
  }

  /** The resources that have run out. */
  exhausted(now: number): string[] {
    return [...this.#limits].filter(([resource, limit]) => this.#spent(resource, now) >= limit).map(([name]) => name);
  }

  /** When `exhausted` changes if use does not. */
  nextTurn(now: number): number {
    let next = this.period.end;
    for (const [resource, limit] of this.#limits) {
      const [left, rate] = [limit - this.#spent(resource, now), this.#rates.get(resource) ?? 0n];
      if (left > 0n && rate > 0n) next = Math.min(next, Number(secondOf(now) + (left + rate - 1n) / rate) * 1000);
    }
    return next;
  }

  status(now: number): NonNullable<QueuePolicyStatus['budget']> {
    const spent = this.#limits
      .keys()
      .map((resource) => [resource, toHours(resource, this.#spent(resource, now))] as const);
    return {
      periodStart: timestamp(this.period.start),
      countedUntil: timestamp(Math.max(now, this.#from)),
      spent: Object.fromEntries(spent),
    };
  }

  #spent(resource: string, now: number): bigint {
    const second = secondOf(Math.max(now, this.#from));
    return (this.#offsets.get(resource) ?? 0n) + (this.#rates.get(resource) ?? 0n) * second;
  }
}

export const countedUntil = (policy: QueuePolicy): number =>
  Date.parse(policy.status?.budget?.countedUntil ?? '') || createdAt(policy);
