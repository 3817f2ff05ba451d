import type { AdmissionAttempt } from '../model/attempt.ts';
import { ALWAYS, type RetryCondition } from '../model/retry-condition.ts';
import { flavorOptionsOf, type FlavorOption } from './flavors/combinations.ts';
import { couldGet } from './preemption/bounds.ts';

/**
 * What must be free or preemptible before the Workload can fit: for one of its flavor scans, the charges in each flavor that
 * it could use. That is the first scan which cannot succeed now, if there is one. With no charges, only an edit can help.
 */
export function retryChargesOf(attempt: AdmissionAttempt): readonly Pick<RetryCondition, 'flavor' | 'charges'>[] {
  const { workload, queue, options } = attempt;
  if (workload.shape.errors.length > 0) return [];
  // A slice needs only what its predecessor does not hold.
  const scans = workload.facts.replaces ? [] : flavorOptionsOf(attempt);
  const isPossible = ({ charges }: FlavorOption): boolean =>
    charges.every((charge) => couldGet(queue, options, workload.facts.priority, charge));
  return (scans.length > 1 ? scans.find((scan) => !scan.some(isPossible)) : undefined) ?? scans[0] ?? ALWAYS;
}
