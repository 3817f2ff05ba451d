// How far the history has been recorded, and the spans for which it may be wrong.
import { timestamp } from '@sluice/api';
import type { HistoryRow, Tables } from './database.ts';
import type { Filter, Gap } from './questions.ts';

export interface Progress {
  /** All that happened before this time is stored, or lies in a gap. It is 0 if no recorder has run. */
  readonly recordedUntil: number;
  /** The leader's term, if it has stopped and left nothing unwritten. */
  readonly closedTerm?: number;
}

/** In seconds. A recorder that works notes its progress well within this. */
const BEHIND = 15;
const MOST_GAPS = 100;

const stateOf = (tables: Tables): Promise<HistoryRow> =>
  tables.selectFrom('sluice_history').selectAll().executeTakeFirstOrThrow();

export async function progressOf(tables: Tables): Promise<Progress> {
  const { recorded_until, closed_term } = await stateOf(tables);
  return { recordedUntil: recorded_until, closedTerm: closed_term ?? undefined };
}

/** With `gapUntil`, the time from the last progress up to then becomes a gap. */
export async function noteProgress(tables: Tables, progress: Progress, gapUntil?: number): Promise<void> {
  if (gapUntil !== undefined) await addGap(tables, gapUntil);
  const row = { recorded_until: progress.recordedUntil, closed_term: progress.closedTerm ?? null };
  await tables.updateTable('sluice_history').set(row).execute();
}

async function addGap(tables: Tables, end: number): Promise<void> {
  const { recorded_until: start, begins } = await stateOf(tables);
  if (start === 0) return await noteBeginning(tables, begins || end);
  const joined = await tables.deleteFrom('sluice_gaps').where('until', '>=', start).returningAll().execute();
  // The clocks of two leaders may differ, so the end may lie before the start.
  const times = [start, end, ...joined.flatMap(({ since, until }) => [since, until])];
  await tables
    .insertInto('sluice_gaps')
    .values({ since: Math.min(...times), until: Math.max(...times) })
    .execute();
}

export async function noteBeginning(tables: Tables, begins: number): Promise<void> {
  await tables.updateTable('sluice_history').set({ begins }).execute();
}

/** For when runs from before a time have been deleted. */
export async function forgetBefore(tables: Tables, time: number): Promise<void> {
  await tables.updateTable('sluice_history').set({ begins: time }).where('begins', '<', time).execute();
  await tables.deleteFrom('sluice_gaps').where('until', '<', time).execute();
}

/** Those that touch a period, if any, the earliest first. A period with no start begins with the history. */
export async function gapsIn(tables: Tables, period: Filter, now: number): Promise<Gap[] | undefined> {
  const { since, until = Number.MAX_SAFE_INTEGER } = period;
  const { begins, recorded_until: recordedUntil } = await stateOf(tables);
  const latest = await tables
    .selectFrom('sluice_gaps')
    .selectAll()
    .where('until', '>=', since ?? 0)
    .where('since', '<', until)
    .orderBy('since', 'desc')
    .limit(MOST_GAPS)
    .execute();
  const gaps: Gap[] = latest.reverse().map((gap) => ({ since: timeOf(gap.since), until: timeOf(gap.until) }));
  if (Math.min(since ?? Infinity, until) < begins) gaps.unshift({ until: timeOf(begins) });
  if (recordedUntil > 0 && recordedUntil < Math.min(until, now - BEHIND)) gaps.push({ since: timeOf(recordedUntil) });
  return gaps.length > 0 ? gaps : undefined;
}

const timeOf = (seconds: number): string => timestamp(seconds * 1000);
