import { Keys, type PodTemplate, type Toleration } from '@sluice/api';
import { getIn, sameJson, setIn, unlessEmpty, type Path } from '../base/json.ts';
import type { JobPodSet, Placement } from './contract.ts';

type Entries = Readonly<Record<string, string>>;

/** A start would overwrite a value, or exceed a size limit. The life cycle reports this as `FailedToStart`. */
export class StartConflict extends Error {}

export function mergeEntries(what: string, own: Entries | null | undefined, added: Entries | undefined): Entries {
  for (const [key, value] of Object.entries(added ?? {})) {
    const present = own && Object.hasOwn(own, key) ? own[key] : value;
    if (present !== value) throw new StartConflict(`the ${what} ${key} is "${present}", and cannot become "${value}"`);
  }
  return { ...own, ...added };
}

const identityOf = ({ key, operator, value, effect, tolerationSeconds }: Toleration): unknown[] => [
  key || '',
  operator || 'Equal',
  value || '',
  effect || '',
  tolerationSeconds,
];

export function mergeTolerations(own: readonly Toleration[], added: readonly Toleration[]): Toleration[] {
  const all = [...own];
  for (const next of added) if (!all.some((other) => sameJson(identityOf(other), identityOf(next)))) all.push(next);
  return all;
}

const PLACED = {
  labels: ['metadata', 'labels'],
  annotations: ['metadata', 'annotations'],
  nodeSelector: ['spec', 'nodeSelector'],
  tolerations: ['spec', 'tolerations'],
  schedulingGates: ['spec', 'schedulingGates'],
} as const satisfies Record<string, Path>;

function withPlaced<T extends PodTemplate>(template: T, valueOf: (field: keyof typeof PLACED) => unknown): T {
  let result = template;
  for (const field of Object.keys(PLACED) as (keyof typeof PLACED)[]) {
    const value = unlessEmpty(valueOf(field) as object | undefined);
    const present = unlessEmpty(getIn(template, PLACED[field]) as object | undefined);
    if (!sameJson(value, present)) result = setIn(result, PLACED[field], value);
  }
  return result;
}

export const hasGate = ({ spec }: PodTemplate, gate: string): boolean =>
  spec?.schedulingGates?.some(({ name }) => name === gate) ?? false;

/** Whether a start has been written into any of the templates. */
export const isAnyPlaced = (podSets: readonly JobPodSet[]): boolean =>
  podSets.some(({ template }) => template.metadata?.annotations?.[Keys.workload] !== undefined);

/** An earlier slice of an elastic job may have left its names on a template. */
function withoutStaleNames(annotations: Entries | undefined, { annotations: added }: Placement): Entries | undefined {
  if (!annotations || !(Keys.workloadSliceName in added)) return annotations;
  const { [Keys.workload]: _workload, [Keys.workloadSliceName]: _chain, ...others } = annotations;
  return others;
}

const MAX_ANNOTATION_BYTES = 256 * 1024;

const sizeOf = (entries: Entries): number =>
  Object.entries(entries).reduce((sum, [key, value]) => sum + Buffer.byteLength(key) + Buffer.byteLength(value), 0);

/** A template, or a Pod, with a placement added to it. Idempotent. Throws `StartConflict`. */
export function placeTemplate<T extends PodTemplate>(template: T, placement: Placement): T {
  const { metadata, spec } = template;
  const gates = spec?.schedulingGates ?? [];
  const newGates = placement.schedulingGates.filter((name) => !hasGate(template, name));
  const placed = {
    labels: mergeEntries('label', metadata?.labels, placement.labels),
    annotations: mergeEntries('annotation', withoutStaleNames(metadata?.annotations, placement), placement.annotations),
    nodeSelector: mergeEntries('node selector', spec?.nodeSelector, placement.nodeSelector),
    tolerations: mergeTolerations(spec?.tolerations ?? [], placement.tolerations),
    schedulingGates: [...gates, ...newGates.map((name) => ({ name }))],
  };
  if (sizeOf(placed.annotations) > MAX_ANNOTATION_BYTES) {
    const limit = `the ${MAX_ANNOTATION_BYTES} bytes that Kubernetes allows`;
    throw new StartConflict(`its Pods' annotations would be larger than ${limit}`);
  }
  return withPlaced(template, (field) => placed[field]);
}

/** A template with every field that a start can touch set back to what it is in `original`. */
export function restoreTemplate<T extends PodTemplate>(template: T, original: PodTemplate): T {
  const restored = withPlaced(template, (field) => getIn(original, PLACED[field]));
  return original.metadata || unlessEmpty(restored.metadata) ? restored : setIn(restored, ['metadata'], undefined);
}
