import { parseQuantity, toAmount, type Quantity, type ResourceGroup } from '@sluice/api';
import { larger } from '../../base/amounts.ts';
import { getOrCreate, updateSet } from '../../base/maps.ts';
import type { FlavorResource, FlavorResources } from './flavor-resources.ts';
import { QuotaNode, sumUpQuotas, type Quota, type Tree } from './tree.ts';

/** Levels of Cohorts above a ClusterQueue. */
export const DEEPEST_COHORTS = 100;

/** What a ClusterQueue or Cohort says about its quota. */
export interface QuotaSpec {
  readonly parentName?: string;
  readonly resourceGroups: readonly ResourceGroup[];
  readonly weight?: Quantity;
}

/** The trees of Cohorts. A change marks its tree, and `rebuild` rebuilds each marked tree once. */
export class CohortForest {
  readonly #flavorResources: FlavorResources;
  readonly #cohorts = new Map<string, QuotaNode>();
  readonly #specified = new Set<QuotaNode>();
  // As they are declared, so these may form cycles.
  readonly #parents = new Map<QuotaNode, QuotaNode>();
  readonly #children = new Map<QuotaNode, Set<QuotaNode>>();
  readonly #marked = new Set<QuotaNode>();

  constructor(flavorResources: FlavorResources) {
    this.#flavorResources = flavorResources;
  }

  get isSettled(): boolean {
    return this.#marked.size === 0;
  }

  get cohorts(): ReadonlyMap<string, QuotaNode> {
    return this.#cohorts;
  }

  /** A Cohort exists as soon as something names it. */
  cohort(name: string): QuotaNode {
    return getOrCreate(this.#cohorts, name, () => new QuotaNode('Cohort', name));
  }

  /** Without a spec, the node has no quota and no parent. */
  setSpec(node: QuotaNode, spec: QuotaSpec | undefined): void {
    node.quotas = this.#quotasOf(spec?.resourceGroups ?? []);
    node.weight = Number(parseQuantity(spec?.weight ?? 1)) / 1e9;
    if (spec) this.#specified.add(node);
    else this.#specified.delete(node);
    this.mark(node);

    const old = this.#parents.get(node);
    if (old) {
      this.#parents.delete(node);
      updateSet(this.#children, old, node, -1);
      this.mark(old);
    }
    if (!spec?.parentName) return;
    const parent = this.cohort(spec.parentName);
    this.#parents.set(node, parent);
    updateSet(this.#children, parent, node, 1);
  }

  mark(node: QuotaNode): void {
    this.#marked.add(node);
  }

  /** Returns the trees that it rebuilt. */
  rebuild(): Tree[] {
    const trees: Tree[] = [];
    for (const node of this.#marked) {
      if (node.kind === 'Cohort' && !this.#specified.has(node) && !this.#children.has(node)) {
        this.#cohorts.delete(node.name);
        continue;
      }
      const tree = this.#rebuildAround(node);
      for (const member of tree.nodes) this.#marked.delete(member);
      trees.push(tree);
    }
    this.#marked.clear();
    return trees;
  }

  #rebuildAround(node: QuotaNode): Tree {
    const climbed = new Set<QuotaNode>();
    let top = node;
    for (; !climbed.has(top); top = this.#parents.get(top) ?? top) climbed.add(top);

    const depths = new Map([[top, 0]]);
    let fault: Tree['fault'] = this.#parents.has(top) ? 'cycle' : undefined;
    for (const [member, depth] of depths) {
      if (depth > DEEPEST_COHORTS) fault ??= 'tooDeep';
      for (const child of this.#children.get(member) ?? []) if (child !== top) depths.set(child, depth + 1);
    }
    const nodes = [...depths.keys()];
    for (const member of nodes) member.reset(fault ? undefined : this.#parents.get(member));
    sumUpQuotas(nodes);
    return { nodes, fault };
  }

  #quotasOf(groups: readonly ResourceGroup[]): Map<FlavorResource, Quota> {
    const quotas = new Map<FlavorResource, Quota>();
    for (const flavor of groups.flatMap(({ flavors }) => flavors)) {
      for (const { name, nominalQuota, borrowingLimit, lendingLimit } of flavor.resources) {
        const amount = (quantity: Quantity): bigint => larger(0n, toAmount(name, quantity));
        quotas.set(this.#flavorResources.of(flavor.name, name), {
          nominal: amount(nominalQuota),
          borrowingLimit: borrowingLimit === undefined ? undefined : amount(borrowingLimit),
          lendingLimit: lendingLimit === undefined ? undefined : amount(lendingLimit),
        });
      }
    }
    return quotas;
  }
}
