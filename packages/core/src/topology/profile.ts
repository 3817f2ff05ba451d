import { Keys, keyOf, type PodAffinityTerm, type PodSet, type Workload } from '@sluice/api';
import { POD_DETAILS, readPodDetails, type PodDetails } from './pod-details.ts';
import { antiAffinityOf, hostPortsOf, type Labels, type Traits } from './traits.ts';

/** What the Pods of one pod set ask of their surroundings. It is no part of a shape, since few Workloads share it. */
export interface PodProfile {
  readonly traits: Traits;
  /** The PersistentVolumeClaims that each of its Pods mounts. */
  readonly sharedClaims: readonly string[];
  /** Those that each has to itself. */
  readonly ownClaims: PodDetails['claims'];
}

/** The profiles of a Workload's pod sets. They are worked out on demand, so only on a topology. */
export class Profile {
  /** Set once another Pod's anti-affinity has been seen to select its Pods. */
  isRepelled = false;
  #workload: Workload;
  #podSets: ReadonlyMap<string, PodProfile> | undefined;

  constructor(workload: Workload) {
    this.#workload = workload;
  }

  get podSets(): ReadonlyMap<string, PodProfile> {
    if (this.#podSets) return this.#podSets;
    const workload = this.#workload;
    const details = readPodDetails(workload);
    const entries = workload.spec.podSets.map(
      (set) => [set.name, profileOf(set, workload, details.get(set.name))] as const,
    );
    return (this.#podSets = new Map(entries));
  }

  /** Takes a later version of the Workload, unless its Pods may differ. */
  follow(workload: Workload): boolean {
    const { spec, metadata } = this.#workload;
    const isAlike =
      spec.podSets === workload.spec.podSets &&
      metadata.annotations?.[POD_DETAILS] === workload.metadata.annotations?.[POD_DETAILS];
    if (isAlike) this.#workload = workload;
    return isAlike;
  }
}

function profileOf({ name, template }: PodSet, workload: Workload, details: PodDetails = {}): PodProfile {
  const { metadata, spec = {} } = template;
  const stated = antiAffinityOf(spec);
  const labels = { ...addedLabels(stated, workload), ...details.labels, ...metadata?.labels, [Keys.podSet]: name };
  const terms = stated.length > 0 ? stated.map((term) => withLabelKeysMerged(term, labels)) : stated;
  // A claim template takes the place of the volume of its name.
  const volumes = spec.volumes?.filter((volume) => !details.claims?.templates.includes(volume.name ?? '')) ?? [];
  return {
    traits: { namespace: workload.metadata.namespace ?? '', labels, ports: hostPortsOf(spec), terms },
    sharedClaims: volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []),
    ownClaims: details.claims,
  };
}

/**
 * Controllers add labels that no template shows. A term gives them away where it compares a label with the Pod's own,
 * or where it looks for the job's name in one such as `job-name`.
 */
function addedLabels(terms: readonly PodAffinityTerm[], workload: Workload): Labels {
  const job = workload.metadata.ownerReferences?.[0]?.name;
  const added = new Map<string, string>();
  for (const { labelSelector: { matchLabels = {}, matchExpressions = [] } = {}, ...term } of terms) {
    for (const key of [...(term.matchLabelKeys ?? []), ...(term.mismatchLabelKeys ?? [])])
      if (!added.has(key)) added.set(key, keyOf(workload));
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
