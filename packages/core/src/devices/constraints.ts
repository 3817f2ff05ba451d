// How many claims a node could serve whose devices must have equal, or distinct, values of an attribute.
import type { Device } from '@sluice/api';
import { getOrCreate } from '../base/maps.ts';
import { PLENTY } from '../scheduler/topology/nodes/devices.ts';
import { named } from './consumption.ts';
import type { Steps } from './tasks.ts';

export interface Constraint {
  readonly attribute: string;
  readonly isDistinct: boolean;
}

/** One of the requests that a constraint is on. */
export interface Constrained {
  readonly count: number;
  /** Set where the devices are not taken from others. */
  readonly isShared: boolean | undefined;
  readonly devices: readonly { readonly device: Device; readonly driver: string; readonly node: string }[];
}

/** The devices of a node that have one value, by the request that they suit. */
type Group = Map<Constrained, Set<Device>>;

export const GROUPING_STEPS = 10;

/** By node. It is never too few, so no Pod is kept from a node that could serve it. */
export function* claimsByNode(
  { attribute, isDistinct }: Constraint,
  requests: readonly Constrained[],
): Steps<Map<string, number>> {
  const byNode = new Map<string, Map<string, Group>>();
  for (const request of requests) {
    for (const { device, driver, node } of request.devices) {
      yield GROUPING_STEPS;
      const groups = getOrCreate(byNode, node, () => new Map<string, Group>());
      // Lists match if they share any value, and are distinct only if they share none, such as their first.
      for (const value of valuesOf(named(device.attributes, attribute, driver)).slice(0, isDistinct ? 1 : undefined))
        getOrCreate(
          getOrCreate(groups, value, (): Group => new Map()),
          request,
          () => new Set<Device>(),
        ).add(device);
    }
  }
  const claims = new Map<string, number>();
  for (const [node, groups] of byNode) {
    yield GROUPING_STEPS * groups.size;
    const all = [...groups.values()];
    const countFor = (some: readonly Constrained[]): number => {
      const needed = sum(some.map(({ count }) => count));
      return timesDistinct(
        all.map((group) => usesIn(group, some)),
        needed,
      );
    };
    const count = isDistinct
      ? leastOf(requests, countFor)
      : sum(all.map((group) => leastOf(requests, (some) => timesWithin(group, some))));
    if (count > 0) claims.set(node, Math.min(count, PLENTY));
  }
  return claims;
}

function valuesOf(attribute: NonNullable<Device['attributes']>[string] | undefined): string[] {
  const { int, bool, string, version, ints, bools, strings, versions } = attribute ?? {};
  const byType = [ints ?? int, bools ?? bool, strings ?? string, versions ?? version];
  return byType.flatMap((values, type) => [values ?? []].flat().map((value) => `${type} ${value}`));
}

const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);

/** Each request must be met, and all of them together. */
const leastOf = (requests: readonly Constrained[], countFor: (some: readonly Constrained[]) => number): number =>
  Math.min(countFor(requests), ...requests.map((request) => countFor([request])));

/** How often the devices of a group can be given to any of these requests. */
function usesIn(group: Group, requests: readonly Constrained[]): number {
  const devices = new Set(requests.flatMap((request) => [...(group.get(request) ?? [])]));
  const isShared = requests.some((request) => request.isShared && group.has(request));
  return isShared || devices.values().some((device) => device.allowMultipleAllocations) ? Infinity : devices.size;
}

const timesWithin = (group: Group, requests: readonly Constrained[]): number =>
  Math.floor(usesIn(group, requests) / sum(requests.map(({ count }) => count)));

/** A claim takes at most one device of each value, so `times` claims can use no more than `times` of each. */
function timesDistinct(usesByValue: readonly number[], needed: number): number {
  if (usesByValue.filter((uses) => uses === Infinity).length >= needed) return Infinity;
  let times = 1;
  while (sum(usesByValue.map((uses) => Math.min(uses, times))) >= times * needed) times++;
  return times - 1;
}
