import { Keys, type PodAffinityTerm, type PodSet, type PodSpec, type Workload } from '@sluice/api';
import { antiAffinityOf, hostPortsOf, type ConflictSpec, type Labels } from './conflicts.ts';
import { POD_DETAILS, readPodDetails, type PodDetails } from './pod-details.ts';

/** What the Pods of one pod set ask of their surroundings. It is no part of a shape, since few Workloads share it. */
export interface PodSetConstraints {
  readonly conflictSpec: ConflictSpec;
  /** The PersistentVolumeClaims that each of its Pods mounts. */
  readonly sharedClaims: readonly string[];
  /** Those that each has to itself. */
  readonly ownClaims: PodDetails['claims'];
}

/** What a profile reads of a pod set. The spec is left out unless it has ports, anti-affinity or claims. */
interface Source {
  readonly name: string;
  readonly labels: Labels | undefined;
  readonly spec: PodSpec | undefined;
}

/** The profiles of a Workload's pod sets. They are worked out on demand, so only on a topology. */
export class WorkloadConstraints {
  /** Set once another Pod's anti-affinity has been seen to select its Pods. */
  isSelectedByAntiAffinity = false;
  readonly #key: string;
  readonly #job: string | undefined;
  readonly #details: string | undefined;
  readonly #sources: readonly Source[];
  #podSets: ReadonlyMap<string, PodSetConstraints> | undefined;

  constructor(key: string, { metadata, spec }: Workload) {
    this.#key = key;
    this.#job = metadata.ownerReferences?.[0]?.name;
    this.#details = metadata.annotations?.[POD_DETAILS];
    this.#sources = sourcesOf(spec.podSets);
  }

  /** Whether only the anti-affinity of others could bear on it. */
  get isPlain(): boolean {
    return this.#details === undefined && this.#sources.every(({ spec }) => !spec);
  }

  get podSets(): ReadonlyMap<string, PodSetConstraints> {
    if (this.#podSets) return this.#podSets;
    const details = readPodDetails(this.#details);
    const entries = this.#sources.map(
      (source) => [source.name, constraintsOf(source, this.#key, this.#job, details.get(source.name))] as const,
    );
    return (this.#podSets = new Map(entries));
  }

  /** Whether it also holds for a later version of the Workload. */
  describes({ metadata, spec }: Workload): boolean {
    return (
      this.#details === metadata.annotations?.[POD_DETAILS] &&
      this.#job === metadata.ownerReferences?.[0]?.name &&
      sameSources(this.#sources, sourcesOf(spec.podSets))
    );
  }
}

/** Workloads that come together tend to be alike. */
let lastSources: readonly Source[] = [];

function sourcesOf(podSets: readonly PodSet[]): readonly Source[] {
  const sources = podSets.map(({ name, template: { metadata, spec } }) => ({
    name,
    labels: metadata?.labels,
    spec: spec && hasConstraints(spec) ? spec : undefined,
  }));
  if (!sameSources(sources, lastSources)) lastSources = sources;
  return lastSources;
}

const sameSources = (a: readonly Source[], b: readonly Source[]): boolean =>
  a.length === b.length &&
  a.every(({ name, labels, spec }, i) => name === b[i]!.name && labels === b[i]!.labels && spec === b[i]!.spec);

const hasConstraints = (spec: PodSpec): boolean =>
  hostPortsOf(spec).length + antiAffinityOf(spec).length > 0 ||
  Boolean(spec.volumes?.some(({ persistentVolumeClaim }) => persistentVolumeClaim));

function constraintsOf(
  source: Source,
  key: string,
  job: string | undefined,
  details: PodDetails = {},
): PodSetConstraints {
  const { name, spec = {} } = source;
  const stated = antiAffinityOf(spec);
  const labels = { ...addedLabels(stated, key, job), ...details.labels, ...source.labels, [Keys.podSet]: name };
  const terms = stated.length > 0 ? stated.map((term) => withLabelKeysMerged(term, labels)) : stated;
  // A claim template takes the place of the volume of its name.
  const volumes = spec.volumes?.filter((volume) => !details.claims?.templates.includes(volume.name ?? '')) ?? [];
  return {
    conflictSpec: { namespace: key.slice(0, key.indexOf('/')), labels, ports: hostPortsOf(spec), terms },
    sharedClaims: volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []),
    ownClaims: details.claims,
  };
}

/**
 * Controllers add labels that no template shows. A term gives them away where it compares a label with the Pod's own,
 * or where it looks for the job's name in one such as `job-name`.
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

/** As the API server does when it creates the Pod. */
function withLabelKeysMerged(term: PodAffinityTerm, labels: Labels): PodAffinityTerm {
  const { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  if (!labelSelector) return term;
  const matchExpressions = [
    ...(labelSelector.matchExpressions ?? []),
    ...matchLabelKeys.map((key) => ({ key, operator: 'In', values: [labels[key]!] })),
    ...mismatchLabelKeys.map((key) => ({ key, operator: 'NotIn', values: [labels[key]!] })),
  ];
  return { ...term, labelSelector: { ...labelSelector, matchExpressions } };
}
