import { Keys, type Workload } from '@sluice/api';
import { setOrDelete } from '../../../base/maps.ts';
import { endsAtHost, hostnameOf, type DomainPath } from '../assignment.ts';
import { SAME_NODE, type ConflictSpec, type Labels, type Namespaces } from '../conflicts.ts';
import { WorkloadConstraints, type PodSetConstraints } from '../constraints.ts';
import { AntiAffinities } from './anti-affinities.ts';
import { NodeDevices } from './devices.ts';
import { Eligibility } from './eligibility.ts';
import { BoundPods } from './foreign-pods.ts';
import { outOfUseAs, sameNode, type NodeInfo, type OutOfUse } from './nodes.ts';
import { PlacedPodSets, type Conflict } from './placed-pod-sets.ts';
import type { BoundPod } from './pods.ts';
import { CapacityTable, type CapacityView, type TableEntry } from './table.ts';
import { DomainTree, type Domain, type Host, type TreeSpec } from './tree.ts';
import { forEachDomain, type NodeUsage, type PodSetPlacement } from './usage.ts';
import { Volumes } from './volumes.ts';

interface KnownNode extends Host {
  readonly entry: TableEntry;
  /** The trees that the node is in. */
  trees: DomainTree[];
}

/** Why Pods that did not fit in a flavor may fit now. */
export type CapacityChange = 'nodesChanged' | 'podLeft' | 'workloadLeft';

/** What placement keys depend on, besides the anti-affinity of other Pods. See `PlacementKeys`. */
type PlacementInput = 'flavors' | 'namespaces' | 'volumes';

/** The cluster's nodes, and one view of their capacity. */
export interface NodesInView {
  readonly capacity: NodeCapacity;
  /** The capacity to place in: `capacity.free`, `capacity.empty`, or an overlay on either. */
  readonly view: CapacityView;
}

/** The cluster's nodes by flavor and domain, and their free capacity. Changes may come in any order. */
export class NodeCapacity {
  readonly #table = new CapacityTable();
  readonly #nodes = new Map<string, KnownNode>();
  readonly #trees = new Map<string, DomainTree>();
  readonly #usages = new Map<string, NodeUsage>();
  readonly #onChange: (flavor: string, change: CapacityChange) => void;
  readonly #onFreed: (usage: NodeUsage) => void;
  readonly #podSets = new PlacedPodSets();
  readonly #namespaces = new Map<string, Labels>();
  /** An index of nodes by label key and value. It is built on demand, and cleared when a node changes. */
  readonly #byLabel = new Map<string, Map<string | undefined, Host[]>>();
  #changed = new Set<PlacementInput>();
  /** Once anti-affinity has kept a Pod out, the end of a Pod on any node may unblock any flavor. */
  #hasMetAntiAffinity = false;
  #hasSharedNodes: boolean | undefined;

  /** By Workload. */
  readonly usages: ReadonlyMap<string, NodeUsage> = this.#usages;
  readonly namespaces: Namespaces = this.#namespaces;
  readonly constraints: Map<string, WorkloadConstraints> = new Map();
  readonly eligibility: Eligibility = new Eligibility();
  readonly antiAffinities: AntiAffinities = new AntiAffinities();
  readonly volumes: Volumes = new Volumes(() => this.#changed.add('volumes'));
  readonly pods: BoundPods = new BoundPods(this.#table, this.antiAffinities, ({ node }) =>
    this.#hasMetAntiAffinity ? this.notifyAll('podLeft') : this.#notifyFlavorsOf(node, 'podLeft'),
  );
  readonly devices: NodeDevices = new NodeDevices({
    table: this.#table,
    pods: this.pods,
    nodes: this.#nodes,
    onChange: (node) => this.#notifyFlavorsOf(node, 'nodesChanged'),
  });
  /** The capacity that there would be with every Workload gone. Foreign Pods still count. */
  readonly empty: CapacityView = {
    ...this.#table.empty,
    timesPlaced: () => 0,
    conflictingPods: (spec) => this.#foreignConflicts(spec),
  };
  readonly free: CapacityView = {
    ...this.#table.free,
    timesPlaced: () => 1,
    conflictingPods: (spec) => [
      ...this.#foreignConflicts(spec),
      ...this.#podSets.conflictingPods(spec, this.namespaces),
    ],
  };

  constructor(
    onChange: (flavor: string, change: CapacityChange) => void = () => {},
    onFreed: (usage: NodeUsage) => void = () => {},
  ) {
    this.#onChange = onChange;
    this.#onFreed = onFreed;
  }

  /** Adds, replaces or removes a node, and says whether that made a difference. */
  setNode(name: string, info: NodeInfo | undefined): boolean {
    const old = this.#nodes.get(name);
    if (old && info ? sameNode(old.info, info) : old === info) return false;
    this.#byLabel.clear();
    this.#hasSharedNodes = undefined;
    this.#notifyIfOutOfUse(old?.info);
    this.#notifyIfOutOfUse(info);
    if (old) {
      this.#notifyFlavorsOf(name, 'nodesChanged');
      for (const tree of old.trees) tree.remove(old);
      this.#table.close(old.entry);
      this.eligibility.setNode(old.row, undefined);
      this.#nodes.delete(name);
    }
    if (info) {
      const entry = this.#table.open(info.hostname, name, info.allocatable);
      const node: KnownNode = { info, row: entry.row, entry, trees: [] };
      this.#nodes.set(name, node);
      this.eligibility.setNode(node.row, info);
      for (const tree of this.#trees.values()) if (tree.add(node)) node.trees.push(tree);
      this.#notifyFlavorsOf(name, 'nodesChanged');
    }
    this.devices.noteNode(name);
    return true;
  }

  /** Sets a flavor's topology and node labels. Undefined means that the flavor has no topology. */
  setFlavor(flavor: string, spec: TreeSpec | undefined): void {
    const old = this.#trees.get(flavor);
    if (JSON.stringify(old?.spec) === JSON.stringify(spec)) return;
    const tree = spec && new DomainTree(spec, this.#table);
    setOrDelete(this.#trees, flavor, tree);
    this.#hasSharedNodes = undefined;
    for (const node of this.#nodes.values()) {
      if (old && node.trees.includes(old)) old.remove(node);
      node.trees = node.trees.filter((other) => other !== old);
      if (tree?.add(node)) node.trees.push(tree);
    }
    this.#onChange(flavor, 'nodesChanged');
    this.#changed.add('flavors');
  }

  setNamespace(name: string, labels: Labels | undefined): void {
    const isRelabelled = labels && this.#namespaces.has(name);
    setOrDelete(this.#namespaces, name, labels);
    this.pods.forgetConflicts();
    if (this.antiAffinities.all().some(({ terms }) => terms.some((term) => term.namespaceSelector)))
      this.#changed.add('namespaces');
    if (isRelabelled || this.#hasMetAntiAffinity) this.notifyAll('nodesChanged');
  }

  setConstraints(key: string, workload: Workload | undefined, isSpreading = false): void {
    if (!workload) this.constraints.delete(key);
    else if (!this.constraints.get(key)?.describes(workload))
      this.constraints.set(key, new WorkloadConstraints(key, workload, isSpreading));
  }

  constraintsOf(workload: string, podSet: string): PodSetConstraints | undefined {
    return this.constraints.get(workload)?.podSets.get(podSet);
  }

  /** What has changed since the last call. */
  takeChanged(): ReadonlySet<PlacementInput> {
    const changed = this.#changed;
    this.#changed = new Set();
    return changed;
  }

  /** Replaces what a Workload takes of nodes. */
  setUsage(workload: string, usage: NodeUsage): void {
    const old = this.usageOf(workload);
    forEachDomain(old, (domainId, size, pods) => this.#table.chargeDomain(domainId, workload, size, -pods));
    forEachDomain(usage, (domainId, size, pods) => this.#table.chargeDomain(domainId, workload, size, pods));
    for (const placement of usage) this.#count(placement, 1);
    for (const placement of old) this.#count(placement, -1);
    setOrDelete(this.#usages, workload, usage.length > 0 ? usage : undefined);
    // One more Workload in a group lowers the share of the other domains.
    if (usage.length > 0 && this.constraints.get(workload)?.spreads) this.notifyAll('workloadLeft');
    if (old.length === 0) return;
    // The new usage may be a credit for a victim's nodes, which frees them too.
    this.#onFreed([...old, ...usage]);
    // Any flavor may share those nodes.
    this.notifyAll('workloadLeft');
  }

  usageOf(workload: string): NodeUsage {
    return this.#usages.get(workload) ?? [];
  }

  /** The Workloads that are assigned to a leaf, such as a host. */
  workloadsAt(domainId: string): readonly string[] {
    return this.#table.workloadsAt(domainId);
  }

  /** What is kept by row of the capacity table is valid until this changes. */
  get rowsVersion(): number {
    return this.#table.rowsVersion;
  }

  get hosts(): Iterable<Host> {
    return this.#nodes.values();
  }

  get hasTrees(): boolean {
    return this.#trees.size > 0;
  }

  /** Whether any node is in the trees of several flavors. */
  get hasSharedNodes(): boolean {
    return (this.#hasSharedNodes ??=
      this.#trees.size > 1 && this.#nodes.values().some(({ trees }) => trees.length > 1));
  }

  isShared({ hosts }: Domain): boolean {
    return hosts.some(({ info }) => (this.#nodes.get(info.name)?.trees.length ?? 0) > 1);
  }

  /** The nodes in one domain of a topology key, whatever their flavors. */
  hostsWith(key: string, value: string): readonly Host[] {
    if (key === SAME_NODE) return [this.#nodes.get(value)].filter((node) => node !== undefined);
    const index = this.#byLabel.get(key) ?? Map.groupBy(this.#nodes.values(), ({ info }) => info.labels[key]);
    this.#byLabel.set(key, index);
    return index.get(value) ?? [];
  }

  tree(flavor: string): DomainTree | undefined {
    return this.#trees.get(flavor);
  }

  /** The state of each node that would be in a domain of the flavor, but is cordoned or not ready. */
  outOfUseIn(flavor: string, within: DomainPath = []): OutOfUse[] {
    const tree = this.#trees.get(flavor);
    const states: OutOfUse[] = [];
    for (const { info } of this.#nodes.values()) {
      const state = outOfUseAs(info);
      const path = state && tree?.pathOf(info);
      if (state && path && within.every((value, level) => path[level] === value)) states.push(state);
    }
    return states;
  }

  node(name: string): NodeInfo | undefined {
    return this.#nodes.get(name)?.info;
  }

  /** The node with that hostname label. If an old Node object remains beside its replacement, the ready one. */
  nodeAt(hostname: string): NodeInfo | undefined {
    const nodes = this.#table.entriesAt(hostname).map(({ node = '' }) => this.node(node));
    return nodes.find((node) => node?.ready) ?? nodes[0];
  }

  /** Expands the stored values of a leaf to its full path in a tree, whether or not its node is ready. */
  pathOf(tree: DomainTree, levels: readonly string[], values: DomainPath): DomainPath | undefined {
    if (!endsAtHost(levels)) return values;
    const node = this.nodeAt(hostnameOf(values));
    return node && tree.pathOf(node);
  }

  #count(placement: PodSetPlacement, change: 1 | -1): void {
    this.#podSets.count(placement, change);
    this.antiAffinities.count(placement.conflictSpec, change);
  }

  #foreignConflicts(conflictSpec: ConflictSpec): readonly Conflict[] {
    const conflicts = this.pods.conflictingPods(conflictSpec, this.namespaces, (pod) => this.#conflictSpecOf(pod));
    this.#hasMetAntiAffinity ||= conflicts.some(({ keys }) => keys.some((key) => key !== SAME_NODE));
    return conflicts;
  }

  #conflictSpecOf({ conflictSpec, workload }: BoundPod): ConflictSpec | undefined {
    const known = conflictSpec && workload && this.constraintsOf(workload, conflictSpec.labels[Keys.podSet] ?? '');
    return known ? { ...conflictSpec, labels: known.conflictSpec.labels } : conflictSpec;
  }

  notifyAll(change: CapacityChange): void {
    for (const flavor of this.#trees.keys()) this.#onChange(flavor, change);
  }

  #notifyFlavorsOf(node: string, change: CapacityChange): void {
    for (const { spec } of this.#nodes.get(node)?.trees ?? []) this.#onChange(spec.flavor, change);
  }

  /** A node that is in no tree still counts in the reason why a Workload finds no place. */
  #notifyIfOutOfUse(info: NodeInfo | undefined): void {
    if (!info || !outOfUseAs(info)) return;
    for (const [flavor, tree] of this.#trees) if (tree.pathOf(info)) this.#onChange(flavor, 'nodesChanged');
  }
}
