// What a Reservation sets aside in the cluster as it is now, or why it cannot.
import { formatAmount, matchesSelector, toAmount } from '@sluice/api';
import { addTo, smaller } from '../../../base/amounts.ts';
import { getOrCreate } from '../../../base/maps.ts';
import type { PolicyHost } from '../../model/policy.ts';
import type { Charge, FlavorResource } from '../../quota/flavor-resources.ts';
import type { QuotaNode, Tree } from '../../quota/tree.ts';
import type { NodeInfo } from '../../topology/nodes/nodes.ts';
import { domainIdOf } from '../../topology/nodes/usage.ts';
import type { Calendar } from './calendar.ts';

export interface SetAside {
  readonly calendar: Calendar;
  readonly target: QuotaNode;
  readonly charges: readonly Charge[];
  /** The ClusterQueues that may use it. */
  readonly named: ReadonlySet<QuotaNode>;
  /** The names of its nodes, and the leaves of the Topology that those make up, by `domainIdOf`. */
  readonly nodes: ReadonlySet<string>;
  readonly leaves: ReadonlySet<string>;
}

/** The reason and message of the condition `Active=False`. */
export interface Unmet {
  readonly reason: string;
  readonly message: string;
}

export const titleOf = ({ kind, name }: Pick<QuotaNode, 'kind' | 'name'>): string => `${kind} ${name}`;

export function isUnder(node: QuotaNode, scope: QuotaNode): boolean {
  for (let each: QuotaNode | undefined = node; each; each = each.parent) if (each === scope) return true;
  return false;
}

/** The nominal quota of each node of a tree together with all below it, lent or not. */
export class SubtreeQuotas {
  readonly #totals = new Map<QuotaNode, Map<FlavorResource, bigint>>();

  constructor({ nodes }: Tree) {
    for (const node of nodes.toReversed()) {
      const totals = this.#totalsOf(node);
      for (const [flavorResource, { nominal }] of node.quotas) addTo(totals, flavorResource, nominal);
      if (!node.parent) continue;
      for (const [flavorResource, amount] of totals) addTo(this.#totalsOf(node.parent), flavorResource, amount);
    }
  }

  of(node: QuotaNode, flavorResource: FlavorResource): bigint {
    return this.#totals.get(node)?.get(flavorResource) ?? 0n;
  }

  resourcesIn(node: QuotaNode, flavor: string): FlavorResource[] {
    return [...this.#totalsOf(node).keys()].filter((each) => each.flavor === flavor);
  }

  #totalsOf(node: QuotaNode): Map<FlavorResource, bigint> {
    return getOrCreate(this.#totals, node, () => new Map());
  }
}

export function setAsideBy(
  calendar: Calendar,
  target: QuotaNode,
  quotas: SubtreeQuotas,
  host: PolicyHost,
): SetAside | Unmet {
  const { flavor, resources = {}, nodeSelector, clusterQueues = [] } = calendar.object.spec;
  const offered = quotas.resourcesIn(target, flavor);
  if (offered.length === 0)
    return { reason: 'FlavorNotFound', message: `${titleOf(target)} has no quota in flavor ${flavor}` };
  const hasFlavor = ({ quotas: own }: QuotaNode): boolean => own.keys().some((each) => each.flavor === flavor);
  const queues = clusterQueues.flatMap((name) => host.queues.get(name)?.node ?? []);
  const named = new Set(queues.filter((node) => node.root === target.root && hasFlavor(node)));
  if (named.size === 0 && clusterQueues.length > 0) {
    const message = `None of its clusterQueues has flavor ${flavor} and is in the cohort tree of ${titleOf(target)}`;
    return { reason: 'ClusterQueueNotFound', message };
  }
  const base = { calendar, target, named };
  if (nodeSelector) {
    const selection = select(nodeSelector, flavor, host);
    if ('reason' in selection) return selection;
    const { chosen, all, leaves } = selection;
    // Nobody uses the nodes under maintenance, so the quota stays for the other nodes.
    const charges = named.size > 0 ? offered.flatMap((each) => quotaFor(chosen, all, each, target, quotas)) : [];
    return { ...base, charges, nodes: new Set(chosen.map(({ name }) => name)), leaves };
  }
  const charges: Charge[] = [];
  for (const [resource, quantity] of Object.entries(resources)) {
    const flavorResource = offered.find((each) => each.resource === resource);
    const [amount, total] = [toAmount(resource, quantity), flavorResource ? quotas.of(target, flavorResource) : 0n];
    if (!flavorResource || amount > total) {
      const [asked, has] = [amount, total].map((each) => formatAmount(resource, each));
      const message = `It asks for ${asked} ${resource} of flavor ${flavor}, and ${titleOf(target)} has ${has}`;
      return { reason: 'ExceedsQuota', message };
    }
    charges.push({ flavorResource, amount });
  }
  return { ...base, charges, nodes: new Set(), leaves: new Set() };
}

interface Selection {
  readonly all: readonly NodeInfo[];
  readonly chosen: readonly NodeInfo[];
  readonly leaves: ReadonlySet<string>;
}

/** Pods are pinned to a leaf and not to a node within it, so a leaf is taken whole. Cordoned nodes count too. */
function select(matchLabels: Record<string, string>, flavor: string, { capacity }: PolicyHost): Selection | Unmet {
  const tree = capacity.tree(flavor);
  if (!tree)
    return { reason: 'TopologyNotFound', message: `Flavor ${flavor} has no Topology, which nodeSelector needs` };
  const leafOf = new Map<NodeInfo, string>();
  const leaves = new Set<string>();
  for (const { info } of capacity.hosts) {
    const path = tree.pathOf(info);
    if (!path) continue;
    const leaf = domainIdOf(flavor, tree.spec.levels, path);
    leafOf.set(info, leaf);
    if (matchesSelector({ matchLabels }, info.labels)) leaves.add(leaf);
  }
  if (leaves.size === 0)
    return { reason: 'NodesNotFound', message: `nodeSelector matches no node of flavor ${flavor}` };
  const all = [...leafOf.keys()];
  return { all, chosen: all.filter((node) => leaves.has(leafOf.get(node) ?? '')), leaves };
}

/** What the nodes offer. Where the tree has less quota than the flavor has capacity, it is their share of that quota. */
function quotaFor(
  chosen: readonly NodeInfo[],
  all: readonly NodeInfo[],
  flavorResource: FlavorResource,
  target: QuotaNode,
  quotas: SubtreeQuotas,
): Charge[] {
  const offeredBy = (nodes: readonly NodeInfo[]): bigint =>
    nodes.reduce((sum, { allocatable }) => sum + (allocatable.get(flavorResource.resource) ?? 0n), 0n);
  const offered = offeredBy(chosen);
  if (offered <= 0n) return [];
  const share = (quotas.of(target.root, flavorResource) * offered) / offeredBy(all);
  const amount = smaller(smaller(offered, share), quotas.of(target, flavorResource));
  return amount > 0n ? [{ flavorResource, amount }] : [];
}
