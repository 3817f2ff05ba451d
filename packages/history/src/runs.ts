import { formatAmount, InputError, timestamp } from '@sluice/api';
import type { Tables } from './database.ts';
import { addTo, hoursOf } from './hours.ts';
import type { Run, RunsPage, RunsQuestion } from './questions.ts';
import { useOf, type RunRecord } from './record.ts';
import { recordOf } from './rows.ts';
import { conditionOf, selectRuns, type Place } from './select.ts';

export async function pageOfRuns(tables: Tables, question: RunsQuestion, now: number): Promise<RunsPage> {
  const { limit, readable } = question;
  const after = question.continue === undefined ? undefined : placeOf(question.continue);
  const rows = await selectRuns(tables, await conditionOf(tables, question), question, limit + 1, after);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const runs = rows.slice(0, limit).map((row) => runOf(recordOf(row), now, readable));
  return { runs, continue: last && `${last.admitted}/${last.id}` };
}

function placeOf(token: string): Place {
  const [, admitted, id] = /^(\d{1,12})\/([^\p{Cc}]+)$/u.exec(token) ?? [];
  if (id === undefined) throw new InputError('spec.continue: must be that of an earlier answer');
  return { admitted: Number(admitted), id };
}

function runOf(record: RunRecord, now: number, readable: readonly string[] | undefined): Run {
  const {
    job,
    namespace,
    user,
    state,
    charges,
    changes: _,
    submitted,
    admitted,
    released,
    preemptedBy,
    ...rest
  } = record;
  const [amounts, use] = [new Map<string, number>(), new Map<string, number>()];
  for (const [, resource, amount] of charges) addTo(amounts, resource, amount);
  for (const [, [, resource, amount]] of useOf(record, 0, released ?? now)) addTo(use, resource, amount);
  const quantities = Array.from(amounts, ([name, amount]) => [name, formatAmount(name, BigInt(amount))] as const);
  return {
    job,
    namespace,
    user,
    state,
    ...rest,
    resources: Object.fromEntries(quantities),
    flavors: [...new Set(charges.flatMap(([flavor]) => flavor || []))],
    submitted: timestamp(submitted * 1000),
    admitted: timestamp(admitted * 1000),
    released: released === undefined ? undefined : timestamp(released * 1000),
    seconds: Math.max(0, (released ?? now) - admitted),
    hours: hoursOf(use),
    preemptedBy: preemptedBy && (readable?.includes(preemptedBy.namespace) ?? true) ? preemptedBy : undefined,
  };
}
