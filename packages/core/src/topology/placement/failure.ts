import { exclusionOf } from '../room/eligibility.ts';
import type { RoomView } from '../room/ledger.ts';
import { hostsIn } from '../room/tree.ts';
import { domainsAt, type Capacity } from './capacity.ts';
import type { Demand } from './demand.ts';
import { needsOf } from './measure.ts';

/** Too few nodes, or too far apart. */
export interface Shortage {
  /** The level that all the Pods must share a domain of, if there is one. */
  readonly level: string | undefined;
  /** `needed` and `fit` count slices of this many Pods. */
  readonly sliceSize: number;
  readonly needed: number;
  /** The most that fit, in the best domain of `level` or else altogether. */
  readonly fit: number;
  readonly hostsLeader: boolean;
  readonly nodes: number;
  /** How many of the nodes can take no Pod at all, by cause. */
  readonly excluded: readonly { readonly cause: string; readonly nodes: number }[];
}

/** Why a pod set, or a group of them, has no place in a flavor. */
export type PlacementFailure = {
  readonly flavor: string;
  /** In alphabetical order. */
  readonly podSets: readonly string[];
} & ({ readonly shortage: Shortage } | { readonly problem: string });

/** Looks at every node once more, so it is only worth working out for a failure that will be reported. */
export function shortageOf(root: Capacity, demand: Demand, view: RoomView, levels: readonly string[]): Shortage {
  const { mode, workers, slice, leader } = demand;
  const hosts = (mode === 'required' ? domainsAt(root, demand.level) : [root]).filter(({ hostsLeader }) => hostsLeader);
  const needed = Math.ceil(workers.count / slice.size);
  const most = hosts.reduce((best, { slicesWithLeader }) => Math.max(best, slicesWithLeader), 0);

  const blamed = leader && hosts.length === 0 ? leader : workers;
  const needs = needsOf(view, blamed).sort((a, b) => a.resource.localeCompare(b.resource));
  const nodes = hostsIn(root.domain);
  const causes = nodes.flatMap(({ facts, row }) => {
    const lacking = needs.find(({ room, amount }) => (room[row] ?? 0) < amount);
    return exclusionOf(facts, blamed.filter) ?? (lacking ? `too little ${lacking.resource}` : []);
  });
  const byCause = Map.groupBy(causes, (cause) => cause);
  return {
    level: mode === 'required' ? levels[demand.level] : undefined,
    sliceSize: slice.size,
    needed,
    fit: Math.min(most, needed - 1),
    hostsLeader: blamed === workers,
    nodes: nodes.length,
    excluded: [...byCause.keys()].sort().map((cause) => ({ cause, nodes: byCause.get(cause)!.length })),
  };
}

export function describeFailure(failure: PlacementFailure): string {
  if ('problem' in failure) return `flavor ${failure.flavor} cannot place it: ${failure.problem}`;
  const { level, sliceSize, needed, fit, hostsLeader, nodes, excluded } = failure.shortage;
  if (nodes === 0) return `flavor ${failure.flavor} has no ready node for it`;
  const where = level ? `the best ${level} of flavor ${failure.flavor}` : `flavor ${failure.flavor}`;
  const units = sliceSize > 1 ? `slices of ${sliceSize} Pods` : 'Pods';
  const room = hostsLeader
    ? `${where} has room for ${fit} of ${needed} ${units}`
    : `${where} has no room for the leader`;
  const causes = excluded.map(({ cause, nodes: count }) => `${count} by ${cause}`);
  return causes.length > 0 ? `${room} (of ${nodes} nodes, these are excluded: ${causes.join(', ')})` : room;
}
