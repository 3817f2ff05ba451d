// Checks that the Configuration and the admission rules share. Each yields the errors that it finds.
import type { LabelSelector } from '../kubernetes/selector.ts';
import { EXPECTED, isLabelKey, isLabelValue } from '../values/names.ts';
import { parseQuantity, type Quantity } from '../values/quantity.ts';
import { entryPath, type FieldError } from './field-error.ts';

export type FieldErrors = Iterable<FieldError>;

const MAX_ANNOTATION_BYTES = 256 * 1024;

/** Refuses each value that an earlier entry already has. */
export function* repeats(entries: Iterable<readonly [path: string, value: string]>): FieldErrors {
  const firstPaths = new Map<string, string>();
  for (const [path, value] of entries) {
    const first = firstPaths.get(value);
    if (first === undefined) firstPaths.set(value, path);
    else yield { path, message: `${JSON.stringify(value)} is already listed at ${first}` };
  }
}

export function* checkLabelKey(key: string, path: string): FieldErrors {
  if (!isLabelKey(key)) yield { path, message: EXPECTED.labelKey };
}

export function* checkLabelValue(value: string, path: string): FieldErrors {
  if (!isLabelValue(value)) yield { path, message: EXPECTED.labelValue };
}

export function* checkLabels(labels: Record<string, string> | undefined, path: string): FieldErrors {
  for (const [key, value] of Object.entries(labels ?? {})) {
    if (!isLabelKey(key)) yield { path: entryPath(path, key), message: `the key ${EXPECTED.labelKey}` };
    if (!isLabelValue(value)) yield { path: entryPath(path, key), message: `the value ${EXPECTED.labelValue}` };
  }
}

export function* checkAnnotations(annotations: Record<string, string> | undefined, path: string): FieldErrors {
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations ?? {})) {
    if (!isLabelKey(key.toLowerCase())) yield { path: entryPath(path, key), message: `the key ${EXPECTED.labelKey}` };
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  }
  if (bytes > MAX_ANNOTATION_BYTES) yield { path, message: `must not exceed ${MAX_ANNOTATION_BYTES} bytes in all` };
}

export function* checkSelector(selector: LabelSelector | undefined, path: string): FieldErrors {
  yield* checkLabels(selector?.matchLabels, `${path}.matchLabels`);
  for (const [index, { key, operator, values = [] }] of (selector?.matchExpressions ?? []).entries()) {
    const at = `${path}.matchExpressions[${index}]`;
    yield* checkLabelKey(key, `${at}.key`);
    for (const [position, value] of values.entries()) yield* checkLabelValue(value, `${at}.values[${position}]`);

    if (operator === 'In' || operator === 'NotIn') {
      if (values.length === 0) yield { path: `${at}.values`, message: `must not be empty with ${operator}` };
    } else if (operator === 'Exists' || operator === 'DoesNotExist') {
      if (values.length > 0) yield { path: `${at}.values`, message: `must be empty with ${operator}` };
    } else {
      yield { path: `${at}.operator`, message: 'must be In, NotIn, Exists or DoesNotExist' };
    }
  }
}

/** Refuses a negative amount, and a spelling that the CRDs let through but Kubernetes' own clients cannot read. */
export function* checkAmount(quantity: Quantity | undefined, path: string): FieldErrors {
  if (quantity === undefined) return;
  if (/[eE][+-]?\d*\./.test(String(quantity))) yield { path, message: 'must have a whole number as its exponent' };
  else if (parseQuantity(quantity) < 0n) yield { path, message: 'must not be negative' };
}
