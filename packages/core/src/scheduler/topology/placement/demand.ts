import { assert, type TopologyRequest } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';
import type { ConflictSpec } from '../conflicts.ts';
import type { NodeFilter } from '../nodes/eligibility.ts';
import type { VolumeAffinity } from '../nodes/volumes.ts';

/** What the Pods of one pod set ask of nodes. */
export interface PodSetDemand {
  readonly count: number;
  readonly size: Amounts;
  readonly filter: NodeFilter;
  /** The further volume affinity of single ranks. */
  readonly volumesByRank: ReadonlyMap<number, VolumeAffinity>;
  readonly conflictSpec: ConflictSpec | undefined;
  readonly request: TopologyRequest | undefined;
}

/** A slice constraint: every `size` Pods must share a domain of `level`. The top level is 0. */
export interface Layer {
  readonly level: number;
  readonly size: number;
}

/** A pod set, or a group of a leader and its workers, in terms of one topology. */
export interface Demand {
  readonly levels: readonly string[];
  readonly mode: 'required' | 'preferred' | 'unconstrained';
  /** The level at which the search starts. */
  readonly level: number;
  /** The outermost layer. Without slices, it is single Pods at the last level. */
  readonly slice: Layer;
  readonly innerLayers: readonly Layer[];
  readonly workers: PodSetDemand;
  readonly leader: PodSetDemand | undefined;
}

/** How many whole slices there are to place. */
export const sliceCount = ({ workers, slice }: Demand): number => Math.floor(workers.count / slice.size);

/** How many Pods must stay together at a level below the slice level. */
export function unitAt({ innerLayers }: Demand, level: number): number {
  return innerLayers.find((layer) => layer.level >= level)?.size ?? 1;
}

/** The layers of a request, outermost first, however it states them. */
function slicesOf(request: TopologyRequest | undefined): readonly { topology: string; size: number }[] {
  const { podSetSliceRequiredTopology: topology, podSetSliceSize: size = 0 } = request ?? {};
  const layers = request?.podsetSliceRequiredTopologyConstraints ?? [];
  return layers.length > 0 || topology === undefined ? layers : [{ topology, size }];
}

export function isExplicit(request: TopologyRequest | undefined): boolean {
  return (
    (request?.required ?? request?.preferred ?? request?.unconstrained) !== undefined || slicesOf(request).length > 0
  );
}

export function levelsNamedBy(request: TopologyRequest | undefined): string[] {
  const levels = [request?.required ?? request?.preferred, ...slicesOf(request).map(({ topology }) => topology)];
  return levels.filter((level) => level !== undefined);
}

/** Turns the members' request into a demand, or says why it can never be met. */
export function topologyDemandOf(members: readonly PodSetDemand[], levels: readonly string[]): Demand | string {
  // Of a group's two members, the smaller leads; on a tie, the second.
  const [workers, leader] = members.toSorted((a, b) => b.count - a.count);
  assert(workers, 'A pod set group has no members');
  if (members.length > 2 || (leader && leader.count > 1)) return 'a group must be a leader of one Pod and its workers';
  const { request, count } = workers;
  const unknown = levelsNamedBy(request).find((name) => !levels.includes(name));
  if (unknown !== undefined) return `the topology has no level ${unknown}`;

  const layers = slicesOf(request).map(({ topology, size }) => ({ level: levels.indexOf(topology), size }));
  const named = request?.required ?? request?.preferred;
  const level = named !== undefined ? levels.indexOf(named) : layers.length > 0 ? 0 : levels.length - 1;
  const [slice = { level: levels.length - 1, size: 1 }, ...innerLayers] = layers;
  if (layers.some(({ size }) => size < 1)) return 'a slice must have a size of at least 1';
  if (slice.level < level) return `the slice level ${levels[slice.level]} is above the requested level ${named}`;
  if (innerLayers.some((inner, i) => inner.level <= layers[i]!.level || layers[i]!.size % inner.size !== 0)) {
    return 'each layer of slices must be at a lower level than the one before, and divide its size';
  }
  if (innerLayers.length > 0 && count % slice.size !== 0) return `${count} Pods do not make slices of ${slice.size}`;

  const mode = named === undefined ? 'unconstrained' : request?.required === undefined ? 'preferred' : 'required';
  // Fewer Pods than one slice are a slice of their own.
  return { levels, mode, level, slice: { ...slice, size: Math.min(slice.size, count) }, innerLayers, workers, leader };
}
