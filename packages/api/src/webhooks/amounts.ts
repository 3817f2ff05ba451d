import type { FieldErrors } from '../input/checks.ts';
import { parseQuantity, type Quantity } from '../values/quantity.ts';

/** Refuses a negative amount, and a spelling that the CRDs let through but Kubernetes' own clients cannot read. */
export function* checkAmount(quantity: Quantity | undefined, path: string): FieldErrors {
  if (quantity === undefined) return;
  if (/[eE][+-]?\d*\./.test(String(quantity))) yield { path, message: 'must have a whole number as its exponent' };
  else if (parseQuantity(quantity) < 0n) yield { path, message: 'must not be negative' };
}
