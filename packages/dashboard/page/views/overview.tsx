import { useMemo, type ReactNode } from 'react';
import { Link } from 'wouter';
import { useTable } from '../feed.ts';
import { flatten, flavorResourceOf, totalsOf, type QuotaUsage, type TreeNode } from '../cohort-tree.ts';
import { formatAmount, formatCount } from '../format.ts';
import { useParameter } from '../hooks.ts';
import {
  Unavailable,
  UnavailablePage,
  Card,
  Choice,
  Facts,
  Loading,
  Note,
  Page,
  State,
  YamlOf,
} from '../parts/layout.tsx';
import { Bar, inOrder, Legend, Tree, useCohortTrees } from '../parts/quota.tsx';
import { workloadColumns } from '../parts/columns.tsx';
import { Grid } from '../parts/grid.tsx';
import { localQueueOf, useWaiting } from '../queues.ts';
import { LocalQueues } from './lists.tsx';

const MAX_TILES = 4;
const WITHOUT_QUEUE = (['job', 'namespace', 'queue', 'requests', 'age', 'why'] as const).map(
  (name) => workloadColumns[name],
);

export function Overview(): ReactNode {
  const queues = useTable('clusterqueues');
  const roots = useCohortTrees();
  if (queues?.access === 'none') return <LocalQueues />;
  if (!roots)
    return (
      <Page title="Overview">
        <Loading />
      </Page>
    );
  return (
    <Page title="Overview">
      {roots.length > 0 ? <Tiles roots={roots} /> : <FirstSteps />}
      <WithoutQueue />
      {roots.length > 0 && <Quota roots={roots} />}
    </Page>
  );
}

const FirstSteps = (): ReactNode => (
  <Card title="This cluster has no queue yet">
    <p>
      Create a ResourceFlavor, a ClusterQueue with quota of it, and a LocalQueue in your namespace. Then submit a Job
      with the label <code>kueue.x-k8s.io/queue-name</code>. <code>sluice doctor</code> checks the installation.
    </p>
  </Card>
);

const shareUsed = ({ used, nominal }: QuotaUsage): number => (used > 0 ? used / nominal : 0);

/** Each count is that of the list that it links to. */
function Tiles({ roots }: { roots: readonly TreeNode[] }): ReactNode {
  const workloads = useTable('workloads');
  const byState = useMemo(() => Map.groupBy(workloads?.rows.values() ?? [], ({ state }) => state), [workloads]);
  const usages = inOrder(totalsOf(roots)).sort((a, b) => shareUsed(b) - shareUsed(a) || 0);
  return (
    <>
      <ul className="tiles">
        {(['Running', 'Reserved', 'Waiting'] as const)
          .filter((state) => state !== 'Reserved' || byState.has(state))
          .map((state) => (
            <li key={state}>
              <Link href={`/workloads?state=${state}`}>{state}</Link>
              <strong>
                {workloads && workloads.access !== 'none' ? formatCount(byState.get(state)?.length ?? 0) : '…'}
              </strong>
            </li>
          ))}
        {usages.slice(0, MAX_TILES).map((usage) => (
          <li key={flavorResourceOf(usage)} className="resource">
            <span>
              {usage.flavor} <span className="muted">{usage.resource}</span>
            </span>
            <strong>
              {formatAmount(usage.resource, usage.used)} <small>of {formatAmount(usage.resource, usage.nominal)}</small>
            </strong>
            <Bar {...usage} />
          </li>
        ))}
      </ul>
      {usages.length > MAX_TILES && (
        <Note>
          These are the {MAX_TILES} fullest resources. The tree has {usages.length - MAX_TILES} more.
        </Note>
      )}
    </>
  );
}

function WithoutQueue(): ReactNode {
  const [localQueues, clusterQueues] = [useTable('localqueues'), useTable('clusterqueues')];
  const rows = useWaiting()?.filter(
    (row) => !clusterQueues?.rows.has(localQueues?.rows.get(localQueueOf(row))?.clusterQueue ?? ''),
  );
  if (!rows?.length || localQueues?.access === 'none') return null;
  return (
    <Card title={`Waiting for a queue that does not exist (${formatCount(rows.length)})`}>
      <Grid label="Jobs without a queue" columns={WITHOUT_QUEUE} rows={rows} />
    </Card>
  );
}

function Quota({ roots, flavor }: { roots: readonly TreeNode[]; flavor?: string }): ReactNode {
  const [resource, setResource] = useParameter('resource');
  const resources = inOrder(totalsOf(roots)).map((usage) => usage.resource);
  const shows = (usage: QuotaUsage): boolean =>
    (!resource || usage.resource === resource) && (!flavor || usage.flavor === flavor);
  const pruned = (nodes: readonly TreeNode[]): TreeNode[] =>
    nodes
      .filter(({ usages }) => usages.values().some(shows))
      .map((node) => ({ ...node, children: pruned(node.children) }));
  const shown = resource || flavor ? pruned(roots) : roots;
  return (
    <Card title="Who has the quota">
      <div className="controls">
        <Choice label="Resource" value={resource} options={resources} all="All" onChange={setResource} />
        <Legend />
      </div>
      {shown.length === 0 && <Note>No ClusterQueue has any.</Note>}
      <ul className="tree">
        {shown.map((root) => (
          <Tree key={`${!root.queue} ${root.name}`} node={root} shows={shows} />
        ))}
      </ul>
    </Card>
  );
}

export function CohortView({ id }: { id: string }): ReactNode {
  const cohorts = useTable('cohorts');
  const node = flatten(useCohortTrees() ?? []).find(({ name, queue }) => name === id && !queue);
  const row = cohorts?.rows.get(id);
  return (
    <Page kind="Cohort" title={id}>
      {node ? <Quota roots={[node]} /> : <Unavailable table={cohorts} of="Cohorts" />}
      {row && <YamlOf table="cohorts" id={id} />}
    </Page>
  );
}

export function FlavorView({ id }: { id: string }): ReactNode {
  const flavors = useTable('resourceflavors');
  const roots = useCohortTrees();
  const row = flavors?.rows.get(id);
  if (!row || !roots) return <UnavailablePage kind="ResourceFlavor" id={id} table={flavors} />;
  const deleting = row.isDeleting && (
    <>
      <State state="Deleting" /> It goes once no ClusterQueue names it
    </>
  );
  const topology = row.topology && (
    <Link href={`/topology?${new URLSearchParams({ topology: row.topology })}`}>{row.topology}</Link>
  );
  return (
    <Page kind="ResourceFlavor" title={id}>
      <Facts facts={{ State: deleting, Nodes: row.nodeLabels || 'Any', Taints: row.taints, Topology: topology }} />
      <Quota roots={roots} flavor={id} />
      <YamlOf table="resourceflavors" id={id} />
    </Page>
  );
}
