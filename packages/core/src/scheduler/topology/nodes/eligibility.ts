import { assert, meetsRequirement, tolerates, type NodeSelectorTerm, type Toleration } from '@sluice/api';
import { describeTaint, type NodeInfo } from './nodes.ts';
import type { VolumeAffinity } from './volumes.ts';

/** What a policy says about nodes, which it gives by their names. */
export interface NodeRules {
  /** Rules with the same id name the same nodes. */
  readonly id: string;
  readonly closed: ReadonlySet<string>;
  /** Completes "these are excluded by". */
  readonly closedBy: string;
  readonly preferred: ReadonlySet<string>;
}

/** What a Pod asks of a node, besides resources. */
export interface NodeFilter {
  readonly tolerations: readonly Toleration[];
  readonly nodeSelector: Readonly<Record<string, string>>;
  readonly required: readonly NodeSelectorTerm[] | undefined;
  readonly volumes: VolumeAffinity;
  /** The hostnames of the nodes on which kube-scheduler has refused the pod set's Pods. */
  readonly refusedBy: readonly string[];
  readonly preferred: readonly { readonly weight: number; readonly preference: NodeSelectorTerm }[];
  readonly rules?: NodeRules | undefined;
}

/** How much the Pod prefers the node in a row of the capacity table: 0 or more, or `EXCLUDED`. */
export type Scorer = (row: number) => number;

export const EXCLUDED = -1;
const UNKNOWN = -2;
const MAX_FILTERS = 64;
/** The most that one term of a Pod's own preferences can weigh. */
const PREFERRED_BY_RULES = 100;

/** Why the filter rules the node out, if it does. */
export function exclusionOf(node: NodeInfo, filter: NodeFilter): string | undefined {
  const { tolerations, nodeSelector, required, volumes, refusedBy } = filter;
  const taint = node.taints.find((candidate) => !tolerates(tolerations, candidate));
  if (taint) return `the taint ${describeTaint(taint)}`;
  if (Object.entries(nodeSelector).some(([key, value]) => node.labels[key] !== value)) return 'the node selector';
  if (required && !required.some((term) => matchesTerm(term, node))) return 'node affinity';
  if (!reachesVolumes(node, volumes)) return 'a bound volume';
  if (filter.rules?.closed.has(node.name)) return filter.rules.closedBy;
  return refusedBy.includes(node.hostname) ? 'having refused a Pod' : undefined;
}

export const reachesVolumes = (node: NodeInfo, volumes: VolumeAffinity): boolean =>
  volumes.every((terms) => terms.some((term) => matchesTerm(term, node)));

/** Caches each node's score under the most recently used filters. */
export class Eligibility {
  readonly #scores = new Map<string, Int32Array>();
  readonly #nodes: (NodeInfo | undefined)[] = [];

  /** The scorer is valid until the next node is added. */
  scorer(filter: NodeFilter): Scorer {
    const rows = this.#nodes.length;
    const key = JSON.stringify(filter);
    const known = this.#scores.get(key);
    const scores = known && known.length >= rows ? known : new Int32Array(2 * rows).fill(UNKNOWN);
    this.#scores.delete(key);
    this.#scores.set(key, scores);
    if (this.#scores.size > MAX_FILTERS) for (const oldest of this.#scores.keys().take(1)) this.#scores.delete(oldest);
    return (row) => (scores[row] === UNKNOWN ? (scores[row] = scoreOf(this.#nodes[row], filter)) : scores[row]!);
  }

  setNode(row: number, node: NodeInfo | undefined): void {
    this.#nodes[row] = node;
    for (const scores of this.#scores.values()) scores[row] = UNKNOWN;
  }
}

function scoreOf(node: NodeInfo | undefined, filter: NodeFilter): number {
  assert(node, 'A row without a node was scored');
  if (exclusionOf(node, filter)) return EXCLUDED;
  const matched = filter.preferred.filter(({ preference }) => matchesTerm(preference, node));
  const byRules = filter.rules?.preferred.has(node.name) ? PREFERRED_BY_RULES : 0;
  return matched.reduce((sum, { weight }) => sum + Math.max(0, weight), byRules);
}

/** As for kube-scheduler, a term that tests nothing matches no node. */
export function matchesTerm({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, node: NodeInfo): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meetsRequirement(requirement, node.labels)) &&
    matchFields.every((requirement) => meetsRequirement(requirement, { 'metadata.name': node.name }))
  );
}
