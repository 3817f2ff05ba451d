// What an explanation says of the limits for each user.
import { formatAmount, keyOf, userOf, type Workload } from '@sluice/api';
import type { Inquiry } from '@sluice/core/internal';
import type { Model } from '../model/model.ts';
import type { PendingWorkload } from './candidates.ts';
import type { Change } from './explanation.ts';

/** The Workloads of its user that count against the limit which it has reached, if any, and how much they hold of that. */
export function heldByUser(
  workload: Workload,
  { alone, occupants }: Inquiry,
  { scheduler }: Model,
): { keys: string[]; total: bigint } {
  const held = { keys: [] as string[], total: 0n };
  if (alone?.kind !== 'userLimitReached') return held;
  for (const { key, user, clusterQueue, amounts } of occupants) {
    if (user !== userOf(workload) || key === keyOf(workload)) continue;
    const amount = alone.resource ? amounts.get(alone.resource) : 1n;
    if (!amount || !scheduler.policiesOver(clusterQueue).some(({ metadata }) => metadata.name === alone.policy))
      continue;
    held.keys.push(key);
    held.total += amount;
  }
  return held;
}

/** The lowest limit that the Workload is within. */
export function userLimits({ workload, inquiry, model }: PendingWorkload): Change[] {
  const { alone } = inquiry;
  if (alone?.kind !== 'userLimitReached') return [];
  const { policy, resource } = alone;
  const least = heldByUser(workload, inquiry, model).total + alone.adds;
  return [{ kind: 'userLimit', policy, resource, limit: resource ? formatAmount(resource, least) : String(least) }];
}

export function userNotes({ workload, inquiry, model, names }: PendingWorkload): string[] {
  const { keys, total } = heldByUser(workload, inquiry, model);
  const resource = inquiry.alone?.kind === 'userLimitReached' ? inquiry.alone.resource : undefined;
  const what = resource ? `holds ${formatAmount(resource, total)} ${resource}` : `runs ${total}`;
  return keys.length > 0 ? [`Its user ${userOf(workload)} ${what} already: ${names.list(keys.sort())}`] : [];
}
