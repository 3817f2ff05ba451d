import type { Grouping, UsagePage } from '@sluice/history';
import { openCluster } from '../cluster/open.ts';
import { connectionOf } from '../cluster/users.ts';
import { alignColumns } from '../terminal/table.ts';
import { csvOf, hoursIn, usageHeadings } from './csv.ts';
import { filterOf, pagesOf, print, printJsonList, type FilterFlags } from './pages.ts';

export interface UsageFlags extends FilterFlags {
  by?: Grouping[];
}

const FOR_PEOPLE = new Intl.NumberFormat('en', {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 2,
  roundingPriority: 'morePrecision',
});

export async function showUsage(flags: UsageFlags): Promise<void> {
  const { by = ['user'], output } = flags;
  await using cluster = await openCluster(connectionOf(flags));
  const spec = { ...(await filterOf(cluster, flags)), by };
  const pages = pagesOf<UsagePage>(cluster, 'usages', () => spec);
  if (output === 'json') return await printJsonList('rows', pages);
  const widths: number[] = [];
  let columns: readonly string[] | undefined;
  for await (const { rows, resources } of pages) {
    const headings = columns ? [] : [usageHeadings(by, resources)];
    const shown = (columns ??= resources);
    const cells = <T>(format: (hours: number) => T, none: string): (string | T)[][] =>
      rows.map((row) => [
        ...by.map((name) => row[name] || none),
        ...shown.map((resource) => format(hoursIn(row, resource))),
      ]);
    if (output === 'csv') await print(csvOf([...headings, ...cells((hours) => Number(hours.toFixed(6)), '')]));
    else if (rows.length === 0)
      console.error(`No usage found${flags.allNamespaces ? '' : ` in ${cluster.namespace} namespace`}.`);
    else {
      const capitals = headings.map((row) => row.map((heading) => heading.toUpperCase()));
      await print(`${alignColumns([...capitals, ...cells((hours) => FOR_PEOPLE.format(hours), '<none>')], widths)}\n`);
    }
  }
}
