import { checkLabelKey, checkLabels, checkLabelValue, type FieldErrors, repeats } from '../input/checks.ts';
import type { Toleration } from '../kubernetes/taints.ts';
import type { ResourceFlavorSpec } from '../kueue/resource-flavor.ts';

export function* checkResourceFlavor({ nodeLabels, nodeTaints = [], tolerations }: ResourceFlavorSpec): FieldErrors {
  yield* checkLabels(nodeLabels, 'spec.nodeLabels');
  for (const [index, { key, value = '' }] of nodeTaints.entries()) {
    yield* checkLabelKey(key, `spec.nodeTaints[${index}].key`);
    yield* checkLabelValue(value, `spec.nodeTaints[${index}].value`);
  }
  yield* repeats(nodeTaints.map(({ key, effect }, index) => [`spec.nodeTaints[${index}]`, `${key}:${effect}`]));
  yield* checkTolerations(tolerations, 'spec.tolerations');
}

export function* checkTolerations(tolerations: readonly Toleration[] | undefined, path: string): FieldErrors {
  for (const [index, { key }] of (tolerations ?? []).entries()) {
    if (key) yield* checkLabelKey(key, `${path}[${index}].key`);
  }
}
