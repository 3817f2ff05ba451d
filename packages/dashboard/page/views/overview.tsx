import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useTable } from '../feed.ts';
import { flatten, flavorResourceOf, sum, totalsOf, type QuotaUsage, type TreeNode } from '../cohort-tree.ts';
import { formatAmount, formatCount } from '../format.ts';
import { useParameter } from '../hooks.ts';
import { Unavailable, UnavailablePage, Card, Choice, Facts, Loading, Note, Page, YamlOf } from '../parts/layout.tsx';
import { Bar, inOrder, Legend, Tree, useCohortTrees } from '../parts/quota.tsx';
import { LocalQueues } from './lists.tsx';

const MAX_TILES = 4;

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
      <ul className="tiles">
        <li>
          <Link href="/workloads?state=Running">Running</Link>
          <strong>{formatCount(sum(roots, 'admitted'))}</strong>
        </li>
        <li>
          <Link href="/workloads?state=Waiting">Waiting</Link>
          <strong>{formatCount(sum(roots, 'pending'))}</strong>
        </li>
        {inOrder(totalsOf(roots))
          .slice(0, MAX_TILES)
          .map((usage) => (
            <li key={flavorResourceOf(usage)}>
              <span>
                {usage.flavor} <span className="muted">{usage.resource}</span>
              </span>
              <strong>
                {formatAmount(usage.resource, usage.used)}{' '}
                <small>of {formatAmount(usage.resource, usage.nominal)}</small>
              </strong>
              <Bar {...usage} />
            </li>
          ))}
      </ul>
      <Quota roots={roots} />
    </Page>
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
      {row && <YamlOf table="cohorts" id={id} version={row} />}
    </Page>
  );
}

export function FlavorView({ id }: { id: string }): ReactNode {
  const flavors = useTable('resourceflavors');
  const roots = useCohortTrees();
  const row = flavors?.rows.get(id);
  if (!row || !roots) return <UnavailablePage kind="ResourceFlavor" id={id} table={flavors} />;
  const topology = row.topology && (
    <Link href={`/topology?${new URLSearchParams({ topology: row.topology })}`}>{row.topology}</Link>
  );
  return (
    <Page kind="ResourceFlavor" title={id}>
      <Facts facts={{ Nodes: row.nodeLabels || 'Any', Taints: row.taints, Topology: topology }} />
      <Quota roots={roots} flavor={id} />
      <YamlOf table="resourceflavors" id={id} version={row} />
    </Page>
  );
}
