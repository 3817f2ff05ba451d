import type { Domain } from '../nodes/tree.ts';
import { unitAt, type TopologyDemand } from './demand.ts';

/** How much of a demand fits somewhere. Without a leader to place, every domain counts as hosting it for free. */
export interface FitCounts {
  readonly pods: number;
  /** Always 0 below the slice level. */
  readonly slices: number;
  readonly hostsLeader: boolean;
  readonly podsWithLeader: number;
  readonly slicesWithLeader: number;
  /** How much the Pods' node affinity prefers it. */
  readonly score: number;
}

/** The counts of one domain. */
export interface DomainCapacity extends FitCounts {
  readonly domain: Domain;
  /** Its place among the domains of its level, in order of their paths. */
  readonly order: number;
  /**
   * Those of its children. Leaves are too many to describe each, so they are bare counts that like leaves share, one for
   * each of `domain.children`. Read them with `childrenOf`.
   */
  readonly parts: readonly (DomainCapacity | FitCounts | undefined)[];
}

export const levelOf = ({ domain }: DomainCapacity): number => domain.path.length - 1;

export function capacityOf(
  domain: Domain,
  order: number,
  counts: FitCounts,
  parts: DomainCapacity['parts'] = [],
): DomainCapacity {
  const { pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score } = counts;
  return { pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score, domain, order, parts };
}

/** Those that could take anything, and that `isWanted`. */
export function childrenOf(
  { domain, order, parts }: DomainCapacity,
  isWanted?: (counts: FitCounts) => boolean,
): DomainCapacity[] {
  const children: DomainCapacity[] = [];
  for (let i = 0; i < parts.length; i++) {
    const part = parts[i];
    if (part && (isWanted?.(part) ?? true))
      children.push('domain' in part ? part : capacityOf(domain.children[i]!, order + i, part));
  }
  return children;
}

/** The wanted domains of a level that lie in `root`, in order of their paths, or `root` itself if it is no wider. */
export function domainsAt(
  root: DomainCapacity,
  level: number,
  isWanted?: (counts: FitCounts) => boolean,
): DomainCapacity[] {
  if (levelOf(root) >= level) return (isWanted?.(root) ?? true) ? [root] : [];
  if (levelOf(root) === level - 1) return childrenOf(root, isWanted);
  return childrenOf(root).flatMap((child) => domainsAt(child, level, isWanted));
}

/** A domain's capacity, given that of its children. The leader goes where it costs the least. */
export function sumUp(
  domain: Domain,
  order: number,
  parts: DomainCapacity['parts'],
  demand: TopologyDemand,
): DomainCapacity {
  const level = domain.path.length - 1;
  const unit = level < demand.slice.level ? 1 : unitAt(demand, level + 1);
  const usable = (count: number): number => (unit === 1 ? count : count - (count % unit));
  let [pods, slices, score, podsLost, slicesLost] = [0, 0, 0, Infinity, Infinity];
  for (const part of parts) {
    if (!part) continue;
    pods += usable(part.pods);
    slices += part.slices;
    score += part.score;
    if (!part.hostsLeader) continue;
    podsLost = Math.min(podsLost, usable(part.pods) - usable(part.podsWithLeader));
    slicesLost = Math.min(slicesLost, part.slices - part.slicesWithLeader);
  }
  const podsWithLeader = Math.max(0, pods - podsLost);
  const size = level === demand.slice.level ? demand.slice.size : undefined;
  return {
    pods,
    slices: size ? Math.floor(pods / size) : slices,
    hostsLeader: podsLost < Infinity,
    podsWithLeader,
    slicesWithLeader: size ? Math.floor(podsWithLeader / size) : Math.max(0, slices - slicesLost),
    score,
    domain,
    order,
    parts,
  };
}
