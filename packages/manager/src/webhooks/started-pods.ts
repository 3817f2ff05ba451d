import { kinds, fieldErrorsOf, type FieldError } from '@sluice/api';
import { validateStartedPod } from '@sluice/core/internal';
import type { AdmissionRequest } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';

/** What is wrong with an update or a resize of a Pod that runs on quota. */
export async function reviewStartedPod(
  { object, oldObject }: AdmissionRequest,
  { apiReader, configuration, clock }: Runtime,
): Promise<FieldError[]> {
  const [pod, old] = [kinds.Pod.schema.safeParse(object), kinds.Pod.schema.safeParse(oldObject)];
  // One that cannot be read must stay open to repair.
  if (old.error) return [];
  if (pod.error) return fieldErrorsOf(pod.error);
  return apiReader.decide((cluster) =>
    validateStartedPod(pod.data, old.data, { cluster, configuration, now: clock.now() }),
  );
}
