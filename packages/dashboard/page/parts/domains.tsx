// The map of a Topology. Only open domains are drawn, and a part of each at a time, so its size does not matter.
import { useState, type ReactNode } from 'react';
import type { Leaf, PlacedPods, Room, WorkloadRow } from '../../src/protocol.ts';
import { sum } from '../cohort-tree.ts';
import { formatAmount, formatCount, formatRanks } from '../format.ts';
import { Bar } from './quota.tsx';

/** The user's choices, and the rows, that every part of the map needs. */
interface MapProps {
  readonly resource: string;
  readonly chosen: string;
  readonly choose: (workload: string) => void;
  readonly workloads: ReadonlyMap<string, WorkloadRow>;
  readonly startsOpen: boolean;
}

interface DomainProps {
  readonly leaves: readonly Leaf[];
  readonly depth: number;
  readonly map: MapProps;
}

const AT_A_TIME = 128;

export const holds = ({ placedPods }: Leaf, key: string): boolean =>
  placedPods.some(({ workload }) => workload === key);

function roomOf(leaves: readonly Leaf[], resource: string): Room {
  const rooms = leaves.flatMap(({ room }) => room[resource] ?? []);
  return {
    capacity: sum(rooms, 'capacity'),
    free: sum(rooms, 'free'),
    unavailable: sum(rooms, 'unavailable'),
    otherPods: sum(rooms, 'otherPods'),
  };
}

export function Domains({ leaves, depth, map }: DomainProps): ReactNode {
  const [limit, setLimit] = useState(AT_A_TIME);
  const all = [...Map.groupBy(leaves, ({ path }) => path[depth] ?? '')];
  const shown = all.filter(([, members], index) => index < limit || members.some((leaf) => holds(leaf, map.chosen)));
  const areLeaves = leaves[0]?.path.length === depth + 1;
  return (
    <ul className="domains">
      {shown.map(([name, members]) =>
        areLeaves && members[0] ? (
          <LeafBox key={name} name={name} leaf={members[0]} map={map} />
        ) : (
          <Domain key={name} name={name} leaves={members} depth={depth} map={map} />
        ),
      )}
      {shown.length < all.length && (
        <li>
          <button onClick={() => setLimit(limit + AT_A_TIME)}>
            Show more ({formatCount(all.length - shown.length)} left)
          </button>
        </li>
      )}
    </ul>
  );
}

function Domain({ name, leaves, depth, map }: DomainProps & { name: string }): ReactNode {
  const opensItself = map.startsOpen || leaves.some((leaf) => holds(leaf, map.chosen));
  // The user's own choice lasts until a search or another job asks for something else.
  const [toggled, setToggled] = useState<{ from: boolean; to: boolean }>();
  const isOpen = toggled?.from === opensItself ? toggled.to : opensItself;
  return (
    <li className={isOpen ? 'domain open' : 'domain'}>
      <button className="heading" aria-expanded={isOpen} onClick={() => setToggled({ from: opensItself, to: !isOpen })}>
        <b>
          <span aria-hidden="true">{isOpen ? '▾' : '▸'}</span> {name}
        </b>{' '}
        <FreeText room={roomOf(leaves, map.resource)} resource={map.resource} />
      </button>
      {isOpen ? <Domains leaves={leaves} depth={depth + 1} map={map} /> : <RoomBar {...roomOf(leaves, map.resource)} />}
    </li>
  );
}

function FreeText({ room: { capacity, free, unavailable }, resource }: { room: Room; resource: string }): ReactNode {
  const idle = Object.entries({ free, unavailable })
    .filter(([, amount]) => amount > 0)
    .map(([kind, amount]) => `${formatAmount(resource, amount)} ${kind}`);
  return <span className="muted">{idle.join(', ') || (capacity > 0 ? 'full' : 'none')}</span>;
}

const RoomBar = ({ capacity, free, unavailable }: Room): ReactNode => (
  <Bar nominal={capacity} used={capacity - free - unavailable} kept={unavailable} />
);

function LeafBox({ name, leaf, map }: { name: string; leaf: Leaf; map: MapProps }): ReactNode {
  const { resource } = map;
  const room = roomOf([leaf], resource);
  return (
    <li className={holds(leaf, map.chosen) ? 'leaf chosen' : 'leaf'}>
      <div className="heading">
        <b>{name}</b> <FreeText room={room} resource={resource} />
      </div>
      <RoomBar {...room} />
      {leaf.obstacles.map((obstacle) => (
        <div key={obstacle} className="pending">
          ✕ {obstacle}
        </div>
      ))}
      {leaf.placedPods.map((placed, index) => (
        <Pods key={index} {...placed} map={map} />
      ))}
      {room.otherPods > 0 && <div className="muted">Other Pods take {formatAmount(resource, room.otherPods)}</div>}
      {leaf.terminating > 0 && (
        <div className="muted">{leaf.terminating > 1 ? `${leaf.terminating} Pods are` : 'A Pod is'} terminating</div>
      )}
    </li>
  );
}

function Pods({ workload, podSet, ranks, pods, map }: PlacedPods & { map: MapProps }): ReactNode {
  const row = map.workloads.get(workload ?? '');
  if (!workload || !row) return <div className="muted">Another job ×{pods}</div>;
  const isChosen = workload === map.chosen;
  return (
    <button aria-pressed={isChosen} onClick={() => map.choose(isChosen ? '' : workload)}>
      {isChosen && '★ '}
      {row.owner?.name ?? row.name} ×{pods}{' '}
      <span className="muted">{isChosen && ranks.length > 0 ? `${podSet} ${formatRanks(ranks)}` : row.namespace}</span>
    </button>
  );
}
