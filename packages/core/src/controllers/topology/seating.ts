import { Keys, type Pod, type PodSet } from '@sluice/api';
import type { Layout, Stop } from '../../scheduler/topology/assignment.ts';
import { parseIndex } from '../../scheduler/topology/request.ts';
import { rankOf, Slots } from './ranks.ts';

/** One pod set of an admitted Workload, and its Pods that have not ended. */
export interface Party {
  readonly podSet: PodSet;
  readonly layout: Layout;
  readonly pods: readonly Pod[];
  /** The index offset of Pods that state none. */
  readonly offset: number;
  /** When the Workload was admitted. */
  readonly since: number;
}

/**
 * The leaf that each gated Pod was last sent to, by `versionOf`. That write may be stored at any time until the Pod is
 * seen at another version, so until then the slot is taken.
 */
export type Promises = ReadonlyMap<string, string>;

export const versionOf = ({ metadata }: Pod): string => `${metadata.uid} ${metadata.resourceVersion}`;

const hasGate = ({ spec }: Pod, gate: string): boolean =>
  spec.schedulingGates?.some(({ name }) => name === gate) ?? false;

export const isGated = (pod: Pod): boolean => hasGate(pod, Keys.topologyGate);

/** A Pod of an elastic job may be surplus, so it takes no slot before it has been granted quota. */
export const isWaiting = (pod: Pod): boolean =>
  isGated(pod) && !pod.metadata.deletionTimestamp && !hasGate(pod, Keys.elasticJob);

/** The leaf that a Pod's node selector pins it to, spelled as `leafOf` spells a stop. */
export const targetOf = ({ spec }: Pod, { levels }: Layout): string =>
  levels.map((level) => spec.nodeSelector?.[level] ?? '').join('/');

export const leafOf = ({ values }: Stop): string => values.join('/');

export function hasBadOffset({ metadata }: Pod): boolean {
  const offset = metadata.annotations?.[Keys.podIndexOffset];
  return offset !== undefined && parseIndex(offset) === undefined;
}

/**
 * Seats the waiting Pods: each on the slot of its rank if the ranks of all agree, else on the free slots in stored
 * order. No new seat is on a leaf that is closed. A Pod that is left out has to wait.
 */
export function seat(party: Party, promises: Promises, isClosed: (leaf: string) => boolean): Map<Pod, Stop> {
  const { layout, pods } = party;
  const stops = new Map(layout.stops.map((stop) => [leafOf(stop), stop]));
  const free = new Map<string, number>();
  for (const stop of layout.stops) free.set(leafOf(stop), (free.get(leafOf(stop)) ?? 0) + stop.count);
  const take = (leaf: string): boolean => {
    const left = free.get(leaf) ?? 0;
    free.set(leaf, left - 1);
    return left > 0;
  };
  for (const pod of pods) if (!isGated(pod)) take(targetOf(pod, layout));

  const seats = new Map<Pod, Stop>();
  const line: Pod[] = [];
  for (const pod of pods.filter(isWaiting)) {
    const promised = promises.get(versionOf(pod));
    if (promised !== undefined && take(promised)) seats.set(pod, stops.get(promised)!);
    else line.push(pod);
  }
  if (line.length === 0 || pods.some(hasBadOffset)) return seats;

  const offers = (stop: Stop): boolean => !isClosed(leafOf(stop)) && take(leafOf(stop));
  const ranked = stopsByRank(party, seats);
  if (ranked) {
    for (const pod of line) if (offers(ranked.get(pod)!)) seats.set(pod, ranked.get(pod)!);
    return seats;
  }
  line.sort(youngestFirst);
  for (const stop of layout.stops) while (line.length > 0 && offers(stop)) seats.set(line.pop()!, stop);
  return seats;
}

function stopsByRank(party: Party, seats: ReadonlyMap<Pod, Stop>): Map<Pod, Stop> | undefined {
  const { podSet, layout, pods, offset, since } = party;
  const slots = new Slots(layout);
  const taken = new Set<number>();
  const stops = new Map<Pod, Stop>();
  for (const pod of pods) {
    const { deletionTimestamp, creationTimestamp = '' } = pod.metadata;
    // A leftover of an earlier admission still fills the slot that it is on, but its rank belongs to its successor.
    const isLeftover = deletionTimestamp && Date.parse(creationTimestamp) < since;
    if (isLeftover || (isGated(pod) && !isWaiting(pod))) continue;
    const rank = rankOf(pod, podSet, slots.length, offset);
    if (rank === undefined || taken.has(rank)) return undefined;
    const stop = slots.at(rank)!;
    const sentTo = isGated(pod) ? leafOf(seats.get(pod) ?? stop) : targetOf(pod, layout);
    if (sentTo !== leafOf(stop)) return undefined;
    taken.add(rank);
    stops.set(pod, stop);
  }
  return stops;
}

function youngestFirst({ metadata: a }: Pod, { metadata: b }: Pod): number {
  return `${a.creationTimestamp} ${a.name}` < `${b.creationTimestamp} ${b.name}` ? 1 : -1;
}
