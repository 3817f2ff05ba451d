// Whole days come from the daily sums. The edges of the period, and the runs that go on, come from the runs themselves.
import { InputError } from '@sluice/api';
import { sql } from 'kysely';
import type { DayRow, RunRow, Tables } from './database.ts';
import { addTo, hoursOf } from './hours.ts';
import type { Grouping, UsagePage, UsageQuestion, UsageRow } from './questions.ts';
import { DAY, useOf } from './record.ts';
import { recordOf } from './rows.ts';
import { allOf, conditionOf, selectRuns, selectUnreleased, type Condition } from './select.ts';

const COLUMNS = {
  user: 'username',
  queue: 'cluster_queue',
  namespace: 'namespace',
  flavor: 'flavor',
  day: 'day',
} as const;
const MOST_SUMS = 300_000;
const RUNS_AT_ONCE = 20_000;

type Sum = Pick<DayRow, (typeof COLUMNS)[keyof typeof COLUMNS] | 'labels' | 'resource' | 'amount_seconds'>;

const isLabel = (grouping: Grouping): grouping is `label:${string}` => grouping.startsWith('label:');

const tooMany = (): InputError =>
  new InputError('The answer would have more than 300,000 sums. Group by less, or ask about a shorter period.');

export async function pageOfUsage(tables: Tables, question: UsageQuestion, now: number): Promise<UsagePage> {
  const { by, since = 0, until = Infinity, limit } = question;
  const condition = await conditionOf(tables, question);
  const groups = new Groups(by);
  // A leader's clock may be ahead of ours, so only the runs that go on are cut at the present.
  const end = Math.min(until, (Math.floor(now / DAY) + 2) * DAY);
  const firstMidnight = Math.min(end, Math.ceil(since / DAY) * DAY);
  const lastMidnight = Math.max(firstMidnight, Math.floor(end / DAY) * DAY);

  for (const sum of await dailySums(tables, condition, by, firstMidnight / DAY, lastMidnight / DAY)) groups.add(sum);
  for (const edge of [
    { since, until: firstMidnight },
    { since: lastMidnight, until: end },
  ]) {
    const released = allOf([condition, sql`released is not null`]);
    for (let rows: RunRow[] | undefined; edge.since < edge.until && (!rows || rows.length === RUNS_AT_ONCE);) {
      rows = await selectRuns(tables, released, edge, RUNS_AT_ONCE, rows?.at(-1));
      for (const row of rows) groups.addRun(row, edge.since, edge.until);
    }
  }
  for (const row of await selectUnreleased(tables, condition)) groups.addRun(row, since, Math.min(until, now));
  return groups.page(limit, question.continue);
}

async function dailySums(
  tables: Tables,
  condition: Condition,
  by: readonly Grouping[],
  firstDay: number,
  endDay: number,
): Promise<Sum[]> {
  if (firstDay >= endDay) return [];
  const columns = [
    ...new Set(by.map((grouping) => (isLabel(grouping) ? 'labels' : COLUMNS[grouping]))),
    'resource',
  ] as const;
  const sums = await tables
    .selectFrom('sluice_days')
    .select([...columns])
    .select(({ fn }) => fn.sum<number>('amount_seconds').as('amount_seconds'))
    .where('day', '>=', firstDay)
    .where('day', '<', endDay)
    .where(condition)
    .groupBy(columns)
    .limit(MOST_SUMS + 1)
    .execute();
  if (sums.length > MOST_SUMS) throw tooMany();
  return sums;
}

/** Sums by resource, for each combination of the groupings' values. */
class Groups {
  readonly #by: readonly Grouping[];
  /** No value has a NUL, so keys that are joined by one sort as their values do. */
  readonly #sums = new Map<string, Map<string, number>>();
  readonly #dates = new Map<number, string>();

  constructor(by: readonly Grouping[]) {
    this.#by = by;
  }

  addRun(row: RunRow, since: number, until: number): void {
    const run = recordOf(row);
    const { namespace, username, cluster_queue } = row;
    const labels = this.#by.some(isLabel) ? JSON.stringify(run.labels) : '';
    for (const [day, [flavor, resource, amount_seconds]] of useOf(run, since, until))
      this.add({ namespace, username, cluster_queue, labels, day, flavor, resource, amount_seconds });
  }

  add(sum: Sum): void {
    if (sum.amount_seconds <= 0) return;
    const key = this.#by.map((grouping) => this.#valueOf(sum, grouping)).join('\0');
    let sums = this.#sums.get(key);
    if (!sums) this.#sums.set(key, (sums = new Map<string, number>()));
    if (this.#sums.size > MOST_SUMS) throw tooMany();
    addTo(sums, sum.resource, sum.amount_seconds);
  }

  page(limit: number, token: string | undefined): UsagePage {
    const after = token === undefined ? undefined : Buffer.from(token, 'base64url').toString();
    const all = [...this.#sums]
      .filter(([key]) => after === undefined || key > after)
      .sort(([a], [b]) => (a < b ? -1 : 1));
    const rows = all.slice(0, limit).map(([key, sums]): UsageRow => {
      const values = key.split('\0');
      const names: Record<string, string | undefined> = {};
      this.#by.forEach((grouping, index) => (names[grouping] = values[index]));
      return Object.assign(names, { hours: hoursOf(sums) });
    });
    const resources = [...new Set(this.#sums.values().flatMap((sums) => sums.keys()))].sort();
    const last = all.length > limit ? all[limit - 1] : undefined;
    return { rows, resources, continue: last && Buffer.from(last[0]).toString('base64url') };
  }

  #valueOf(sum: Sum, grouping: Grouping): string {
    if (isLabel(grouping)) {
      const value = (JSON.parse(sum.labels) as Record<string, unknown>)[grouping.slice('label:'.length)];
      return typeof value === 'string' ? value : '';
    }
    if (grouping !== 'day') return sum[COLUMNS[grouping]];
    const date = this.#dates.get(sum.day) ?? new Date(sum.day * DAY * 1000).toISOString().slice(0, 10);
    this.#dates.set(sum.day, date);
    return date;
  }
}
