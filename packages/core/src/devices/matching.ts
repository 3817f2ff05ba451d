export interface DeviceDemand<Device> {
  readonly count: number;
  readonly candidates: readonly Device[];
}

/** The most that Kubernetes allocates to one claim. A larger one is judged without swaps, which bounds the work. */
const LARGEST_CLAIM = 32;

/** The index of the first want that cannot have its devices, when no device serves two; or -1. */
export function firstUnmet<Device>(demands: readonly DeviceDemand<Device>[]): number {
  if (demands.length === 1) return demands[0]!.candidates.length < demands[0]!.count ? 0 : -1;
  const takenBy = new Map<Device, number>();
  const untried = demands.map(({ candidates }) => candidates.values());
  const maySwap = demands.reduce((total, { count }) => total + count, 0) <= LARGEST_CLAIM;

  /** Takes a free device, or one whose holder can take another instead. */
  function takeOne(index: number, asked: Set<number>): boolean {
    asked.add(index);
    const canSpare = (device: Device): boolean =>
      !asked.has(takenBy.get(device)!) && takeOne(takenBy.get(device)!, asked);
    const device =
      untried[index]!.find((candidate) => !takenBy.has(candidate)) ??
      (maySwap ? demands[index]!.candidates.find(canSpare) : undefined);
    if (device !== undefined) takenBy.set(device, index);
    return device !== undefined;
  }

  return demands.findIndex(({ count }, index) => {
    for (let taken = 0; taken < count; taken++) if (!takeOne(index, new Set())) return true;
    return false;
  });
}
