export interface Want<Device> {
  readonly count: number;
  readonly candidates: readonly Device[];
}

/** The most that Kubernetes allocates to one claim. A larger one is judged without swaps, which bounds the work. */
const LARGEST_CLAIM = 32;

/** The index of the first want that cannot have its devices, when no device serves two; or -1. */
export function firstUnmet<Device>(wants: readonly Want<Device>[]): number {
  if (wants.length === 1) return wants[0]!.candidates.length < wants[0]!.count ? 0 : -1;
  const holders = new Map<Device, number>();
  const untried = wants.map(({ candidates }) => candidates.values());
  const maySwap = wants.reduce((total, { count }) => total + count, 0) <= LARGEST_CLAIM;

  /** Takes a free device, or one whose holder can take another instead. */
  function takeOne(index: number, asked: Set<number>): boolean {
    asked.add(index);
    const canSpare = (device: Device): boolean =>
      !asked.has(holders.get(device)!) && takeOne(holders.get(device)!, asked);
    const device =
      untried[index]!.find((candidate) => !holders.has(candidate)) ??
      (maySwap ? wants[index]!.candidates.find(canSpare) : undefined);
    if (device !== undefined) holders.set(device, index);
    return device !== undefined;
  }

  return wants.findIndex(({ count }, index) => {
    for (let taken = 0; taken < count; taken++) if (!takeOne(index, new Set())) return true;
    return false;
  });
}
