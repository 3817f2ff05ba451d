import { meetsRequirement, tolerates, type NodeSelectorTerm, type Toleration } from '@sluice/api';
import { describeTaint, type NodeInfo } from './nodes.ts';
import type { VolumeAffinity } from './volumes.ts';

/** What a Pod asks of a node, besides room. */
export interface NodeFilter {
  readonly tolerations: readonly Toleration[];
  readonly nodeSelector: Readonly<Record<string, string>>;
  readonly required: readonly NodeSelectorTerm[] | undefined;
  readonly volumeAffinity: VolumeAffinity;
  /** Hostnames. */
  readonly refusedBy: readonly string[];
  readonly preferred: readonly { readonly weight: number; readonly preference: NodeSelectorTerm }[];
}

/** How much the Pod prefers the node in a row of the ledger, from 0, or `EXCLUDED`. */
export type Scorer = (row: number) => number;

export const EXCLUDED = -1;
const UNKNOWN = -2;
const MAX_FILTERS = 64;

/** Why the filter rules the node out, if it does. */
export function exclusionOf(node: NodeInfo, filter: NodeFilter): string | undefined {
  const { tolerations, nodeSelector, required, volumeAffinity, refusedBy } = filter;
  const taint = node.taints.find((candidate) => !tolerates(tolerations, candidate));
  if (taint) return `the taint ${describeTaint(taint)}`;
  if (Object.entries(nodeSelector).some(([key, value]) => node.labels[key] !== value)) return 'the node selector';
  if (required && !required.some((term) => matchesTerm(term, node))) return 'node affinity';
  if (!matchesVolumeAffinity(node, volumeAffinity)) return 'a bound volume';
  return refusedBy.includes(node.hostname) ? 'having refused a Pod' : undefined;
}

export const matchesVolumeAffinity = (node: NodeInfo, volumeAffinity: VolumeAffinity): boolean =>
  volumeAffinity.every((terms) => terms.some((term) => matchesTerm(term, node)));

/** Remembers, for the filters used last, what each made of each node. */
export class Eligibility {
  readonly #scores = new Map<string, Int32Array>();
  readonly #nodes: (NodeInfo | undefined)[] = [];

  /** The result is good until the next node is added. */
  scorer(filter: NodeFilter): Scorer {
    const rows = this.#nodes.length;
    const key = JSON.stringify(filter);
    const known = this.#scores.get(key);
    const scores = known && known.length >= rows ? known : new Int32Array(2 * rows).fill(UNKNOWN);
    this.#scores.delete(key);
    this.#scores.set(key, scores);
    if (this.#scores.size > MAX_FILTERS) this.#scores.delete(this.#scores.keys().next().value!);
    return (row) => (scores[row] === UNKNOWN ? (scores[row] = scoreOf(this.#nodes[row]!, filter)) : scores[row]!);
  }

  setNode(row: number, node: NodeInfo | undefined): void {
    this.#nodes[row] = node;
    for (const scores of this.#scores.values()) scores[row] = UNKNOWN;
  }
}

function scoreOf(node: NodeInfo, filter: NodeFilter): number {
  if (exclusionOf(node, filter)) return EXCLUDED;
  const matched = filter.preferred.filter(({ preference }) => matchesTerm(preference, node));
  return matched.reduce((sum, { weight }) => sum + Math.max(0, weight), 0);
}

/** As for kube-scheduler, a term that tests nothing matches no node. */
function matchesTerm({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, node: NodeInfo): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meetsRequirement(requirement, node.labels)) &&
    matchFields.every((requirement) => meetsRequirement(requirement, { 'metadata.name': node.name }))
  );
}
