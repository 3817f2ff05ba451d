import { useMemo, type ReactNode } from 'react';
import type { Leaf, Tenant, WorkloadRow } from '../../src/protocol.ts';
import { useTable } from '../feed.ts';
import { byScarcity, formatAmount, titleOf } from '../format.ts';
import { useAnswer, useParameter } from '../hooks.ts';
import { Absence, Choice, LinkTo, Loading, Notice, Page } from '../parts/layout.tsx';
import { Bar } from '../parts/quota.tsx';

/** What every part of the map is drawn with. */
interface Lens {
  readonly resource: string;
  readonly chosen: string;
  readonly choose: (workload: string) => void;
  readonly workloads: ReadonlyMap<string, WorkloadRow> | undefined;
}

export function TopologyView(): ReactNode {
  const [topologies, workloads] = [useTable('topologies'), useTable('workloads')];
  const names = [...(topologies?.rows.keys() ?? [])].sort();
  const [name, setName] = useParameter('topology', names[0]);
  const { value: leaves, problem } = useAnswer<Leaf[]>(
    topologies?.rows.has(name) ? `map/topologies/${name}` : undefined,
    workloads,
  );
  const resources = useMemo(
    () => [...new Set(leaves?.flatMap(({ capacity }) => Object.keys(capacity)))].sort(byScarcity),
    [leaves],
  );
  const [resource, setResource] = useParameter('resource', resources[0]);
  const [chosen, choose] = useParameter('workload');
  if (!topologies?.rows.has(name))
    return (
      <Page title="Topology">
        <Absence table={topologies} of="Topologies">
          There is no such Topology.
        </Absence>
      </Page>
    );

  const row = workloads?.rows.get(chosen);
  return (
    <Page title="Topology">
      <div className="controls">
        <Choice label="Topology" value={name} options={names} onChange={setName} />
        <Choice label="Resource" value={resource} options={resources} onChange={setResource} />
        {row ? (
          <span>
            ★ Ranks of{' '}
            <LinkTo table="workloads" id={chosen}>
              {titleOf(row)}
            </LinkTo>
          </span>
        ) : (
          <span className="muted">Choose a job to see its Pods and ranks.</span>
        )}
      </div>
      {leaves?.length === 0 && <Notice>No node has a label for each of its levels.</Notice>}
      {leaves ? (
        <Domains leaves={leaves} depth={0} lens={{ resource, chosen, choose, workloads: workloads?.rows }} />
      ) : problem ? (
        <Notice>{problem}</Notice>
      ) : (
        <Loading />
      )}
    </Page>
  );
}

function Domains({ leaves, depth, lens }: { leaves: readonly Leaf[]; depth: number; lens: Lens }): ReactNode {
  const { resource } = lens;
  const domains = Array.from(
    Map.groupBy(leaves, ({ path }) => path[depth]!),
    ([name, members]) => {
      const total = (field: 'capacity' | 'held'): number =>
        members.reduce((sum, leaf) => sum + (leaf[field][resource] ?? 0), 0);
      const [capacity, held, leaf] = [total('capacity'), total('held'), members[0]!];
      const room = held < capacity ? `${formatAmount(resource, capacity - held)} free` : capacity > 0 ? 'full' : 'none';
      const heading = (
        <div className="heading">
          <b title={name}>{name}</b>{' '}
          <span className="muted">{members.some(({ isReady }) => isReady) ? room : '✕ not ready'}</span>
        </div>
      );
      if (depth < leaf.path.length - 1)
        return (
          <li key={name} className="domain">
            {heading}
            <Domains leaves={members} depth={depth + 1} lens={lens} />
          </li>
        );
      return (
        <li
          key={name}
          className={leaf.tenants.some(({ workload }) => workload === lens.chosen) ? 'leaf chosen' : 'leaf'}
        >
          {heading}
          <Bar
            balance={{ flavor: '', resource, nominal: capacity, used: Math.min(held, capacity), idle: 0, lent: 0 }}
          />
          {leaf.tenants.map((tenant, index) => (
            <Pods key={index} tenant={tenant} lens={lens} />
          ))}
        </li>
      );
    },
  );
  return <ul className="domains">{domains}</ul>;
}

function Pods({ tenant: { workload, podSet, firstRank, pods }, lens }: { tenant: Tenant; lens: Lens }): ReactNode {
  const row = lens.workloads?.get(workload ?? '');
  if (!workload || !row) return <div className="muted">Another job ×{pods}</div>;
  const isChosen = workload === lens.chosen;
  const ranks = pods > 1 ? `ranks ${firstRank}–${firstRank + pods - 1}` : `rank ${firstRank}`;
  return (
    <button aria-pressed={isChosen} title={workload} onClick={() => lens.choose(isChosen ? '' : workload)}>
      {isChosen ? `★ ${podSet} ${ranks}` : `${row.owner?.name ?? row.name} ×${pods}`}
    </button>
  );
}
