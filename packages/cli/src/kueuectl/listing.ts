import type { KubeObject, ResourceType } from '@sluice/api';
import type { Selection } from '@sluice/kube';
import { openCluster, type Cluster } from '../cluster/open.ts';
import { alignColumns, type Cell } from '../terminal/table.ts';
import { warn } from '../terminal/text.ts';
import type { OutputFlags } from './flags.ts';
import { documentFormat, fullName, printDocument, shown } from './output.ts';

export interface ListFlags extends OutputFlags {
  selector?: string;
  fieldSelector?: string;
  allNamespaces?: boolean;
}

/** What `list` needs to know of one kind. */
export interface Listing<T extends KubeObject> {
  /** Narrows the user's own selector. */
  labelSelector?: string;
  keep?(object: T): boolean;
  /** The titles of the columns, and then a row for each object of one page. */
  table(objects: T[]): Cell[][] | Promise<Cell[][]>;
}

/** A table is printed a page at a time, as the pages arrive. JSON, YAML and templates get one list. */
export async function printList<T extends KubeObject>(
  type: ResourceType,
  flags: ListFlags,
  describe: (cluster: Cluster, selection: Selection) => Listing<T> | Promise<Listing<T>>,
): Promise<void> {
  const format = await documentFormat(flags);
  await using cluster = await openCluster(flags);
  const namespace = type.namespaced && !flags.allNamespaces ? cluster.namespace : undefined;
  const selection = { namespace, labelSelector: flags.selector, fieldSelector: flags.fieldSelector };
  const listing = await describe(cluster, selection);
  const labelSelector = [flags.selector, listing.labelSelector].filter(Boolean).join(',') || undefined;

  const items: T[] = [];
  const widths: number[] = [];
  let isFirst = true;
  for await (const page of cluster.client.pages<T>(type, { ...selection, labelSelector })) {
    const objects = page.items.filter((object) => listing.keep?.(object) ?? true);
    if (objects.length === 0) continue;
    if (format) items.push(...objects.map((object) => shown(object, flags)));
    else if (flags.output === 'name') console.log(objects.map(fullName).join('\n'));
    else {
      const table = await listing.table(objects);
      const namespaces = ['NAMESPACE', ...objects.map(({ metadata }) => metadata.namespace)];
      const rows = type.namespaced && !namespace ? table.map((row, index) => [namespaces[index], ...row]) : table;
      console.log(alignColumns(rows.slice(isFirst ? 0 : 1), widths));
    }
    isFirst = false;
  }
  if (format) printDocument(format({ apiVersion: type.apiVersion, kind: `${type.kind}List`, metadata: {}, items }));
  else if (isFirst) warn(`No resources found${namespace ? ` in ${namespace} namespace.` : ''}`);
}
