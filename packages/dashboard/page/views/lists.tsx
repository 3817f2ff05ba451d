import { useMemo, type ReactNode } from 'react';
import type { Amounts, ClusterQueueRow, FlavorRow, LocalQueueRow } from '../../src/protocol.ts';
import type { Named, QueueRow, TableName } from '../../src/protocol.ts';
import { useTable, type Table } from '../feed.ts';
import { flatten, sum, type TreeNode } from '../cohort-tree.ts';
import { compareAmounts, formatAmounts, keyOf } from '../format.ts';
import { workloadColumns } from '../parts/columns.tsx';
import { List, type Column } from '../parts/grid.tsx';
import { Unavailable, LinkTo, Loading, Page, State } from '../parts/layout.tsx';
import { useCohortTrees } from '../parts/quota.tsx';
import { useClusterQueues, useLocalQueues } from '../queues.ts';

type Counted = Pick<QueueRow, 'pending' | 'admitted'>;

const nameColumn = (table: TableName): Column<Named> => ({
  title: 'Name',
  value: ({ name }) => name,
  show: (row) => <LinkTo table={table} id={keyOf(row)} text={row.name} />,
  width: '18%',
});

function linkColumn<Row>(title: string, table: TableName, value: (row: Row) => string | undefined): Column<Row> {
  return { title, value, show: (row) => <LinkTo table={table} id={value(row)} />, width: '14%', isFilter: true };
}

function amountsColumn<Row, Field extends string>(
  title: string,
  field: Field,
  partsOf: (row: Row) => Iterable<{ resource: string } & Record<Field, number>>,
): Column<Row> {
  function amountsOf(row: Row): Amounts {
    const byResource = Map.groupBy(partsOf(row), ({ resource }) => resource);
    const totals = Array.from(byResource, ([resource, parts]) => [resource, sum<Field>(parts, field)] as const);
    return Object.fromEntries(totals.filter(([, total]) => total > 0));
  }
  return {
    title,
    value: (row) => formatAmounts(amountsOf(row)),
    compare: (a, b) => compareAmounts(amountsOf(a), amountsOf(b)),
  };
}

const COUNTS: Column<Counted>[] = [
  { title: 'Running', value: ({ admitted }) => admitted, width: '6.5rem', isNumeric: true },
  { title: 'Waiting', value: ({ pending }) => pending, width: '6.5rem', isNumeric: true },
];

const QUEUE: Column<QueueRow>[] = [
  {
    title: 'State',
    value: ({ problem }) => (problem ? 'Inactive' : 'Active'),
    show: ({ problem }) => <State state={problem ? 'Inactive' : 'Active'} />,
    width: '8rem',
    isFilter: true,
  },
  ...COUNTS,
  amountsColumn('In use', 'used', ({ quotas }: QueueRow) => quotas),
];

function listOf<Row extends Named>(
  useRows: () => Table<Row> | undefined,
  title: string,
  columns: readonly Column<Row>[],
  order = 'name',
): () => ReactNode {
  return function ListPage() {
    const table = useRows();
    const rows = useMemo(() => [...(table?.rows.values() ?? [])], [table]);
    const isReadable = table && table.access !== 'none';
    return (
      <Page title={title}>
        {isReadable ? (
          <List label={title} columns={columns} rows={rows} order={order} />
        ) : (
          <Unavailable table={table} of={title} />
        )}
      </Page>
    );
  };
}

const { job, namespace, user, queue, state, priority, requests, age, why } = workloadColumns;

export const Workloads = listOf(
  () => useTable('workloads'),
  'Workloads',
  [job, namespace, user, queue, state, priority, requests, age, why],
  'age',
);

export const LocalQueues = listOf<LocalQueueRow>(useLocalQueues, 'LocalQueues', [
  nameColumn('localqueues'),
  { title: 'Namespace', value: (row) => row.namespace, width: '15%', isFilter: true },
  linkColumn<LocalQueueRow>('ClusterQueue', 'clusterqueues', ({ clusterQueue }) => clusterQueue),
  ...QUEUE,
]);

export const ClusterQueues = listOf<ClusterQueueRow>(useClusterQueues, 'ClusterQueues', [
  nameColumn('clusterqueues'),
  linkColumn<ClusterQueueRow>('Cohort', 'cohorts', ({ cohort }) => cohort),
  ...QUEUE,
  amountsColumn('Quota', 'nominal', ({ quotas }: QueueRow) => quotas),
]);

export const Flavors = listOf<FlavorRow>(() => useTable('resourceflavors'), 'ResourceFlavors', [
  nameColumn('resourceflavors'),
  {
    title: 'State',
    value: ({ isDeleting }) => (isDeleting ? 'Deleting' : 'Active'),
    show: ({ isDeleting }) => <State state={isDeleting ? 'Deleting' : 'Active'} />,
    width: '8rem',
  },
  { title: 'Node labels', value: ({ nodeLabels }: FlavorRow) => nodeLabels },
  { title: 'Taints', value: ({ taints }) => taints },
  { title: 'Topology', value: ({ topology }) => topology, width: '11rem', isFilter: true },
]);

const COHORT: Column<TreeNode & { parent?: string }>[] = [
  nameColumn('cohorts'),
  linkColumn('Parent', 'cohorts', ({ parent }) => parent),
  {
    title: 'Queues',
    value: ({ children }) => flatten(children).filter((node) => node.queue).length,
    width: '7rem',
    isNumeric: true,
  },
  ...COUNTS,
  amountsColumn('In use', 'used', ({ usages }: TreeNode) => usages.values()),
  amountsColumn('Quota', 'nominal', ({ usages }: TreeNode) => usages.values()),
];

/** A Cohort can exist without an object, so the rows come from the trees. */
export function Cohorts(): ReactNode {
  const [roots, cohorts] = [useCohortTrees(), useTable('cohorts')];
  const rows = useMemo(
    () =>
      flatten(roots ?? []).flatMap((node) =>
        node.queue ? [] : { ...node, parent: cohorts?.rows.get(node.name)?.parent },
      ),
    [roots, cohorts],
  );
  return (
    <Page title="Cohorts">
      {roots ? <List label="Cohorts" columns={COHORT} rows={rows} order="name" /> : <Loading />}
    </Page>
  );
}
