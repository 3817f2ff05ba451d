import { repeats } from '../input/checks.ts';
import { entryPath, type FieldError } from '../input/field-error.ts';
import type { ObjectMeta } from '../kubernetes/metadata.ts';
import { Keys } from '../kueue/keys.ts';
import { isDomainPrefixedPath } from '../values/names.ts';

type Annotated = { metadata: Pick<ObjectMeta, 'annotations'> };

const PATH = entryPath('metadata.annotations', Keys.admissionGatedBy);

/** The controllers that keep a job or Workload out of its queue, from the annotation `admission-gated-by`. */
function admissionGatesOf({ metadata }: Annotated): string[] {
  const list = metadata.annotations?.[Keys.admissionGatedBy] ?? '';
  return list === '' ? [] : list.split(',').map((gate) => gate.trim());
}

/** Validates `admission-gated-by`. The rules are the same for a job and for its Workload. */
export function validateAdmissionGates(object: Annotated, old: Annotated | undefined): FieldError[] {
  const gates = admissionGatesOf(object);
  if (old) {
    const before = admissionGatesOf(old);
    const [kept, known] = [new Set(gates), new Set(before)];
    const onlyRemoves = kept.isSubsetOf(known) && gates.length - kept.size <= before.length - known.size;
    return onlyRemoves ? [] : [{ path: PATH, message: 'after creation, gates can only be removed' }];
  }
  const expected = 'must be a name such as example.com/gate, of at most 63 characters';
  const malformed = gates.filter((gate) => gate.length > 63 || !isDomainPrefixedPath(gate));
  const errors = malformed.map((gate) => ({ path: PATH, message: `${JSON.stringify(gate)} ${expected}` }));
  return [...errors, ...repeats(gates.map((gate) => [PATH, gate]))];
}
