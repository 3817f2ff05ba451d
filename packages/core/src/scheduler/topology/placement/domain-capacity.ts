import type { Domain } from '../nodes/tree.ts';
import { unitAt, type Demand } from './demand.ts';

/** How much of a demand fits in a domain. For a demand without a leader, `hostsLeader` is true and costs nothing. */
export interface FitCounts {
  readonly pods: number;
  /** Always 0 below the slice level. */
  readonly slices: number;
  readonly hostsLeader: boolean;
  readonly podsWithLeader: number;
  readonly slicesWithLeader: number;
  /** How much the Pods' node affinity prefers the domain. */
  readonly score: number;
}

export interface DomainCapacity extends FitCounts {
  readonly domain: Domain;
  /** Sorts the domains of one level by path. */
  readonly order: number;
  /**
   * The children's capacities; read them with `childrenOf`. Leaves are many, so they have only `FitCounts`, one for
   * each of `domain.children`, and leaves with equal counts share an object.
   */
  readonly parts: Parts;
}

type Parts = readonly (DomainCapacity | FitCounts | undefined)[];
type Filter = (counts: FitCounts) => boolean;

export const levelOf = ({ domain }: DomainCapacity): number => domain.path.length - 1;

export function capacityOf(domain: Domain, order: number, counts: FitCounts, parts: Parts = []): DomainCapacity {
  const { pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score } = counts;
  return { pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score, domain, order, parts };
}

/** The children that can take any Pod and pass `isWanted`. */
export function childrenOf({ domain, order, parts }: DomainCapacity, isWanted?: Filter): DomainCapacity[] {
  const children: DomainCapacity[] = [];
  for (let i = 0; i < parts.length; i++) {
    const part = parts[i];
    if (part && (isWanted?.(part) ?? true))
      children.push('domain' in part ? part : capacityOf(domain.children[i]!, order + i, part));
  }
  return children;
}

/** The wanted domains of a level that lie in `root`, in order of their paths, or `root` itself if it is no wider. */
export function domainsAt(root: DomainCapacity, level: number, isWanted?: Filter): DomainCapacity[] {
  if (levelOf(root) >= level) return (isWanted?.(root) ?? true) ? [root] : [];
  if (levelOf(root) === level - 1) return childrenOf(root, isWanted);
  return childrenOf(root).flatMap((child) => domainsAt(child, level, isWanted));
}

/** A domain's capacity, given that of its children. The leader goes where it costs the least. */
export function sumUp(domain: Domain, order: number, parts: Parts, demand: Demand): DomainCapacity {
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
  const slicesWithLeader = size ? Math.floor(podsWithLeader / size) : Math.max(0, slices - slicesLost);
  if (size) slices = Math.floor(pods / size);
  const hostsLeader = podsLost < Infinity;
  return { pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score, domain, order, parts };
}
