import { Keys, type Workload } from '@sluice/api';
import { endsAtHost } from '../assignment.ts';
import { Profile, type PodProfile } from '../profile.ts';
import { SAME_NODE, type Labels, type Namespaces, type Traits } from '../traits.ts';
import { Eligibility, type NodeFilter, type Scorer } from './eligibility.ts';
import { forEachSite, type Footprint } from './footprint.ts';
import { Ledger, type Account, type CapacityView } from './ledger.ts';
import { Neighbors, type Rival } from './neighbors.ts';
import { sameNode, type NodeFacts } from './nodes.ts';
import { BoundPods, type BoundPod } from './pods.ts';
import { Repellers } from './repellers.ts';
import { DomainTree, type Host, type TreeSpec } from './tree.ts';
import { Volumes } from './volumes.ts';

interface KnownNode extends Host {
  readonly account: Account;
  /** Those that it belongs to. */
  readonly trees: DomainTree[];
}

/** Why a flavor may now have a place for Pods that it had none for. */
export type Gain = 'nodesChanged' | 'podLeft' | 'workloadLeft';

/** What decides whether Workloads of one shape can be placed alike, besides the anti-affinity of others. */
type Circumstance = 'flavors' | 'namespaces' | 'volumes';

/** The cluster's nodes, by flavor and domain, and what is left of them. Changes may come in any order. */
export class NodeCapacity {
  readonly #ledger = new Ledger();
  readonly #eligibility = new Eligibility();
  readonly #nodes = new Map<string, KnownNode>();
  readonly #trees = new Map<string, DomainTree>();
  readonly #footprints = new Map<string, Footprint>();
  readonly #onGain: (flavor: string, gain: Gain) => void;
  readonly #neighbors = new Neighbors();
  readonly #namespaces = new Map<string, Labels>();
  /** The nodes by their value of a label, for the labels that were asked for since a node last changed. */
  readonly #byLabel = new Map<string, Map<string | undefined, Host[]>>();
  readonly #changed = new Set<Circumstance>();
  /** Once anti-affinity has kept a Pod out, the end of a Pod on any node may make room in any flavor. */
  #hasMetAntiAffinity = false;

  readonly namespaces: Namespaces = this.#namespaces;
  readonly profiles: Map<string, Profile> = new Map();
  readonly repellers: Repellers = new Repellers();
  readonly volumes: Volumes = new Volumes(() => this.#changed.add('volumes'));
  readonly pods: BoundPods = new BoundPods(this.#ledger, this.repellers, (pod) => this.#notePodLeft(pod));
  readonly vacant: CapacityView = { ...this.#ledger.vacant, rivalsOf: (traits) => this.#foreignRivalsOf(traits) };
  readonly free: CapacityView = {
    ...this.#ledger.free,
    rivalsOf: (traits) => [...this.#foreignRivalsOf(traits), ...this.#neighbors.rivalsOf(traits, this.namespaces)],
  };

  constructor(onGain: (flavor: string, gain: Gain) => void = () => {}) {
    this.#onGain = onGain;
  }

  /** Adds, replaces or removes a node, and says whether that made a difference. */
  setNode(name: string, facts: NodeFacts | undefined): boolean {
    const old = this.#nodes.get(name);
    if (old && facts ? sameNode(old.facts, facts) : old === facts) return false;
    this.#byLabel.clear();
    if (old) {
      this.#noteGain(name, 'nodesChanged');
      for (const tree of old.trees) tree.remove(old);
      this.#ledger.close(old.account);
      this.#eligibility.setNode(old.row, undefined);
      this.#nodes.delete(name);
    }
    if (facts) {
      const account = this.#ledger.open(facts.hostname, name, facts.allocatable);
      const node: KnownNode = { facts, row: account.row, account, trees: [] };
      this.#nodes.set(name, node);
      this.#eligibility.setNode(node.row, facts);
      for (const tree of this.#trees.values()) if (tree.add(node)) node.trees.push(tree);
      this.#noteGain(name, 'nodesChanged');
    }
    return true;
  }

  /** Says which nodes a flavor has and how they are grouped, or that it has no topology. */
  setFlavor(flavor: string, spec: TreeSpec | undefined): void {
    const old = this.#trees.get(flavor);
    if (JSON.stringify(old?.spec) === JSON.stringify(spec)) return;
    const tree = spec && new DomainTree(spec, this.#ledger);
    if (tree) this.#trees.set(flavor, tree);
    else this.#trees.delete(flavor);
    for (const node of this.#nodes.values()) {
      if (old && node.trees.includes(old)) node.trees.splice(node.trees.indexOf(old), 1)[0]!.remove(node);
      if (tree?.add(node)) node.trees.push(tree);
    }
    this.#onGain(flavor, 'nodesChanged');
    this.#changed.add('flavors');
  }

  setNamespace(name: string, labels: Labels | undefined): void {
    const isRelabelled = labels && this.#namespaces.has(name);
    if (labels) this.#namespaces.set(name, labels);
    else this.#namespaces.delete(name);
    this.pods.forgetRivals();
    if (this.repellers.all().some(({ terms }) => terms.some((term) => term.namespaceSelector)))
      this.#changed.add('namespaces');
    if (isRelabelled || this.#hasMetAntiAffinity)
      for (const flavor of this.#trees.keys()) this.#onGain(flavor, 'nodesChanged');
  }

  setProfile(key: string, workload: Workload | undefined): void {
    if (!workload) this.profiles.delete(key);
    else if (!this.profiles.get(key)?.describes(workload)) this.profiles.set(key, new Profile(key, workload));
  }

  profileOf(workload: string, podSet: string): PodProfile | undefined {
    return this.profiles.get(workload)?.podSets.get(podSet);
  }

  /** Since the last call. */
  takeChanged(): ReadonlySet<Circumstance> {
    const changed = new Set(this.#changed);
    this.#changed.clear();
    return changed;
  }

  /** Replaces the room that a Workload holds. */
  hold(workload: string, footprint: Footprint): void {
    const old = this.footprintOf(workload);
    forEachSite(old, (site, size, pods) => this.#ledger.chargeSite(site, workload, size, -pods));
    forEachSite(footprint, (site, size, pods) => this.#ledger.chargeSite(site, workload, size, pods));
    for (const [placements, sign] of [
      [footprint, 1],
      [old, -1],
    ] as const) {
      for (const placement of placements) {
        this.#neighbors.count(placement, sign);
        this.repellers.count(placement.traits, sign);
      }
    }
    // Any flavor may share those nodes.
    if (old.length > 0) for (const flavor of this.#trees.keys()) this.#onGain(flavor, 'workloadLeft');
    if (footprint.length > 0) this.#footprints.set(workload, footprint);
    else this.#footprints.delete(workload);
  }

  footprintOf(workload: string): Footprint {
    return this.#footprints.get(workload) ?? [];
  }

  /** The Workloads that hold room at a site, such as a hostname. */
  tenantsAt(site: string): readonly string[] {
    return this.#ledger.tenantsAt(site);
  }

  get hasTrees(): boolean {
    return this.#trees.size > 0;
  }

  /** The nodes in one domain of a topology key, whatever their flavors. */
  hostsWith(key: string, value: string): readonly Host[] {
    if (key === SAME_NODE) return this.#nodes.has(value) ? [this.#nodes.get(value)!] : [];
    const index = this.#byLabel.get(key) ?? Map.groupBy(this.#nodes.values(), ({ facts }) => facts.labels[key]);
    this.#byLabel.set(key, index);
    return index.get(value) ?? [];
  }

  tree(flavor: string): DomainTree | undefined {
    return this.#trees.get(flavor);
  }

  node(name: string): NodeFacts | undefined {
    return this.#nodes.get(name)?.facts;
  }

  /** The node with that hostname label. Where a dead one lingers beside its successor, the one that is ready. */
  nodeAt(hostname: string): NodeFacts | undefined {
    const nodes = this.#ledger.accountsAt(hostname).map(({ node = '' }) => this.node(node));
    return nodes.find((node) => node?.ready) ?? nodes[0];
  }

  /** The full path in a tree of a leaf as it is stored, whether or not its node is ready. */
  pathOf(tree: DomainTree, levels: readonly string[], values: readonly string[]): readonly string[] | undefined {
    if (!endsAtHost(levels)) return values;
    const node = this.nodeAt(values.at(-1)!);
    return node && tree.pathOf(node);
  }

  scorer(filter: NodeFilter): Scorer {
    return this.#eligibility.scorer(filter);
  }

  #foreignRivalsOf(traits: Traits): readonly Rival[] {
    const rivals = this.pods.rivalsOf(traits, this.namespaces, (pod) => this.#traitsOf(pod));
    this.#hasMetAntiAffinity ||= rivals.some(({ keys }) => keys.some((key) => key !== SAME_NODE));
    return rivals;
  }

  #traitsOf({ traits, workload }: BoundPod): Traits | undefined {
    const known = traits && workload && this.profileOf(workload, traits.labels[Keys.podSet] ?? '');
    return known ? { ...traits, labels: known.traits.labels } : traits;
  }

  #notePodLeft({ node }: BoundPod): void {
    if (!this.#hasMetAntiAffinity) return this.#noteGain(node, 'podLeft');
    for (const flavor of this.#trees.keys()) this.#onGain(flavor, 'podLeft');
  }

  #noteGain(node: string, gain: Gain): void {
    for (const { spec } of this.#nodes.get(node)?.trees ?? []) this.#onGain(spec.flavor, gain);
  }
}
