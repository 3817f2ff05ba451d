// Another manager, or another version of an adapter, may have described a job differently. That is no reason to stop it.
import { findCondition, keyOf, type Workload } from '@sluice/api';
import { warning, type KubeEvent } from '../../base/effects.ts';
import type { PodContext } from '../../base/pods/lookup.ts';
import type { Unit } from '../../sdk/contract.ts';
import { hasOtherRanks } from './matching.ts';

export interface TakeoverContext extends PodContext {
  /** Whether the job is unchanged since this manager started, and nobody edited it between `time` and that start. */
  isUneditedSince?(time: number): boolean;
}

export const ADOPTED = 'AdoptedWithMismatch';

/** The Warning for a job that keeps running under a Workload that does not match it. Undefined if it must stop. */
export function mismatchWarning(unit: Unit, workload: Workload, context: TakeoverContext): KubeEvent | undefined {
  const admitted = findCondition(workload, 'Admitted');
  if (unit.held || admitted?.status !== 'True' || hasOtherRanks(unit, workload)) return undefined;
  if (!context.isUneditedSince?.(Date.parse(admitted.lastTransitionTime))) return undefined;
  const message =
    `It does not match Workload ${keyOf(workload)} as this manager reads it, but nobody has edited it. ` +
    'It keeps running on the quota that it was given.';
  return warning(unit.job, ADOPTED, message);
}
