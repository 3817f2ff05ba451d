import type { FieldError } from '../input/field-error.ts';

/** Why a webhook refuses a write. */
export interface Refusal extends FieldError {
  /** Set where Kueue has the rule in its CRD, so that clients expect 422 Invalid and not a webhook's 403 Forbidden. */
  isInvalid?: true;
}

export function* asInvalid(errors: Iterable<FieldError>): Generator<Refusal, void> {
  for (const error of errors) yield { ...error, isInvalid: true };
}
