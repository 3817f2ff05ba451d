import { defined } from '@sluice/api';

export interface DeviceDemand<Device> {
  readonly count: number;
  readonly candidates: readonly Device[];
}

/** The most that Kubernetes allocates to one claim. A larger claim is matched without swaps, which bounds the work. */
const LARGEST_CLAIM = 32;

/** Bipartite matching: the index of the first demand that cannot be met when no device is used twice, or -1. */
export function firstUnmet<Device>(demands: readonly DeviceDemand<Device>[]): number {
  if (demands.length === 1) return demands.findIndex(({ candidates, count }) => candidates.length < count);
  type Taker = DeviceDemand<Device> & { readonly untried: IteratorObject<Device> };
  const takers = demands.map((demand): Taker => ({ ...demand, untried: demand.candidates.values() }));
  const takenBy = new Map<Device, Taker>();
  const maySwap = demands.reduce((total, { count }) => total + count, 0) <= LARGEST_CLAIM;

  /** Takes a free device, or a taken one whose demand can switch to another. */
  function takeOne(taker: Taker, asked: Set<Taker>): boolean {
    asked.add(taker);
    const canSpare = (device: Device): boolean => {
      const other = defined(takenBy.get(device), 'A device that was tried is still free');
      return !asked.has(other) && takeOne(other, asked);
    };
    const device =
      taker.untried.find((candidate) => !takenBy.has(candidate)) ??
      (maySwap ? taker.candidates.find(canSpare) : undefined);
    if (device !== undefined) takenBy.set(device, taker);
    return device !== undefined;
  }

  return takers.findIndex((taker) => {
    for (let taken = 0; taken < taker.count; taken++) if (!takeOne(taker, new Set())) return true;
    return false;
  });
}
