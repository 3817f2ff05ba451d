import { Keys, defined, type PodAffinityTerm, type PodSet, type PodSpec, type Workload } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { reuseLast } from './collections.ts';
import { antiAffinityOf, hostPortsOf, type ConflictSpec, type Labels } from './conflicts.ts';
import { POD_DETAILS, readPodDetails, type PodDetails } from './pod-details.ts';
import { spreadOf, type Spread } from './spreading.ts';

/** A pod set's ports, anti-affinity, labels and claims. They are kept out of its Shape, as few Workloads share them. */
export interface PodSetConstraints {
  readonly conflictSpec: ConflictSpec;
  /** The PersistentVolumeClaims that all its Pods mount. */
  readonly sharedClaims: readonly string[];
  /** The claim templates of a StatefulSet, which give each Pod claims of its own. */
  readonly ownClaims: PodDetails['claims'];
  /** Set while spreading is on. */
  readonly spread?: Spread;
}

/** The inputs of a pod set's constraints. The spec is left out unless it has ports, anti-affinity or claims. */
interface Source {
  readonly name: string;
  readonly labels: Labels | undefined;
  readonly spec: PodSpec | undefined;
}

/** The constraints of a Workload's pod sets. They are computed on demand, so only where a flavor has a topology. */
export class WorkloadConstraints {
  /** Set once another Pod's anti-affinity has been seen to select the Workload's Pods. */
  isSelectedByAntiAffinity = false;
  readonly #key: string;
  readonly #job: string | undefined;
  readonly #details: string | undefined;
  readonly #sources: readonly Source[];
  readonly #spreads: readonly Spread[] | undefined;
  #podSets: ReadonlyMap<string, PodSetConstraints> | undefined;

  constructor(key: string, workload: Workload, isSpreading = false) {
    const { metadata, spec } = workload;
    this.#key = key;
    this.#spreads = isSpreading ? spreadsOf(key, workload) : undefined;
    this.#job = metadata.ownerReferences?.[0]?.name;
    this.#details = metadata.annotations?.[POD_DETAILS];
    this.#sources = reuseSources(spec.podSets.map(sourceOf));
  }

  /** Whether any pod set has spreading rules. */
  get spreads(): boolean {
    return this.#spreads?.some(({ own }) => own) ?? false;
  }

  /** Whether the Workload has no ports, anti-affinity or claims of its own. */
  get isPlain(): boolean {
    return this.#details === undefined && !this.spreads && this.#sources.every(({ spec }) => !spec);
  }

  get podSets(): ReadonlyMap<string, PodSetConstraints> {
    if (this.#podSets) return this.#podSets;
    const details = readPodDetails(this.#details);
    const entries = this.#sources.map(
      (source, index) =>
        [source.name, { ...this.#compute(source, details.get(source.name)), spread: this.#spreads?.[index] }] as const,
    );
    return (this.#podSets = new Map(entries));
  }

  /** Whether these constraints are still those of a later version of the Workload. */
  describes(workload: Workload): boolean {
    const { metadata, spec } = workload;
    return (
      (!this.#spreads || sameJson(this.#spreads, spreadsOf(this.#key, workload))) &&
      this.#details === metadata.annotations?.[POD_DETAILS] &&
      this.#job === metadata.ownerReferences?.[0]?.name &&
      sameSources(this.#sources, spec.podSets.map(sourceOf))
    );
  }

  #compute(source: Source, details: PodDetails = {}): PodSetConstraints {
    const { name, spec = {} } = source;
    const stated = antiAffinityOf(spec);
    const labels = {
      ...addedLabels(stated, this.#key, this.#job),
      ...details.labels,
      ...source.labels,
      [Keys.podSet]: name,
    };
    const terms = stated.length > 0 ? stated.map((term) => withLabelKeysMerged(term, labels)) : stated;
    // A claim template takes the place of the volume of its name.
    const volumes = spec.volumes?.filter((volume) => !details.claims?.templates.includes(volume.name ?? '')) ?? [];
    return {
      conflictSpec: { namespace: this.#key.slice(0, this.#key.indexOf('/')), labels, ports: hostPortsOf(spec), terms },
      sharedClaims: volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []),
      ownClaims: details.claims,
    };
  }
}

const spreadsOf = (key: string, workload: Workload): Spread[] =>
  workload.spec.podSets.map((podSet) => spreadOf(key, workload, podSet));

const sameSources = (a: readonly Source[], b: readonly Source[]): boolean =>
  a.length === b.length &&
  a.every(({ name, labels, spec }, i) => name === b[i]!.name && labels === b[i]!.labels && spec === b[i]!.spec);

/** Workloads that arrive together tend to be alike. */
const reuseSources = reuseLast(sameSources);

const sourceOf = ({ name, template: { metadata, spec } }: PodSet): Source => ({
  name,
  labels: metadata?.labels,
  spec: spec && hasConstraints(spec) ? spec : undefined,
});

const hasConstraints = (spec: PodSpec): boolean =>
  hostPortsOf(spec).length + antiAffinityOf(spec).length > 0 ||
  Boolean(spec.volumes?.some(({ persistentVolumeClaim }) => persistentVolumeClaim));

/**
 * Infers the labels that a job's controller adds to its Pods, which no template shows: those that a term lists in
 * `matchLabelKeys` or `mismatchLabelKeys`, and those such as `job-name` in which a term looks for the job's name.
 */
function addedLabels(terms: readonly PodAffinityTerm[], workload: string, job: string | undefined): Labels {
  const added = new Map<string, string>();
  for (const { labelSelector: { matchLabels = {}, matchExpressions = [] } = {}, ...term } of terms) {
    for (const key of [...(term.matchLabelKeys ?? []), ...(term.mismatchLabelKeys ?? [])])
      if (!added.has(key)) added.set(key, workload);
    const sought = [
      ...Object.entries(matchLabels).map(([key, value]) => ({ key, values: [value] })),
      ...matchExpressions.filter(({ operator }) => operator === 'In'),
    ];
    for (const { key, values } of sought) if (job && key.endsWith('name') && values?.includes(job)) added.set(key, job);
  }
  return Object.fromEntries(added);
}

/** Merges `matchLabelKeys` and `mismatchLabelKeys` into the selector, as the API server does for a new Pod. */
function withLabelKeysMerged(term: PodAffinityTerm, labels: Labels): PodAffinityTerm {
  const { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  if (!labelSelector) return term;
  const valuesOf = (key: string): string[] => [defined(labels[key], 'A label key of a term was given no value')];
  const matchExpressions = [
    ...(labelSelector.matchExpressions ?? []),
    ...matchLabelKeys.map((key) => ({ key, operator: 'In', values: valuesOf(key) })),
    ...mismatchLabelKeys.map((key) => ({ key, operator: 'NotIn', values: valuesOf(key) })),
  ];
  return { ...term, labelSelector: { ...labelSelector, matchExpressions } };
}
