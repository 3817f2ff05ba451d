import { Keys, type Workload } from '@sluice/api';
import { endsAtHost } from '../assignment.ts';
import { SAME_NODE, type ConflictSpec, type Labels, type Namespaces } from '../conflicts.ts';
import { WorkloadConstraints, type PodSetConstraints } from '../constraints.ts';
import { AntiAffinities } from './anti-affinities.ts';
import { Eligibility, type NodeFilter, type Scorer } from './eligibility.ts';
import { sameNode, type NodeInfo } from './nodes.ts';
import { PlacedPodSets, type ConflictingPods } from './placed-pod-sets.ts';
import { BoundPods, type BoundPod } from './pods.ts';
import { CapacityTable, type CapacityView, type TableEntry } from './table.ts';
import { DomainTree, type Host, type TreeSpec } from './tree.ts';
import { forEachDomain, type NodeUsage } from './usage.ts';
import { Volumes } from './volumes.ts';

interface KnownNode extends Host {
  readonly entry: TableEntry;
  /** Those that it belongs to. */
  readonly trees: DomainTree[];
}

/** Why a flavor may now have a place for Pods that it had none for. */
export type CapacityChange = 'nodesChanged' | 'podLeft' | 'workloadLeft';

/** What decides whether Workloads of one shape can be placed alike, besides the anti-affinity of others. */
type PlacementInput = 'flavors' | 'namespaces' | 'volumes';

/** The cluster's nodes, by flavor and domain, and what is left of them. Changes may come in any order. */
export class NodeCapacity {
  readonly #table = new CapacityTable();
  readonly #eligibility = new Eligibility();
  readonly #nodes = new Map<string, KnownNode>();
  readonly #trees = new Map<string, DomainTree>();
  readonly #usages = new Map<string, NodeUsage>();
  readonly #onChange: (flavor: string, change: CapacityChange) => void;
  readonly #placedPodSets = new PlacedPodSets();
  readonly #namespaces = new Map<string, Labels>();
  /** The nodes by their value of a label, for the labels that were asked for since a node last changed. */
  readonly #byLabel = new Map<string, Map<string | undefined, Host[]>>();
  readonly #changed = new Set<PlacementInput>();
  /** Once anti-affinity has kept a Pod out, the end of a Pod on any node may make room in any flavor. */
  #hasMetAntiAffinity = false;

  readonly namespaces: Namespaces = this.#namespaces;
  readonly constraints: Map<string, WorkloadConstraints> = new Map();
  readonly antiAffinities: AntiAffinities = new AntiAffinities();
  readonly volumes: Volumes = new Volumes(() => this.#changed.add('volumes'));
  readonly pods: BoundPods = new BoundPods(this.#table, this.antiAffinities, (pod) => this.#notePodLeft(pod));
  readonly empty: CapacityView = {
    ...this.#table.empty,
    conflictingPods: (conflictSpec) => this.#conflictingForeignPods(conflictSpec),
  };
  readonly free: CapacityView = {
    ...this.#table.free,
    conflictingPods: (conflictSpec) => [
      ...this.#conflictingForeignPods(conflictSpec),
      ...this.#placedPodSets.conflictingPods(conflictSpec, this.namespaces),
    ],
  };

  constructor(onChange: (flavor: string, change: CapacityChange) => void = () => {}) {
    this.#onChange = onChange;
  }

  /** Adds, replaces or removes a node, and says whether that made a difference. */
  setNode(name: string, info: NodeInfo | undefined): boolean {
    const old = this.#nodes.get(name);
    if (old && info ? sameNode(old.info, info) : old === info) return false;
    this.#byLabel.clear();
    if (old) {
      this.#notifyFlavorsOf(name, 'nodesChanged');
      for (const tree of old.trees) tree.remove(old);
      this.#table.close(old.entry);
      this.#eligibility.setNode(old.row, undefined);
      this.#nodes.delete(name);
    }
    if (info) {
      const entry = this.#table.open(info.hostname, name, info.allocatable);
      const node: KnownNode = { info, row: entry.row, entry, trees: [] };
      this.#nodes.set(name, node);
      this.#eligibility.setNode(node.row, info);
      for (const tree of this.#trees.values()) if (tree.add(node)) node.trees.push(tree);
      this.#notifyFlavorsOf(name, 'nodesChanged');
    }
    return true;
  }

  /** Says which nodes a flavor has and how they are grouped, or that it has no topology. */
  setFlavor(flavor: string, spec: TreeSpec | undefined): void {
    const old = this.#trees.get(flavor);
    if (JSON.stringify(old?.spec) === JSON.stringify(spec)) return;
    const tree = spec && new DomainTree(spec, this.#table);
    if (tree) this.#trees.set(flavor, tree);
    else this.#trees.delete(flavor);
    for (const node of this.#nodes.values()) {
      if (old && node.trees.includes(old)) node.trees.splice(node.trees.indexOf(old), 1)[0]!.remove(node);
      if (tree?.add(node)) node.trees.push(tree);
    }
    this.#onChange(flavor, 'nodesChanged');
    this.#changed.add('flavors');
  }

  setNamespace(name: string, labels: Labels | undefined): void {
    const isRelabelled = labels && this.#namespaces.has(name);
    if (labels) this.#namespaces.set(name, labels);
    else this.#namespaces.delete(name);
    this.pods.forgetConflicts();
    if (this.antiAffinities.all().some(({ terms }) => terms.some((term) => term.namespaceSelector)))
      this.#changed.add('namespaces');
    if (isRelabelled || this.#hasMetAntiAffinity)
      for (const flavor of this.#trees.keys()) this.#onChange(flavor, 'nodesChanged');
  }

  setConstraints(key: string, workload: Workload | undefined): void {
    if (!workload) this.constraints.delete(key);
    else if (!this.constraints.get(key)?.describes(workload))
      this.constraints.set(key, new WorkloadConstraints(key, workload));
  }

  constraintsOf(workload: string, podSet: string): PodSetConstraints | undefined {
    return this.constraints.get(workload)?.podSets.get(podSet);
  }

  /** Since the last call. */
  takeChanged(): ReadonlySet<PlacementInput> {
    const changed = new Set(this.#changed);
    this.#changed.clear();
    return changed;
  }

  /** Replaces the room that a Workload holds. */
  setUsage(workload: string, usage: NodeUsage): void {
    const old = this.usageOf(workload);
    forEachDomain(old, (domainId, size, pods) => this.#table.chargeDomain(domainId, workload, size, -pods));
    forEachDomain(usage, (domainId, size, pods) => this.#table.chargeDomain(domainId, workload, size, pods));
    for (const [placements, sign] of [
      [usage, 1],
      [old, -1],
    ] as const) {
      for (const placement of placements) {
        this.#placedPodSets.count(placement, sign);
        this.antiAffinities.count(placement.conflictSpec, sign);
      }
    }
    // Any flavor may share those nodes.
    if (old.length > 0) for (const flavor of this.#trees.keys()) this.#onChange(flavor, 'workloadLeft');
    if (usage.length > 0) this.#usages.set(workload, usage);
    else this.#usages.delete(workload);
  }

  usageOf(workload: string): NodeUsage {
    return this.#usages.get(workload) ?? [];
  }

  /** The Workloads that hold room at a site, such as a hostname. */
  workloadsAt(domainId: string): readonly string[] {
    return this.#table.workloadsAt(domainId);
  }

  get hasTrees(): boolean {
    return this.#trees.size > 0;
  }

  /** The nodes in one domain of a topology key, whatever their flavors. */
  hostsWith(key: string, value: string): readonly Host[] {
    if (key === SAME_NODE) return this.#nodes.has(value) ? [this.#nodes.get(value)!] : [];
    const index = this.#byLabel.get(key) ?? Map.groupBy(this.#nodes.values(), ({ info }) => info.labels[key]);
    this.#byLabel.set(key, index);
    return index.get(value) ?? [];
  }

  tree(flavor: string): DomainTree | undefined {
    return this.#trees.get(flavor);
  }

  node(name: string): NodeInfo | undefined {
    return this.#nodes.get(name)?.info;
  }

  /** The node with that hostname label. Where a dead one lingers beside its successor, the one that is ready. */
  nodeAt(hostname: string): NodeInfo | undefined {
    const nodes = this.#table.entriesAt(hostname).map(({ node = '' }) => this.node(node));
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

  #conflictingForeignPods(conflictSpec: ConflictSpec): readonly ConflictingPods[] {
    const conflicts = this.pods.conflictingPods(conflictSpec, this.namespaces, (pod) => this.#conflictSpecOf(pod));
    this.#hasMetAntiAffinity ||= conflicts.some(({ keys }) => keys.some((key) => key !== SAME_NODE));
    return conflicts;
  }

  #conflictSpecOf({ conflictSpec, workload }: BoundPod): ConflictSpec | undefined {
    const known = conflictSpec && workload && this.constraintsOf(workload, conflictSpec.labels[Keys.podSet] ?? '');
    return known ? { ...conflictSpec, labels: known.conflictSpec.labels } : conflictSpec;
  }

  #notePodLeft({ node }: BoundPod): void {
    if (!this.#hasMetAntiAffinity) return this.#notifyFlavorsOf(node, 'podLeft');
    for (const flavor of this.#trees.keys()) this.#onChange(flavor, 'podLeft');
  }

  #notifyFlavorsOf(node: string, change: CapacityChange): void {
    for (const { spec } of this.#nodes.get(node)?.trees ?? []) this.#onChange(spec.flavor, change);
  }
}
