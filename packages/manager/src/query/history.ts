// The questions of the query API that the history's database answers.
import { GROUPINGS, isGrouping, RUN_STATES, type Grouping } from '@sluice/history';
import { HttpError } from '@sluice/kube';
import { z } from 'zod';
import type { History } from '../history/history.ts';
import type { HistoryResource } from './api.ts';
import { specOf } from './spec.ts';

export interface HistoryQuestion {
  readonly resource: HistoryResource;
  readonly namespace: string;
  readonly body: string;
  readonly now: number;
  /** Whether the caller may list the Workloads of a namespace or, without one, of all. */
  mayList(this: void, namespace?: string): Promise<boolean>;
  /** Those of these namespaces that exist, and whose Workloads the caller may list. */
  listable(this: void, namespaces: Iterable<string>): Promise<string[]>;
  refuse(this: void, what: string): never;
}

const name = z.string().max(1000);
const time = z.iso
  .datetime({ offset: true, error: 'must be a time such as 2027-01-31T14:00:00Z' })
  .transform((text) => Math.max(0, Math.floor(Date.parse(text) / 1000)));

const common = {
  allNamespaces: z.boolean().default(false),
  namespaces: z.array(name).max(10_000).optional(),
  user: name.optional(),
  queue: name.optional(),
  since: time.optional(),
  until: time.optional(),
  continue: z.string().max(20_000).optional(),
};

const RunsSpec = z.strictObject({
  ...common,
  state: z.enum(RUN_STATES).optional(),
  job: name.optional(),
  workload: name.optional(),
  limit: z.int().min(1).max(5000).default(500),
});

const grouping = z.custom<Grouping>(
  (text) => typeof text === 'string' && isGrouping(text),
  `must be ${GROUPINGS.join(', ')} or label:KEY`,
);
const UsageSpec = z.strictObject({
  ...common,
  by: z.array(grouping).max(16).default([]),
  limit: z.int().min(1).max(100_000).default(100_000),
});

/** The answer's `status`, as JSON. */
export async function askHistory(history: History | undefined, question: HistoryQuestion): Promise<string> {
  const { resource, mayList, refuse } = question;
  const now = Math.floor(question.now / 1000);
  if (!history)
    throw new HttpError(
      501,
      "The manager keeps no history. Start it with --history, or set the chart's history.enabled.",
    );
  if (resource === 'historystatuses')
    return (await mayList())
      ? JSON.stringify(await history.status())
      : refuse('list the Workloads of all namespaces, and so not ask this');
  if (resource === 'usages') {
    const spec = specOf(question, UsageSpec);
    const { namespaces } = await scopeOf(spec, question, history);
    return history.read((reader) => reader.json('usage', { ...spec, namespaces }, now));
  }
  const spec = specOf(question, RunsSpec);
  const scope = await scopeOf(spec, question, history);
  return history.read((reader) => reader.json('runs', { ...spec, ...scope }, now));
}

/** The namespaces whose runs count, and those whose jobs may be named. Where one is absent, it is all. */
async function scopeOf(
  { allNamespaces, namespaces: chosen }: Pick<z.output<typeof RunsSpec>, 'allNamespaces' | 'namespaces'>,
  { namespace, mayList, listable, refuse }: HistoryQuestion,
  history: History,
): Promise<{ namespaces?: string[]; readable?: string[] }> {
  const readsAll = await mayList();
  if (readsAll) return { namespaces: chosen ?? (allNamespaces ? undefined : [namespace]), readable: chosen };
  if (!chosen && !allNamespaces)
    return (await mayList(namespace)) ? { namespaces: [namespace], readable: [namespace] } : refuse('list Workloads');
  const readable = await listable(new Set(chosen ?? (await history.read((reader) => reader.call('namespaces')))));
  return { namespaces: readable, readable };
}
