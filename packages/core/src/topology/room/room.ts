import { endsAtHost } from '../assignment.ts';
import { Eligibility, type NodeFilter, type Scorer } from './eligibility.ts';
import { forEachSite, type Footprint } from './footprint.ts';
import { Ledger, type Account, type RoomView } from './ledger.ts';
import { sameNode, type NodeFacts } from './nodes.ts';
import { BoundPods } from './pods.ts';
import { DomainTree, type Host, type TreeSpec } from './tree.ts';

interface KnownNode extends Host {
  readonly account: Account;
  /** Those that it belongs to. */
  readonly trees: DomainTree[];
}

/** Why a flavor may now have a place for Pods that it had none for. */
export type Gain = 'nodesChanged' | 'podLeft' | 'workloadLeft';

/** The cluster's nodes, by flavor and domain, and what is left of them. Changes may come in any order. */
export class Room {
  readonly #ledger = new Ledger();
  readonly #eligibility = new Eligibility();
  readonly #nodes = new Map<string, KnownNode>();
  readonly #trees = new Map<string, DomainTree>();
  readonly #footprints = new Map<string, Footprint>();
  readonly #onGain: (flavor: string, gain: Gain) => void;

  readonly pods: BoundPods = new BoundPods(this.#ledger, (node) => this.#noteGain(node, 'podLeft'));
  readonly free: RoomView = this.#ledger.free;
  readonly vacant: RoomView = this.#ledger.vacant;

  constructor(onGain: (flavor: string, gain: Gain) => void = () => {}) {
    this.#onGain = onGain;
  }

  /** Adds, replaces or removes a node, and says whether that made a difference. */
  setNode(name: string, facts: NodeFacts | undefined): boolean {
    const old = this.#nodes.get(name);
    if (old && facts ? sameNode(old.facts, facts) : old === facts) return false;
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
  }

  /** Replaces the room that a Workload holds. */
  hold(workload: string, footprint: Footprint): void {
    const old = this.footprintOf(workload);
    forEachSite(old, (site, size, pods) => this.#ledger.chargeSite(site, workload, size, -pods));
    forEachSite(footprint, (site, size, pods) => this.#ledger.chargeSite(site, workload, size, pods));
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

  #noteGain(node: string, gain: Gain): void {
    for (const { spec } of this.#nodes.get(node)?.trees ?? []) this.#onGain(spec.flavor, gain);
  }
}
