// Which nodes can reach a claim's volume, by the rules of kube-scheduler's VolumeBinding and VolumeZone plugins.
import { keyOf, type NodeSelectorTerm, type PersistentVolume, type PersistentVolumeClaim } from '@sluice/api';
import { sameJson } from '../../../base/json.ts';
import { setOrDelete } from '../../../base/maps.ts';
import type { PodSetConstraints } from '../constraints.ts';

/** A node must match one term of each list. */
export type VolumeAffinity = readonly (readonly NodeSelectorTerm[])[];

/** The nodes that the volumes of a pod set allow. */
export interface PodSetVolumes {
  readonly shared: VolumeAffinity;
  /** Only the ranks whose own volumes rule out any node. */
  readonly byRank: ReadonlyMap<number, VolumeAffinity>;
}

/** On a claim whose volume is being provisioned for one node. */
export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

/** The labels that tie a volume to zones or regions, each with the one that has replaced it. */
export const ZONE_LABELS: ReadonlyMap<string, string> = new Map([
  ['topology.kubernetes.io/zone', 'topology.kubernetes.io/zone'],
  ['topology.kubernetes.io/region', 'topology.kubernetes.io/region'],
  ['failure-domain.beta.kubernetes.io/zone', 'topology.kubernetes.io/zone'],
  ['failure-domain.beta.kubernetes.io/region', 'topology.kubernetes.io/region'],
]);

/** Later ranks count as having no volume, so that a replica count alone cannot stall the scheduler. */
const MAX_RANKS = 20_000;
const NO_AFFINITY: PodSetVolumes = { shared: [], byRank: new Map() };

export class Volumes {
  /** The name of each claim's volume or, while the volume is being provisioned, the node selected for it. */
  readonly #claims = new Map<string, string | VolumeAffinity>();
  /** Only the volumes that some node cannot reach. */
  readonly #volumes = new Map<string, VolumeAffinity>();
  readonly #onChange: () => void;
  #byPodSet = new WeakMap<PodSetConstraints, PodSetVolumes>();

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  setClaim(claim: PersistentVolumeClaim, exists: boolean): void {
    const key = keyOf(claim);
    const node = claim.metadata.annotations?.[SELECTED_NODE];
    const target = claim.spec.volumeName || (node && [[{ matchFields: [isIn('metadata.name', [node])] }]]);
    const before = this.#affinityOf(key);
    setOrDelete(this.#claims, key, exists && target ? target : undefined);
    if (!sameJson(before, this.#affinityOf(key))) this.#noteChange();
  }

  setVolume(volume: PersistentVolume, exists: boolean): void {
    const { name } = volume.metadata;
    const affinity = exists ? affinityOf(volume) : [];
    if (sameJson(affinity, this.#volumes.get(name) ?? [])) return;
    setOrDelete(this.#volumes, name, affinity.length > 0 ? affinity : undefined);
    this.#noteChange();
  }

  affinityFor(constraints: PodSetConstraints | undefined): PodSetVolumes {
    if (!constraints || (constraints.sharedClaims.length === 0 && !constraints.ownClaims)) return NO_AFFINITY;
    let volumes = this.#byPodSet.get(constraints);
    if (!volumes) this.#byPodSet.set(constraints, (volumes = this.#lookUp(constraints)));
    return volumes;
  }

  #lookUp({ conflictSpec, sharedClaims, ownClaims }: PodSetConstraints): PodSetVolumes {
    const affinityOfAll = (claims: readonly string[]): VolumeAffinity =>
      claims.flatMap((claim) => this.#affinityOf(`${conflictSpec.namespace}/${claim}`));
    const { templates = [], ordinals = [] } = ownClaims ?? {};
    const byRank = new Map<number, VolumeAffinity>();
    let rank = 0;
    for (const { statefulSet, start, count } of ordinals) {
      for (let i = 0; i < count && rank < MAX_RANKS; i++, rank++) {
        const affinity = affinityOfAll(templates.map((template) => `${template}-${statefulSet}-${start + i}`));
        if (affinity.length > 0) byRank.set(rank, affinity);
      }
    }
    return { shared: affinityOfAll(sharedClaims), byRank };
  }

  #affinityOf(claim: string): VolumeAffinity {
    const target = this.#claims.get(claim);
    return (typeof target === 'string' ? this.#volumes.get(target) : target) ?? [];
  }

  #noteChange(): void {
    this.#byPodSet = new WeakMap();
    this.#onChange();
  }
}

type Requirement = NonNullable<NodeSelectorTerm['matchExpressions']>[number];

const isIn = (key: string, values: string[]): Requirement => ({ key, operator: 'In', values });
const lacks = (key: string): Requirement => ({ key, operator: 'DoesNotExist' });

function affinityOf({ metadata: { labels = {} }, spec }: PersistentVolume): VolumeAffinity {
  const zones = [...ZONE_LABELS].flatMap(([key, successor]) => {
    const values = labels[key]?.split('__');
    // A node that is in no zone at all can reach any.
    const alternatives = values && [
      [isIn(key, values)],
      [lacks(key), isIn(successor, values)],
      [...ZONE_LABELS.keys()].map(lacks),
    ];
    return alternatives ? [alternatives.map((matchExpressions) => ({ matchExpressions }))] : [];
  });
  // A volume's terms are matched against the node's labels alone, so one that tests only fields matches every node.
  const terms = spec.nodeAffinity?.required?.nodeSelectorTerms;
  if (!terms || terms.some((term) => term.matchFields?.length && !term.matchExpressions?.length)) return zones;
  return [terms.map(({ matchExpressions }) => ({ matchExpressions })), ...zones];
}
