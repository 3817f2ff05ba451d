import { preemptorText, type Run, type RunsPage, type RunState } from '@sluice/history';
import { openCluster, type Cluster } from '../cluster/open.ts';
import { connectionOf } from '../cluster/users.ts';
import { formatSpan } from '../terminal/age.ts';
import { alignColumns, type Cell } from '../terminal/table.ts';
import { csvOf, RUN_COLUMNS } from './csv.ts';
import { filterOf, pagesOf, print, printJsonList, type FilterFlags } from './pages.ts';

export interface HistoryFlags extends FilterFlags {
  state?: RunState;
  limit?: number;
}

/** The first page is small, so that it shows at once. */
const [FIRST_PAGE, LATER_PAGES] = [500, 5000];

export async function showHistory(flags: HistoryFlags): Promise<void> {
  await using cluster = await openCluster(connectionOf(flags));
  const filter = { ...(await filterOf(cluster, flags)), state: flags.state };
  const pages = runsIn(cluster, filter, flags.limit);
  if (flags.output === 'json') return await printJsonList('runs', pages);
  const widths: number[] = [];
  let isFirst = true;
  for await (const { runs } of pages) {
    if (flags.output === 'csv') {
      const rows = runs.map((run) => Object.values(RUN_COLUMNS).map((cellOf) => cellOf(run)));
      await print(csvOf(isFirst ? [Object.keys(RUN_COLUMNS), ...rows] : rows));
    } else if (runs.length > 0) {
      const rows = [...(isFirst ? [HEADINGS] : []), ...runs.map(cellsOf)];
      await print(
        `${alignColumns(
          rows.map((row) => row.slice(flags.allNamespaces ? 0 : 1)),
          widths,
        )}\n`,
      );
    } else if (isFirst) {
      console.error(`No runs found${flags.allNamespaces ? '' : ` in ${cluster.namespace} namespace`}.`);
    }
    isFirst = false;
  }
}

async function* runsIn(cluster: Cluster, filter: object, most = Infinity): AsyncIterable<RunsPage> {
  let count = 0;
  const specOf = (): object | undefined =>
    count < most ? { ...filter, limit: Math.min(most - count, count > 0 ? LATER_PAGES : FIRST_PAGE) } : undefined;
  for await (const page of pagesOf<RunsPage>(cluster, 'histories', specOf)) {
    count += page.runs.length;
    yield page;
  }
}

const HEADINGS = ['NAMESPACE', 'JOB', 'USER', 'CLUSTERQUEUE', 'ADMITTED', 'WAITED', 'RAN', 'RESOURCES', 'STATE'];

function cellsOf(run: Run): Cell[] {
  const { namespace, job, user, clusterQueue, submitted, admitted, attempt, seconds, resources, state, estimated } =
    run;
  const preemptor = preemptorText(run);
  return [
    namespace,
    job,
    user,
    clusterQueue,
    admitted,
    attempt === 1 ? formatSpan(Date.parse(admitted) - Date.parse(submitted)) : '-',
    `${estimated ? '~' : ''}${formatSpan(seconds * 1000)}`,
    Object.entries(resources)
      .map((pair) => pair.join('='))
      .join(','),
    preemptor ? `${state} by ${preemptor}` : state,
  ];
}
