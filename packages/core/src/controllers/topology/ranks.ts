import { Keys, defined, type Pod, type PodSet } from '@sluice/api';
import type { AssignedDomains, DomainAssignment } from '../../scheduler/topology/assignment.ts';
import { lowerBound } from '../../scheduler/topology/collections.ts';
import { parseIndex } from '../../scheduler/topology/request.ts';

/** The index of the first Pod of a pod set: a group's workers count on from their leader. */
export function impliedOffset(podSetName: string, all: readonly PodSet[]): number {
  const name = all.find((podSet) => podSet.name === podSetName)?.topologyRequest?.podSetGroupName;
  const [first, second, third] = all.filter(({ topologyRequest }) => topologyRequest?.podSetGroupName === name);
  if (name === undefined || !first || !second || third) return 0;
  // The larger pod set is the workers; on a tie, the second.
  return (first.count > second.count ? first : second).name === podSetName ? 1 : 0;
}

/** The Pod's index in a pod set of `count` Pods, if its labels give it one. */
export function podIndexOf({ metadata: { labels = {} } }: Pod, podSet: PodSet, count: number): number | undefined {
  const { podIndexLabel, subGroupIndexLabel, subGroupCount = 0 } = podSet.topologyRequest ?? {};
  const index = podIndexLabel === undefined ? undefined : parseIndex(labels[podIndexLabel]);
  if (index === undefined || subGroupIndexLabel === undefined) return index;
  const subGroup = parseIndex(labels[subGroupIndexLabel]);
  const size = Math.floor(count / subGroupCount);
  return subGroup === undefined || subGroup >= subGroupCount || index >= size ? undefined : index + subGroup * size;
}

/** The Pod's rank among `count` Pods, if its labels give it one. */
export function rankOf(pod: Pod, podSet: PodSet, count: number, implied: number): number | undefined {
  const index = podIndexOf(pod, podSet, count);
  if (index === undefined) return undefined;
  const rank = index - (parseIndex(pod.metadata.annotations?.[Keys.podIndexOffset]) ?? implied);
  return rank >= 0 && rank < count ? rank : undefined;
}

/** A topology assignment as a list of the domain of each rank. The list could be huge, so it is searched, not built. */
export function slotsOf({ domains }: AssignedDomains): { length: number; at(rank: number): DomainAssignment } {
  let length = 0;
  const ends = domains.map(({ count }) => (length += count));
  const indexOf = (rank: number): number => lowerBound(ends.length, (i) => ends[i]! <= rank);
  return { length, at: (rank) => defined(domains[indexOf(rank)], 'A rank is beyond the end of its assignment') };
}
