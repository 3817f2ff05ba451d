// Usage and past runs, from the manager's history. It is asked with the dashboard's own rights, about the caller's namespaces.
import { kinds, parseQuantity, timestamp } from '@sluice/api';
import { gapsText, preemptorText, type Run, type RunsPage, type UsagePage, type UsageRow } from '@sluice/history';
import { ApiError, HttpError } from '@sluice/kube';
import { USAGE_GROUPINGS, type Past, type PastRuns, type RunRow, type Usage, type UsageSeries } from '../protocol.ts';
import { scopeOf } from '../rights.ts';
import type { RequestContext } from './answer.ts';

const DAY_MS = 86_400_000;
const MOST_DAYS = 366;
const MOST_SERIES = 7;
const RUNS_A_PAGE = 200;

type Ask = <Page>(resource: 'histories' | 'usages', spec: object) => Promise<Page>;

export async function answerAboutPast(
  subject: string | undefined,
  parameters: URLSearchParams,
  { client, mirror, may }: RequestContext,
): Promise<Past<Usage | PastRuns>> {
  if (subject !== 'usage' && subject !== 'runs') throw new HttpError(404, 'There is no such question.');
  const { localqueues, workloads } = mirror.listed;
  await localqueues.table.load();
  const namespace = parameters.get('namespace') || undefined;
  const keys = namespace ? [`${namespace}/`] : [...localqueues.table.objects.keys(), ...workloads.rows.keys()];
  const scope = await scopeOf(may, 'list', kinds.Workload, keys);
  const namespaces = scope === 'everywhere' ? undefined : [...scope];
  // Whoever may list all sees who preempted a run of any one namespace.
  const where = namespace && !namespaces ? {} : { allNamespaces: true, namespaces };
  const base = `/apis/query.sluice.dev/v1alpha1/namespaces/${namespace && /^[\da-z-]+$/.test(namespace) ? namespace : 'default'}`;
  const ask: Ask = async <Page>(resource: string, spec: object) =>
    (
      await client.request<{ status: Page }>({
        method: 'POST',
        path: `${base}/${resource}`,
        body: { spec: { ...where, ...spec } },
      })
    ).status;
  try {
    return await (subject === 'usage' ? usageOf : runsOf)(parameters, ask);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { problem: error.status === 404 ? 'The cluster does not serve the history.' : error.message };
  }
}

async function runsOf(parameters: URLSearchParams, ask: Ask): Promise<PastRuns> {
  const filter = ['user', 'queue', 'state', 'workload', 'continue'].map(
    (name) => [name, parameters.get(name) || undefined] as const,
  );
  const page = await ask<RunsPage>('histories', { ...Object.fromEntries(filter), limit: RUNS_A_PAGE });
  return { runs: page.runs.map(rowOf), gaps: gapsText(page.gaps), continue: page.continue };
}

function rowOf(run: Run): RunRow {
  const { namespace, workload, job, user, clusterQueue, state, estimated, message, borrowed } = run;
  const preemptor = preemptorText(run);
  const amounts = Object.entries(run.resources).map(
    ([name, amount]) => [name, Number(parseQuantity(amount)) / 1e9] as const,
  );
  return {
    name: `${run.workloadUid} ${run.attempt} ${run.admitted}`,
    namespace,
    workload,
    job,
    user,
    clusterQueue,
    state,
    amounts: Object.fromEntries(amounts),
    admittedAt: Date.parse(run.admitted),
    heldMs: run.seconds * 1000,
    isEstimated: estimated,
    why: preemptor
      ? `Preempted by ${preemptor}${borrowed ? '. It had borrowed its quota' : ''}.`
      : state === 'Succeeded'
        ? undefined
        : message,
  };
}

async function usageOf(parameters: URLSearchParams, ask: Ask): Promise<Usage> {
  const [by, count] = [USAGE_GROUPINGS.find((name) => name === parameters.get('by')), Number(parameters.get('days'))];
  if (!by) throw new HttpError(400, `by: must be one of ${USAGE_GROUPINGS.join(', ')}.`);
  if (!Number.isInteger(count) || count < 1 || count > MOST_DAYS)
    throw new HttpError(400, `days: must be from 1 to ${MOST_DAYS}.`);
  const first = (Math.floor(Date.now() / DAY_MS) - count + 1) * DAY_MS;
  const days = Array.from({ length: count }, (_, index) => timestamp(first + index * DAY_MS).slice(0, 10));
  const pages: UsagePage[] = [];
  do
    pages.push(
      await ask<UsagePage>('usages', { by: [by, 'day'], since: timestamp(first), continue: pages.at(-1)?.continue }),
    );
  while (pages.at(-1)?.continue !== undefined);
  const groups = Map.groupBy(
    pages.flatMap(({ rows }) => rows),
    (row) => row[by] ?? '',
  );
  const series = pages[0]?.resources.map((resource) => [resource, seriesOf(groups, resource, days)] as const);
  return { days, series: Object.fromEntries(series ?? []), gaps: gapsText(pages[0]?.gaps) };
}

/** The largest by name, and the rest together. */
function seriesOf(
  groups: ReadonlyMap<string, readonly UsageRow[]>,
  resource: string,
  days: readonly string[],
): UsageSeries[] {
  const sumOf = (rows: readonly UsageRow[] = []): number =>
    rows.reduce((sum, { hours }) => sum + (hours[resource] ?? 0), 0);
  const all = Array.from(groups, ([name, rows]) => ({ name, rows, total: sumOf(rows) }))
    .filter(({ total }) => total > 0)
    .sort((a, b) => b.total - a.total);
  const rest = all.length > MOST_SERIES + 1 ? all.splice(MOST_SERIES) : [];
  const others = rest.length > 0 ? [{ name: `${rest.length} others`, rows: rest.flatMap(({ rows }) => rows) }] : [];
  return [...all, ...others].map(({ name, rows }) => {
    const byDay = Map.groupBy(rows, ({ day }) => day);
    return { name, hours: days.map((day) => sumOf(byDay.get(day))) };
  });
}
