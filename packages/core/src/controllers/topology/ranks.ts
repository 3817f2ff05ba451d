import { Keys, type Pod, type PodSet } from '@sluice/api';
import type { AssignedDomains, DomainAssignment } from '../../scheduler/topology/assignment.ts';
import { rolesOf } from '../../scheduler/topology/placement/demand.ts';
import { parseIndex } from '../../scheduler/topology/request.ts';

/** The index of the first Pod of a pod set: a group's workers count on from their leader. */
export function impliedOffset(podSetName: string, all: readonly PodSet[]): number {
  const podSet = all.find(({ name }) => name === podSetName)!;
  const name = podSet.topologyRequest?.podSetGroupName;
  const group = all.filter(({ topologyRequest }) => name !== undefined && topologyRequest?.podSetGroupName === name);
  if (group.length !== 2) return 0;
  const isTie = group[0]!.count === group[1]!.count;
  return podSet === (isTie ? group[1] : rolesOf(group).workers) ? 1 : 0;
}

/** The Pod's place among `count` slots, if its labels give it one. */
export function rankOf(pod: Pod, podSet: PodSet, count: number, implied: number): number | undefined {
  const { podIndexLabel, subGroupIndexLabel, subGroupCount = 0 } = podSet.topologyRequest ?? {};
  const { labels = {}, annotations = {} } = pod.metadata;
  const offset = parseIndex(annotations[Keys.podIndexOffset]) ?? implied;
  let index = podIndexLabel === undefined ? undefined : parseIndex(labels[podIndexLabel]);
  if (index === undefined) return undefined;
  if (subGroupIndexLabel !== undefined) {
    const subGroup = parseIndex(labels[subGroupIndexLabel]);
    const size = Math.floor(count / subGroupCount);
    if (subGroup === undefined || subGroup >= subGroupCount || index >= size) return undefined;
    index += subGroup * size;
  }
  const rank = index - offset;
  return rank >= 0 && rank < count ? rank : undefined;
}

/** A layout written out, each stop repeated by its count. */
export class Slots {
  readonly #domains: readonly DomainAssignment[];
  /** The rank after the last of each stop. */
  readonly #ends: number[] = [];

  constructor({ domains }: AssignedDomains) {
    this.#domains = domains;
    for (const { count } of domains) this.#ends.push(this.length + count);
  }

  get length(): number {
    return this.#ends.at(-1) ?? 0;
  }

  at(rank: number): DomainAssignment | undefined {
    let [low, high] = [0, this.#ends.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#ends[middle]! <= rank) low = middle + 1;
      else high = middle;
    }
    return this.#domains[low];
  }
}
