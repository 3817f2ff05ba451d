import { keyOf, kinds, type QueuePolicy, type Workload } from '@sluice/api';
import { erasesRun, releasedAt, wholeSecond, type Effect } from '@sluice/core/internal';
import type { Runtime } from '../runtime.ts';

/** A status that cannot be stored must not keep quota from being freed. What it lacks stays in memory until it can. */
const LONGEST_WAIT_MS = 5000;

const countedUntil = (policy: QueuePolicy | undefined): number =>
  Date.parse(policy?.status?.budget?.countedUntil ?? '') || 0;

/**
 * Holds back each write that would erase the record of a run until the budgets above it have stored that run's spending.
 * It calls `requestStatus` for a policy whose status is needed, and returns the test of whether one still is.
 */
export function storeSpendingFirst(
  { cache, reconcilers, supervisor, clock }: Runtime,
  requestStatus: (policy: string) => void,
): (policy: string) => boolean {
  const policies = cache.watch(kinds.QueuePolicy);
  /** The policies whose status is waited for, and since when. */
  const wanted = new Map<string, number>();
  /** When each version of a Workload was first held back. Going by the present would wait for ever on a slow server. */
  const heldAt = new WeakMap<Workload, number>();

  function endOfRun(workload: Workload, now: number): number {
    const before = heldAt.get(workload) ?? -Infinity;
    const since = now - before > LONGEST_WAIT_MS ? now : before;
    heldAt.set(workload, since);
    return wholeSecond(Math.min(releasedAt(workload) ?? now, since));
  }

  /** Asks for the policy's status, and returns whether that is still worth waiting for. */
  function awaitStatus(name: string, now: number): boolean {
    const since = wanted.get(name) ?? now;
    if (!wanted.has(name)) {
      wanted.set(name, since);
      requestStatus(name);
      clock.after(LONGEST_WAIT_MS, () => wanted.get(name) === since && resume());
    }
    return now - since < LONGEST_WAIT_MS;
  }

  const resume: () => void = reconcilers.holdBack((effect: Effect) => {
    if (effect.object.kind !== 'Workload') return false;
    const workload = cache.watch(kinds.Workload).get(keyOf(effect.object));
    const budgets = supervisor.read((scheduler) =>
      scheduler.budgetsOver(workload?.status?.admission?.clusterQueue ?? ''),
    );
    // A Workload on a MultiKueue worker has the name of its original.
    if (budgets.length === 0 || !workload || workload.metadata.uid !== effect.object.metadata.uid) return false;
    if (!erasesRun(effect, workload)) return false;
    const now = clock.now();
    const until = endOfRun(workload, now);
    const behind = budgets.filter((name) => countedUntil(policies.get(name)) < until);
    return behind.filter((name) => awaitStatus(name, now)).length > 0;
  });

  policies.listen((policy, old, name) => {
    const hasMoved = !policy?.spec.budget || countedUntil(policy) !== countedUntil(old);
    // Those that still have to wait ask again.
    if (hasMoved && wanted.delete(name)) resume();
  });
  return (name) => wanted.has(name);
}
