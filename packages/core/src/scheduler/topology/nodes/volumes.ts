// Which nodes can reach a claim's volume, by the rules of kube-scheduler's VolumeBinding and VolumeZone plugins.
import { keyOf, type NodeSelectorTerm, type PersistentVolume, type PersistentVolumeClaim } from '@sluice/api';
import { sameJson } from '../../../base/json.ts';
import type { PodProfile } from '../profile.ts';

/** A node must match one term of each list. */
export type Reach = readonly (readonly NodeSelectorTerm[])[];

/** The nodes that the volumes of a pod set allow. */
export interface Mounts {
  readonly shared: Reach;
  /** Only the ranks whose own volumes rule out any node. */
  readonly byRank: ReadonlyMap<number, Reach>;
}

/** On a claim whose volume is being made for one node. */
export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

/** The labels that tie a volume to zones or regions, each with the one that has replaced it. */
export const ZONE_LABELS: ReadonlyMap<string, string> = new Map([
  ['topology.kubernetes.io/zone', 'topology.kubernetes.io/zone'],
  ['topology.kubernetes.io/region', 'topology.kubernetes.io/region'],
  ['failure-domain.beta.kubernetes.io/zone', 'topology.kubernetes.io/zone'],
  ['failure-domain.beta.kubernetes.io/region', 'topology.kubernetes.io/region'],
]);

/** Later ranks count as having no volume, so that a replica count alone cannot stall the scheduler. */
const MOST_RANKS = 20_000;
const NO_MOUNTS: Mounts = { shared: [], byRank: new Map() };

const hasClaims = ({ sharedClaims, ownClaims }: PodProfile): boolean =>
  sharedClaims.length > 0 || ownClaims !== undefined;

export class Volumes {
  /** The name of each claim's volume or, while that is being made, the node that it is for. */
  readonly #claims = new Map<string, string | Reach>();
  /** Only those that some node cannot reach. */
  readonly #volumes = new Map<string, Reach>();
  readonly #onChange: () => void;
  #mounts = new WeakMap<PodProfile, Mounts>();

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  setClaim(claim: PersistentVolumeClaim, exists: boolean): void {
    const key = keyOf(claim);
    const node = claim.metadata.annotations?.[SELECTED_NODE];
    const target = claim.spec.volumeName || (node && [[{ matchFields: [isIn('metadata.name', [node])] }]]);
    const before = this.#reachOf(key);
    if (exists && target) this.#claims.set(key, target);
    else this.#claims.delete(key);
    if (!sameJson(before, this.#reachOf(key))) this.#noteChange();
  }

  setVolume(volume: PersistentVolume, exists: boolean): void {
    const { name } = volume.metadata;
    const reach = exists ? reachOf(volume) : [];
    if (sameJson(reach, this.#volumes.get(name) ?? [])) return;
    if (reach.length > 0) this.#volumes.set(name, reach);
    else this.#volumes.delete(name);
    this.#noteChange();
  }

  mountsOf(profile: PodProfile | undefined): Mounts {
    if (!profile || !hasClaims(profile)) return NO_MOUNTS;
    if (!this.#mounts.has(profile)) this.#mounts.set(profile, this.#lookUp(profile));
    return this.#mounts.get(profile)!;
  }

  #lookUp({ traits, sharedClaims, ownClaims }: PodProfile): Mounts {
    const reachOfAll = (claims: readonly string[]): Reach =>
      claims.flatMap((claim) => this.#reachOf(`${traits.namespace}/${claim}`));
    const { templates = [], ordinals = [] } = ownClaims ?? {};
    const byRank = new Map<number, Reach>();
    let rank = 0;
    for (const { statefulSet, start, count } of ordinals) {
      for (let i = 0; i < count && rank < MOST_RANKS; i++, rank++) {
        const reach = reachOfAll(templates.map((template) => `${template}-${statefulSet}-${start + i}`));
        if (reach.length > 0) byRank.set(rank, reach);
      }
    }
    return { shared: reachOfAll(sharedClaims), byRank };
  }

  #reachOf(claim: string): Reach {
    const target = this.#claims.get(claim);
    return (typeof target === 'string' ? this.#volumes.get(target) : target) ?? [];
  }

  #noteChange(): void {
    this.#mounts = new WeakMap();
    this.#onChange();
  }
}

type Requirement = NonNullable<NodeSelectorTerm['matchExpressions']>[number];

const isIn = (key: string, values: string[]): Requirement => ({ key, operator: 'In', values });
const lacks = (key: string): Requirement => ({ key, operator: 'DoesNotExist' });

function reachOf({ metadata: { labels = {} }, spec }: PersistentVolume): Reach {
  const zones = [...ZONE_LABELS].flatMap(([key, successor]) => {
    const values = labels[key]?.split('__');
    // A node that is in no zone at all can reach any.
    const choices = values && [
      [isIn(key, values)],
      [lacks(key), isIn(successor, values)],
      [...ZONE_LABELS.keys()].map(lacks),
    ];
    return choices ? [choices.map((matchExpressions) => ({ matchExpressions }))] : [];
  });
  // A volume's terms are held against the node's labels alone, so one that tests only fields matches every node.
  const terms = spec.nodeAffinity?.required?.nodeSelectorTerms;
  if (!terms || terms.some((term) => term.matchFields?.length && !term.matchExpressions?.length)) return zones;
  return [terms.map(({ matchExpressions }) => ({ matchExpressions })), ...zones];
}
