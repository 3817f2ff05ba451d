import { InputError } from '@sluice/api';
import { sleep } from '@sluice/kube';
import type { Runtime } from './runtime.ts';

const LONGEST_STALL_MS = 60_000;
const CHECK_MS = 5000;

/** Whether the scheduler is making progress, or has no need to. */
export const isLive = ({ scheduling }: Runtime): boolean => scheduling.stalledMs < LONGEST_STALL_MS;

/** Rejects once the scheduler has stalled, so that another replica takes over. */
export async function whileLive(runtime: Runtime): Promise<never> {
  const { clock, signal } = runtime;
  while (isLive(runtime)) {
    await sleep(clock, CHECK_MS, signal);
    signal.throwIfAborted();
  }
  throw new InputError(`Giving up the Lease, as the scheduler has made no progress for ${LONGEST_STALL_MS / 1000}s.`);
}
