import { useDeferredValue, useEffect, useMemo, type ReactNode } from 'react';
import type { Leaf } from '../../src/protocol.ts';
import { useTable } from '../feed.ts';
import { byScarcity, formatCount, titleOf } from '../format.ts';
import { useAnswer, useParameter } from '../hooks.ts';
import { Domains, holds } from '../parts/domains.tsx';
import { Unavailable, Choice, LinkTo, Loading, Note, Page, Search } from '../parts/layout.tsx';
import { Legend } from '../parts/quota.tsx';

/** With more leaves than this, domains start closed. */
const MOST_OPEN = 256;
const LEGEND = { own: 'In use', free: 'Free', kept: 'Idle, but unavailable' };
const NO_TOPOLOGY = 'There is no Topology. To place jobs by rack or block, create one and name it in a ResourceFlavor.';

function revealChosen(): void {
  const chosen = [...document.querySelectorAll('.leaf.chosen')];
  const isInView = (leaf: Element): boolean => {
    const { top, bottom } = leaf.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  };
  if (!chosen.some(isInView)) chosen[0]?.scrollIntoView({ block: 'center' });
}

/** Those of nodes that can take Pods come first, so that the map does not open on what only a stray node has. */
function resourcesOf(leaves: readonly Leaf[]): string[] {
  const offeredBy = (some: readonly Leaf[]): string[] =>
    [...new Set(some.flatMap(({ room }) => Object.keys(room)))].sort(byScarcity);
  return [...new Set([...offeredBy(leaves.filter(({ obstacles }) => obstacles.length === 0)), ...offeredBy(leaves)])];
}

export function TopologyView(): ReactNode {
  const [topologies, workloads] = [useTable('topologies'), useTable('workloads')];
  const names = [...(topologies?.rows.keys() ?? [])].sort();
  const [name, setName] = useParameter('topology', names[0]);
  const { value: leaves, problem } = useAnswer<Leaf[]>(
    topologies?.rows.has(name) ? `map/topologies/${name}` : undefined,
  );
  const resources = useMemo(() => resourcesOf(leaves ?? []), [leaves]);
  const [resource, setResource] = useParameter('resource', resources[0]);
  const [chosen, choose] = useParameter('workload');
  const [search, setSearch] = useParameter('search');
  const query = useDeferredValue(search);
  const matching = useMemo(() => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = ({ path, obstacles, placedPods }: Leaf): string => {
      const rows = placedPods.flatMap(({ workload = '' }) => workloads?.rows.get(workload) ?? []);
      return [...path, ...obstacles, ...rows.map((row) => `${row.namespace}/${titleOf(row)}`)].join(' ').toLowerCase();
    };
    return leaves?.filter((leaf) => words.every((word) => textOf(leaf).includes(word)));
  }, [leaves, query, workloads]);
  const isPlaced = workloads && matching?.some((leaf) => holds(leaf, chosen));
  useEffect(revealChosen, [chosen, isPlaced]);
  if (!topologies?.rows.has(name)) {
    const otherwise = names.length > 0 ? 'There is no such Topology.' : NO_TOPOLOGY;
    return (
      <Page title="Topology">
        <Unavailable table={topologies} of="Topologies" otherwise={otherwise} />
      </Page>
    );
  }

  const row = workloads?.rows.get(chosen);
  return (
    <Page title="Topology">
      <div className="controls">
        <Search value={search} hint="Node, job or cause" onChange={setSearch} />
        <Choice label="Topology" value={name} options={names} onChange={setName} />
        <Choice label="Resource" value={resource} options={resources} onChange={setResource} />
        {leaves && matching && (
          <span className="muted">
            {formatCount(matching.length)} of {formatCount(leaves.length)}
          </span>
        )}
        <Legend kinds={LEGEND} />
        {row ? (
          <span>
            ★ Pods of <LinkTo table="workloads" id={chosen} text={titleOf(row)} />
          </span>
        ) : (
          <span className="muted">Choose a job to see its Pods and ranks.</span>
        )}
      </div>
      {matching?.length === 0 && (
        <Note>{leaves?.length ? 'Nothing matches.' : 'No node has a label for each of its levels.'}</Note>
      )}
      {matching && workloads ? (
        <Domains
          leaves={matching}
          depth={0}
          map={{ resource, chosen, choose, workloads: workloads.rows, startsOpen: matching.length <= MOST_OPEN }}
        />
      ) : problem ? (
        <Note>{problem}</Note>
      ) : (
        <Loading />
      )}
    </Page>
  );
}
