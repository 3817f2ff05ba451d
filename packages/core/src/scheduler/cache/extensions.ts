// Answers the requests for more time. What is granted counts at once, so two cannot both get the rest of a budget.
import type { Extension } from '@sluice/api';
import type { Policies } from '../model/policies.ts';
import { timeLimitOf } from '../model/time-limit.ts';
import { isReserved, type ReservedWorkload } from '../model/workload-info.ts';
import type { WorkloadIndex } from './workload-index.ts';

const NO_LIMIT = { reason: 'NoTimeLimit', message: 'it has no time limit' };

export function decideExtensions(index: WorkloadIndex, policies: Policies, now: number): void {
  for (const workload of index.extending) {
    const asked = workload.facts.askedExtension;
    if (!isReserved(workload) || asked === undefined) continue;
    const extension = answer(workload, asked / 1000, policies, now);
    index.reindex([workload], () => (workload.unstoredExtension = extension));
  }
}

/** A run keeps what it was granted, whatever has become of the policies, unless less is asked for. */
function answer(workload: ReservedWorkload, asked: number, policies: Policies, now: number): Extension {
  if (timeLimitOf(workload) === undefined) return { asked, granted: 0, obstacle: asked > 0 ? NO_LIMIT : undefined };
  let extension: Extension = { asked, granted: asked };
  const limits = policies.limitsOfExtension.flatMap((policy) => policy.limitsOfExtension(workload, now));
  for (const { most, ...obstacle } of limits) {
    const granted = Math.floor(Math.max(most, workload.facts.extension) / 1000);
    if (granted < extension.granted) extension = { asked, granted, obstacle };
  }
  return extension;
}
