import { useMemo, type ReactNode } from 'react';
import type { Leaf, PlacedPods, WorkloadRow } from '../../src/protocol.ts';
import { useTable } from '../feed.ts';
import { byScarcity, formatAmount, titleOf } from '../format.ts';
import { useAnswer, useParameter } from '../hooks.ts';
import { Unavailable, Choice, LinkTo, Loading, Note, Page } from '../parts/layout.tsx';
import { Bar } from '../parts/quota.tsx';
import { defined } from '../defined.ts';

/** The user's choices, and the rows, that every part of the map needs. */
interface MapProps {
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
        <Unavailable table={topologies} of="Topologies" otherwise="There is no such Topology." />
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
            ★ Ranks of <LinkTo table="workloads" id={chosen} text={titleOf(row)} />
          </span>
        ) : (
          <span className="muted">Choose a job to see its Pods and ranks.</span>
        )}
      </div>
      {leaves?.length === 0 && <Note>No node has a label for each of its levels.</Note>}
      {leaves ? (
        <Domains leaves={leaves} depth={0} map={{ resource, chosen, choose, workloads: workloads?.rows }} />
      ) : problem ? (
        <Note>{problem}</Note>
      ) : (
        <Loading />
      )}
    </Page>
  );
}

function Domains({ leaves, depth, map }: { leaves: readonly Leaf[]; depth: number; map: MapProps }): ReactNode {
  const { resource } = map;
  const domains = Array.from(
    Map.groupBy(leaves, ({ path }) => path[depth]),
    ([name, members]) => {
      const total = (field: 'capacity' | 'held'): number =>
        members.reduce((sum, leaf) => sum + (leaf[field][resource] ?? 0), 0);
      const [capacity, held, leaf] = [total('capacity'), total('held'), defined(members[0], 'A domain is empty')];
      const freeText =
        held < capacity ? `${formatAmount(resource, capacity - held)} free` : capacity > 0 ? 'full' : 'none';
      const heading = (
        <div className="heading">
          <b title={name}>{name}</b>{' '}
          <span className="muted">{members.some(({ isReady }) => isReady) ? freeText : '✕ not ready'}</span>
        </div>
      );
      if (depth < leaf.path.length - 1)
        return (
          <li key={name} className="domain">
            {heading}
            <Domains leaves={members} depth={depth + 1} map={map} />
          </li>
        );
      return (
        <li
          key={name}
          className={leaf.placedPods.some(({ workload }) => workload === map.chosen) ? 'leaf chosen' : 'leaf'}
        >
          {heading}
          <Bar nominal={capacity} used={Math.min(held, capacity)} />
          {leaf.placedPods.map((placed, index) => (
            <Pods key={index} {...placed} map={map} />
          ))}
        </li>
      );
    },
  );
  return <ul className="domains">{domains}</ul>;
}

function Pods({ workload, podSet, firstRank, pods, map }: PlacedPods & { map: MapProps }): ReactNode {
  const row = map.workloads?.get(workload ?? '');
  if (!workload || !row) return <div className="muted">Another job ×{pods}</div>;
  const isChosen = workload === map.chosen;
  const ranks = pods > 1 ? `ranks ${firstRank}–${firstRank + pods - 1}` : `rank ${firstRank}`;
  return (
    <button aria-pressed={isChosen} title={workload} onClick={() => map.choose(isChosen ? '' : workload)}>
      {isChosen ? `★ ${podSet} ${ranks}` : `${row.owner?.name ?? row.name} ×${pods}`}
    </button>
  );
}
