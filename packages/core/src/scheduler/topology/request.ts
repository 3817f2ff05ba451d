import { Keys, isLabelKey, type FieldError, type PodTemplate, type TopologyRequest } from '@sluice/api';
import { z } from 'zod';
import { jsonAnnotation } from './json-annotation.ts';

/** The labels that number a job kind's Pods. */
export interface RankLabels {
  readonly podIndexLabel?: string;
  readonly subGroupIndexLabel?: string;
  readonly subGroupCount?: number;
}

interface LocatedPodSet {
  readonly name: string;
  readonly count: number;
  readonly template: PodTemplate;
  /** Where the template lies in its job, such as `spec.template`. Empty for a plain Pod. */
  readonly path: string;
}

const MAX_INT32 = 2 ** 31 - 1;
const MAX_LAYERS = 3;
const MODES = [Keys.podSetRequiredTopology, Keys.podSetPreferredTopology, Keys.podSetUnconstrainedTopology];
const LEVELS = [Keys.podSetRequiredTopology, Keys.podSetPreferredTopology, Keys.podSetSliceRequiredTopology];
const Layers = z.array(z.object({ topology: z.string().default(''), size: z.int32().default(0) }));

/** Reads a Pod template's topology annotations. A value that cannot be parsed is left out. */
export function topologyRequestOf(template: PodTemplate, ranks: RankLabels = {}): TopologyRequest | undefined {
  const annotations = annotationsOf(template);
  const layers = jsonAnnotation(annotations[Keys.podSetSliceRequiredTopologyConstraints], Layers);
  const request: TopologyRequest = {
    required: annotations[Keys.podSetRequiredTopology],
    preferred: annotations[Keys.podSetPreferredTopology],
    unconstrained: parseBoolean(annotations[Keys.podSetUnconstrainedTopology]),
    podSetSliceRequiredTopology: annotations[Keys.podSetSliceRequiredTopology],
    podSetSliceSize: parseIndex(annotations[Keys.podSetSliceSize]),
    podsetSliceRequiredTopologyConstraints: layers,
    podSetGroupName: annotations[Keys.podSetGroupName],
    podIndexLabel: ranks.podIndexLabel,
    subGroupIndexLabel: ranks.subGroupIndexLabel,
    subGroupCount: ranks.subGroupCount,
  };
  const stated = Object.entries(request).filter(([, value]) => value !== undefined);
  return stated.length > 0 ? Object.fromEntries(stated) : undefined;
}

/** Finds the malformed and contradictory topology annotations among all pod sets of one job. */
export function validateTopologyRequests(podSets: readonly LocatedPodSet[]): FieldError[] {
  const groups = Map.groupBy(podSets, ({ template }) => annotationsOf(template)[Keys.podSetGroupName]);
  return [
    ...podSets.flatMap((podSet) => [...modeErrors(podSet), ...sliceErrors(podSet), ...layerErrors(podSet)]),
    ...[...groups].flatMap(([name, members]) => (name === undefined ? [] : [...groupErrors(name, members)])),
  ];
}

/** The pod sets that say `unconstrained: "false"`, which asks for nothing that a flavor could give. */
export function validateUnconstrained(podSets: readonly LocatedPodSet[]): FieldError[] {
  const key = Keys.podSetUnconstrainedTopology;
  return podSets
    .filter(({ template }) => parseBoolean(annotationsOf(template)[key]) === false)
    .map((podSet) => ({ path: pathOf(podSet, key), message: 'must be "true", or be left out' }));
}

/** Reads a non-negative 32-bit integer, as index labels, offsets and sizes are written. */
export function parseIndex(text: string | undefined): number | undefined {
  return text !== undefined && /^\+?\d+$/.test(text) && Number(text) <= MAX_INT32 ? Number(text) : undefined;
}

function* modeErrors(podSet: LocatedPodSet): Generator<FieldError> {
  const annotations = annotationsOf(podSet.template);
  if (MODES.filter((key) => key in annotations).length > 1) {
    yield { path: pathOf(podSet), message: `may have only one of ${MODES.join(', ')}` };
  }
  for (const key of LEVELS) {
    const level = annotations[key];
    if (level !== undefined && !isLabelKey(level)) yield { path: pathOf(podSet, key), message: notALabel(level) };
  }
  const unconstrained = annotations[Keys.podSetUnconstrainedTopology];
  if (unconstrained !== undefined && parseBoolean(unconstrained) === undefined) {
    yield { path: pathOf(podSet, Keys.podSetUnconstrainedTopology), message: 'must be "true" or "false"' };
  }
  const offset = annotations[Keys.podIndexOffset];
  if (offset !== undefined && parseIndex(offset) === undefined) {
    yield { path: pathOf(podSet, Keys.podIndexOffset), message: `must be an integer from 0 to ${MAX_INT32}` };
  }
}

function* sliceErrors(podSet: LocatedPodSet): Generator<FieldError> {
  const annotations = annotationsOf(podSet.template);
  const path = pathOf(podSet, Keys.podSetSliceSize);
  const hasLevel = Keys.podSetSliceRequiredTopology in annotations;
  if (!(Keys.podSetSliceSize in annotations)) {
    if (hasLevel) yield { path, message: `is required with ${Keys.podSetSliceRequiredTopology}` };
    return;
  }
  if (!hasLevel) yield { path, message: `needs ${Keys.podSetSliceRequiredTopology}` };
  const size = parseIndex(annotations[Keys.podSetSliceSize]) ?? 0;
  if (size < 1 || size > podSet.count) {
    yield { path, message: `must be an integer from 1 to the number of Pods, ${podSet.count}` };
  }
}

function* layerErrors(podSet: LocatedPodSet): Generator<FieldError> {
  const annotations = annotationsOf(podSet.template);
  const text = annotations[Keys.podSetSliceRequiredTopologyConstraints];
  if (text === undefined) return;
  const path = pathOf(podSet, Keys.podSetSliceRequiredTopologyConstraints);
  for (const key of [Keys.podSetSliceRequiredTopology, Keys.podSetSliceSize]) {
    if (key in annotations) yield { path, message: `cannot be combined with ${key}` };
  }
  const layers = jsonAnnotation(text, Layers);
  if (!layers || layers.length < 1 || layers.length > MAX_LAYERS) {
    yield { path, message: `must be a JSON list of 1 to ${MAX_LAYERS} entries like {"topology": "rack", "size": 8}` };
    return;
  }
  for (const [i, { topology, size }] of layers.entries()) {
    if (!isLabelKey(topology)) yield { path: `${path}[${i}].topology`, message: notALabel(topology) };
    else if (layers.findIndex((layer) => layer.topology === topology) < i) {
      yield { path: `${path}[${i}].topology`, message: `repeats the level ${topology}` };
    }
    const outer = layers[i - 1]?.size;
    if (size < 1) yield { path: `${path}[${i}].size`, message: 'must be at least 1' };
    else if (outer !== undefined && outer % size !== 0) {
      yield { path: `${path}[${i}].size`, message: `must divide the size before it, ${outer}` };
    } else if (outer === undefined && size > podSet.count) {
      yield { path: `${path}[${i}].size`, message: `must not exceed the number of Pods, ${podSet.count}` };
    } else if (outer === undefined && layers.length > 1 && podSet.count % size !== 0) {
      yield { path: `${path}[${i}].size`, message: `must divide the number of Pods, ${podSet.count}` };
    }
  }
}

function* groupErrors(name: string, members: readonly LocatedPodSet[]): Generator<FieldError> {
  const levels = members.map(({ template }) => {
    const { required, preferred } = topologyRequestOf(template) ?? {};
    return required ? `required ${required}` : preferred && `preferred ${preferred}`;
  });
  for (const [i, member] of members.entries()) {
    const path = pathOf(member, Keys.podSetGroupName);
    if (/^\d+$/.test(name)) yield { path, message: 'must not be an integer' };
    if (!levels[i]) yield { path, message: `needs ${Keys.podSetRequiredTopology} or ${Keys.podSetPreferredTopology}` };
    if (members.length !== 2) {
      yield { path, message: `must name a group of two pod sets, but this group has ${members.length}` };
      continue;
    }
    if (!members.some(({ count }) => count === 1)) {
      yield { path, message: 'must name a group whose leader is a pod set of one Pod' };
    }
    if (levels[0] !== levels[1]) {
      yield { path: pathOf(member), message: 'must ask for the same topology as the other pod set of its group' };
    }
  }
}

const annotationsOf = ({ metadata }: PodTemplate): Readonly<Record<string, string>> => metadata?.annotations ?? {};

function pathOf({ path }: LocatedPodSet, key?: string): string {
  return `${path && `${path}.`}metadata.annotations${key === undefined ? '' : `[${key}]`}`;
}

function notALabel(level: string): string {
  return `must be the name of a node label, not ${JSON.stringify(level)}`;
}

/** Takes the spellings that Kubernetes' own components take. */
function parseBoolean(text: string | undefined): boolean | undefined {
  if (/^(1|t|T|true|True|TRUE)$/.test(text ?? '')) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(text ?? '') ? false : undefined;
}
