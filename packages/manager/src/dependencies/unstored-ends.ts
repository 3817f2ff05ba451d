import { isTrue, jobNamesOf, type Workload } from '@sluice/api';
import { endOfWorkloads } from '@sluice/core/internal';
import type { Runtime } from '../runtime.ts';
import type { Waiters } from './waiters.ts';

const CHECK_MS = 200;
/** A record that cannot be written must not keep a deleted job for ever. */
const LONGEST_STALL_MS = 60_000;

/**
 * Keeps a finished Workload, with its finalizer, until those that wait for its job have stored how that ended. So the end
 * is never lost, even if the job is deleted at once and the manager is killed. The quota is not held up.
 */
export function storeEndsFirst({ reconcilers, clock }: Runtime, waiters: Waiters): void {
  /** By the UID of a Workload that is held back: how many waited at the last check, and since when. */
  let stalls = new Map<string | undefined, { left: number; since: number }>();
  let checked: typeof stalls = new Map();

  const resume: () => void = reconcilers.holdBack(({ verb, object }) => {
    if (waiters.isEmpty || object.kind !== 'Workload' || (verb !== 'update' && verb !== 'delete')) return false;
    const workload = object as Workload;
    const end = isTrue(workload, 'Finished') && endOfWorkloads([workload]);
    if (!end || end === 'Gone') return false;
    const { namespace, uid } = workload.metadata;
    const sizes = jobNamesOf(workload).map(
      (job) => waiters.following(job.uid).size + waiters.expecting(namespace, job.name).size,
    );
    const [left, now] = [sizes.reduce((a, b) => a + b), clock.monotonic()];
    const last = stalls.get(uid) ?? checked.get(uid);
    const since = last?.left === left ? last.since : now;
    if (left === 0 || now - since > LONGEST_STALL_MS) return false;
    if (stalls.size === 0) clock.after(CHECK_MS, checkAgain);
    stalls.set(uid, { left, since });
    return true;
  });

  function checkAgain(): void {
    checked = stalls;
    stalls = new Map();
    resume();
  }
}
