// A leaf above the hosts, such as a rack, is charged as a whole, in a row that only its own flavor reads. Where another
// flavor has the same nodes, the charge is moved to them, and so counts for both.
import { HOSTNAME_LABEL } from '@sluice/api';
import { addTo, smaller, type Amounts } from '../../../base/amounts.ts';
import { getOrCreate } from '../../../base/maps.ts';
import { endsAtHost, hostnameOf, type DomainAssignment } from '../assignment.ts';
import type { NodesInView } from './capacity.ts';
import { EXCLUDED, type NodeFilter } from './eligibility.ts';
import { sameAmounts } from './nodes.ts';
import type { BoundPod } from './pods.ts';
import type { DomainTree, Host } from './tree.ts';
import { forEachDomain, type NodeUsage, type PodSetPlacement } from './usage.ts';

/** The Pods of one pod set in one leaf. */
interface Share {
  readonly placement: PodSetPlacement;
  readonly values: DomainAssignment['values'];
  /** The nodes that its Pods may go to. */
  readonly hosts: readonly Host[];
  /** The Pods that have a node so far, by hostname. */
  readonly onHosts: Map<string, number>;
  left: number;
}

export interface KnownHosts {
  /** The job's Pods that kube-scheduler has bound. */
  readonly pods?: Iterable<BoundPod>;
  /** The last result, which the view has been charged with. Pods that are not bound stay there if they fit. */
  readonly previous?: NodeUsage;
}

/** Whether `hostChargesOf` made this. Its `podSet` is a name that no pod set can have. */
export const isHostCharge = ({ podSet }: PodSetPlacement): boolean => podSet.endsWith(' on hosts');
const hostChargeName = ({ podSet }: PodSetPlacement): string => `${podSet} on hosts`;

/**
 * What to add to `usage` so that its Pods in shared leaves are charged to nodes: each where it is bound, or else to the
 * fullest node that it fits on.
 */
export function hostChargesOf(
  usage: NodeUsage,
  nodes: NodesInView,
  filterOf: (placement: PodSetPlacement, tree: DomainTree) => NodeFilter | undefined,
  { pods = [], previous = [] }: KnownHosts = {},
): NodeUsage {
  const { capacity } = nodes;
  const wide = usage.filter(({ assigned }) => !endsAtHost(assigned.levels));
  if (wide.length === 0 || !capacity.hasSharedNodes) return [];
  const shares = wide.flatMap((placement) => sharesOf(placement, nodes, filterOf));
  if (shares.length === 0) return [];

  const room = new Room(nodes, previous);
  const put = (share: Share, hostname: string, wanted: number): void => {
    const count = Math.min(wanted, share.left);
    if (count <= 0) return;
    share.left -= count;
    share.onHosts.set(hostname, (share.onHosts.get(hostname) ?? 0) + count);
    room.take(hostname, share.placement.size, count);
  };
  const byLeaf = Map.groupBy(shares, ({ values }) => values.join('/'));
  const byPodSet = Map.groupBy(shares, ({ placement }) => placement);
  for (const pod of pods) {
    const node = capacity.node(pod.node);
    const own = wide.find((placement) => placement.podSet === pod.podSet && byPodSet.has(placement));
    const path = node && own && capacity.tree(own.flavor)?.pathOf(node);
    const share = path && byLeaf.get(path.join('/'))?.find(({ placement }) => placement === own);
    if (share) put(share, node.hostname, 1);
  }

  const before = new Map<string, number>();
  const isOfWholePods = ({ size }: PodSetPlacement): boolean => wide.some((one) => sameAmounts(one.size, size));
  for (const { podSet, assigned } of previous.filter(isOfWholePods))
    for (const { values, count } of assigned.domains) before.set(`${podSet} ${hostnameOf(values)}`, count);
  const stillDue = ({ placement, onHosts }: Share, { info: { hostname } }: Host): number =>
    (before.get(`${hostChargeName(placement)} ${hostname}`) ?? 0) - (onHosts.get(hostname) ?? 0);
  for (const together of byLeaf.values()) {
    const fits = ({ placement }: Share, host: Host): number => room.fitting(host, placement.size);
    for (const share of together) {
      for (const host of share.hosts)
        put(share, host.info.hostname, Math.min(stillDue(share, host), fits(share, host)));
    }
    // A leader goes first, to where it displaces the fewest workers.
    for (const share of together.toSorted((a, b) => a.left - b.left).filter(({ left }) => left > 0)) {
      const others = together.filter((other) => other !== share && other.left > 0);
      const displaced = (host: Host): number =>
        others
          .filter(({ hosts }) => hosts.includes(host))
          .reduce(
            (sum, other) => sum + fits(other, host) - room.fitting(host, other.placement.size, share.placement.size),
            0,
          );
      const ranked = share.hosts.map((host) => ({ host, cost: displaced(host), fit: fits(share, host) }));
      for (const { host, fit } of ranked.sort((a, b) => a.cost - b.cost || a.fit - b.fit))
        put(share, host.info.hostname, fit);
    }
  }
  return [
    ...[...byPodSet].flatMap(([placement, own]) => wholePodCharges(placement, own)),
    ...shares.flatMap((share) => gapCharges(share, room)),
  ];
}

function sharesOf(
  placement: PodSetPlacement,
  { capacity }: NodesInView,
  filterOf: (placement: PodSetPlacement, tree: DomainTree) => NodeFilter | undefined,
): Share[] {
  const tree = capacity.tree(placement.flavor);
  const shared = placement.assigned.domains.flatMap(({ values, count }) => {
    const leaf = tree?.find(values);
    return count > 0 && leaf?.entry && capacity.isShared(leaf) ? { values, count, leaf } : [];
  });
  if (!tree || shared.length === 0) return [];
  const filter = filterOf(placement, tree);
  const score = filter && capacity.eligibility.scorer(filter);
  return shared.map(({ values, count, leaf }) => {
    const hosts = leaf.hosts.filter(({ row }) => score?.(row) !== EXCLUDED);
    hosts.sort((a, b) => (a.info.name < b.info.name ? -1 : 1));
    return { placement, values, hosts, onHosts: new Map(), left: count };
  });
}

/** A charge on hosts, and the same taken back from their leaves. */
function moved(
  placement: PodSetPlacement,
  size: Amounts,
  hosts: DomainAssignment[],
  leaves: DomainAssignment[],
): NodeUsage {
  const [podSet, { flavor, assigned }] = [hostChargeName(placement), placement];
  const credit = new Map(size.entries().map(([resource, amount]) => [resource, -amount]));
  return [
    { podSet, flavor, size, assigned: { levels: [HOSTNAME_LABEL], domains: hosts } },
    { podSet, flavor, size: credit, assigned: { levels: assigned.levels, domains: leaves } },
  ];
}

function wholePodCharges(placement: PodSetPlacement, shares: readonly Share[]): NodeUsage {
  const hosts = shares.flatMap(({ onHosts }) =>
    [...onHosts.keys()].sort().map((hostname) => ({ values: [hostname], count: onHosts.get(hostname) ?? 0 })),
  );
  const leaves = shares.map(({ values, onHosts }) => ({ values, count: onHosts.values().reduce((a, b) => a + b, 0) }));
  return moved(placement, placement.size, hosts, leaves);
}

/** Pods that fit on no node fill the gaps, so that their leaf as a whole is not booked twice. */
function gapCharges({ placement, values, hosts, left }: Share, room: Room): NodeUsage {
  if (left === 0) return [];
  const due = new Map(placement.size.entries().map(([resource, amount]) => [resource, amount * BigInt(left)]));
  return hosts.flatMap((host) => {
    const part = new Map<string, bigint>();
    for (const [resource, amount] of due) {
      const taken = smaller(amount, BigInt(Math.floor(room.left(host, resource))));
      if (taken <= 0n) continue;
      part.set(resource, taken);
      due.set(resource, amount - taken);
    }
    if (part.size === 0) return [];
    room.take(host.info.hostname, part, 1);
    return moved(placement, part, [{ values: [host.info.hostname], count: 1 }], [{ values, count: 1 }]);
  });
}

/** What is left on nodes, beside the Pods that have been given one so far. */
class Room {
  readonly #nodes: NodesInView;
  readonly #taken = new Map<string, Map<string, bigint>>();

  constructor(nodes: NodesInView, freed: NodeUsage) {
    this.#nodes = nodes;
    forEachDomain(freed, (hostname, size, pods) => this.take(hostname, size, -pods));
  }

  take(hostname: string, size: Amounts, pods: number): void {
    const taken = getOrCreate(this.#taken, hostname, () => new Map());
    for (const [resource, amount] of size) addTo(taken, resource, amount * BigInt(pods));
  }

  left({ info, row }: Host, resource: string): number {
    return (this.#nodes.view.column(resource)[row] ?? 0) - Number(this.#taken.get(info.hostname)?.get(resource) ?? 0n);
  }

  /** How many Pods of a size fit on the node, beside one of another. */
  fitting(host: Host, size: Amounts, beside?: Amounts): number {
    let least = Infinity;
    for (const [resource, amount] of size) {
      const left = this.left(host, resource) - Number(beside?.get(resource) ?? 0n);
      if (amount > 0n) least = Math.min(least, left / Number(amount));
    }
    return Math.max(0, Math.floor(least));
  }
}
