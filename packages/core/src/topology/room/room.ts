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

/** The cluster's nodes, by flavor and domain, and what is left of them. Changes may come in any order. */
export class Room {
  readonly #ledger = new Ledger();
  readonly #eligibility = new Eligibility();
  readonly #nodes = new Map<string, KnownNode>();
  readonly #trees = new Map<string, DomainTree>();
  readonly #footprints = new Map<string, Footprint>();
  #changedFlavors = new Set<string>();

  readonly pods: BoundPods = new BoundPods(this.#ledger, (node) => this.#noteChange(node));
  readonly free: RoomView = this.#ledger.free;
  readonly vacant: RoomView = this.#ledger.vacant;

  /** Adds, replaces or removes a node, and says whether that made a difference. */
  setNode(name: string, facts: NodeFacts | undefined): boolean {
    const old = this.#nodes.get(name);
    if (old && facts ? sameNode(old.facts, facts) : old === facts) return false;
    if (old) {
      this.#noteChange(name);
      for (const tree of old.trees) tree.remove(old);
      this.#ledger.close(old.account);
      this.#nodes.delete(name);
    }
    if (facts) {
      const account = this.#ledger.open(facts.hostname, name, facts.allocatable);
      const node: KnownNode = { facts, row: account.row, account, trees: [] };
      this.#nodes.set(name, node);
      this.#eligibility.forget(node.row);
      for (const tree of this.#trees.values()) if (tree.add(node)) node.trees.push(tree);
      this.#noteChange(name);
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
    this.#changedFlavors.add(flavor);
  }

  /** Replaces the room that a Workload holds. */
  hold(workload: string, footprint: Footprint): void {
    forEachSite(this.#footprints.get(workload) ?? [], (site, size, pods) => {
      this.#ledger.chargeSite(site, size, -pods);
      for (const { node } of this.#ledger.accountsAt(site)) if (node !== undefined) this.#noteChange(node);
    });
    for (const { flavor } of this.#footprints.get(workload) ?? []) this.#changedFlavors.add(flavor);
    forEachSite(footprint, (site, size, pods) => this.#ledger.chargeSite(site, size, pods));
    if (footprint.length > 0) this.#footprints.set(workload, footprint);
    else this.#footprints.delete(workload);
  }

  /** What each Workload holds. */
  get footprints(): ReadonlyMap<string, Footprint> {
    return this.#footprints;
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

  scorer(filter: NodeFilter): Scorer {
    return this.#eligibility.scorer(filter, this.#ledger.rows);
  }

  /** The flavors whose nodes have changed or have gained room since the last call. */
  takeChangedFlavors(): ReadonlySet<string> {
    const changed = this.#changedFlavors;
    this.#changedFlavors = new Set();
    return changed;
  }

  #noteChange(node: string): void {
    for (const { spec } of this.#nodes.get(node)?.trees ?? []) this.#changedFlavors.add(spec.flavor);
  }
}
