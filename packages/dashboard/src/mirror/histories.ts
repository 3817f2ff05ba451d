import type { History, Rows, TableName } from '../protocol.ts';

const STEP_MS = 5000;
const MAX_SAMPLES = 720;

/** The recent usage of each queue, as far as this process has seen it: at least its last hour. */
export class Histories {
  readonly #samples = new Map<string, History[number][]>();

  of(table: TableName, key: string): History {
    return this.#samples.get(`${table} ${key}`) ?? [];
  }

  record(table: TableName, key: string, row: Rows[TableName] | undefined, now: number): void {
    if (!row || !('pending' in row)) return void this.#samples.delete(`${table} ${key}`);
    const used = new Map<string, number>();
    for (const quota of row.quotas) used.set(quota.resource, (used.get(quota.resource) ?? 0) + quota.used);
    const at = now - (now % STEP_MS);
    const earlier = this.of(table, key)
      .filter((sample) => sample.at < at)
      .slice(1 - MAX_SAMPLES);
    this.#samples.set(`${table} ${key}`, [...earlier, { at, pending: row.pending, used: Object.fromEntries(used) }]);
  }
}
