import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useTable } from '../feed.ts';
import { allIn, pairOf, totalsOf, type Balance, type Branch } from '../cohort-tree.ts';
import { formatAmount, formatCount } from '../format.ts';
import { useParameter } from '../hooks.ts';
import { Absence, Card, Choice, Facts, Loading, Notice, Page, YamlOf } from '../parts/layout.tsx';
import { Bar, inOrder, Legend, Tree, useForest } from '../parts/quota.tsx';
import { LocalQueues } from './lists.tsx';

const MOST_TILES = 4;

export function Overview(): ReactNode {
  const queues = useTable('clusterqueues');
  const roots = useForest();
  if (queues?.access === 'none') return <LocalQueues />;
  if (!roots)
    return (
      <Page title="Overview">
        <Loading />
      </Page>
    );
  const countOf = (field: 'pending' | 'admitted'): string =>
    formatCount(roots.reduce((sum, root) => sum + root[field], 0));
  return (
    <Page title="Overview">
      <ul className="tiles">
        <li>
          <Link href="/workloads?state=Running">Running</Link>
          <strong>{countOf('admitted')}</strong>
        </li>
        <li>
          <Link href="/workloads?state=Waiting">Waiting</Link>
          <strong>{countOf('pending')}</strong>
        </li>
        {inOrder(totalsOf(roots))
          .slice(0, MOST_TILES)
          .map((balance) => (
            <li key={pairOf(balance)}>
              <span>
                {balance.flavor} <span className="muted">{balance.resource}</span>
              </span>
              <strong>
                {formatAmount(balance.resource, balance.used)}{' '}
                <small>of {formatAmount(balance.resource, balance.nominal)}</small>
              </strong>
              <Bar balance={balance} />
            </li>
          ))}
      </ul>
      <Quota roots={roots} />
    </Page>
  );
}

function Quota({ roots, flavor }: { roots: readonly Branch[]; flavor?: string }): ReactNode {
  const [resource, setResource] = useParameter('resource');
  const resources = inOrder(totalsOf(roots)).map((balance) => balance.resource);
  const shows = (balance: Balance): boolean =>
    (!resource || balance.resource === resource) && (!flavor || balance.flavor === flavor);
  const pruned = (branches: readonly Branch[]): Branch[] =>
    branches
      .filter(({ balances }) => balances.values().some(shows))
      .map((branch) => ({ ...branch, children: pruned(branch.children) }));
  const shown = resource || flavor ? pruned(roots) : roots;
  return (
    <Card title="Who has the quota">
      <div className="controls">
        <Choice label="Resource" value={resource} options={resources} all="All" onChange={setResource} />
        <Legend />
      </div>
      {shown.length === 0 && <Notice>No ClusterQueue has any.</Notice>}
      <ul className="tree">
        {shown.map((root) => (
          <Tree key={`${!root.queue} ${root.name}`} branch={root} shows={shows} />
        ))}
      </ul>
    </Card>
  );
}

export function CohortView({ id }: { id: string }): ReactNode {
  const cohorts = useTable('cohorts');
  const branch = allIn(useForest() ?? []).find(({ name, queue }) => name === id && !queue);
  const row = cohorts?.rows.get(id);
  return (
    <Page kind="Cohort" title={id}>
      {branch ? <Quota roots={[branch]} /> : <Absence table={cohorts} of="Cohorts" />}
      {row && <YamlOf table="cohorts" id={id} version={row} />}
    </Page>
  );
}

export function FlavorView({ id }: { id: string }): ReactNode {
  const flavors = useTable('resourceflavors');
  const roots = useForest();
  const row = flavors?.rows.get(id);
  if (!row || !roots)
    return (
      <Page kind="ResourceFlavor" title={id}>
        <Absence table={flavors} of="ResourceFlavors" />
      </Page>
    );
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
