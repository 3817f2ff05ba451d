import { HOSTNAME_LABEL } from '@sluice/api';
import { SAME_NODE } from '../conflicts.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import { EXCLUDED, matchesVolumeAffinity } from '../nodes/eligibility.ts';
import { comparePaths, positionIn, type Domain, type Host } from '../nodes/tree.ts';
import type { VolumeAffinity } from '../nodes/volumes.ts';
import { fitting, type FitInputs } from './measure.ts';

export type Role = 'workers' | 'leader';

/** A node that could take a Pod. */
export interface CandidateNode extends Host {
  readonly leaf: Domain;
  /** How many workers it has room for. */
  readonly fit: number;
  /** The domains that it lies in, by depth. */
  readonly domains: readonly Domain[];
}

/** The nodes that like Pods could go to, under each domain that they lie in. */
export interface Candidates {
  readonly id: number;
  readonly count: number;
  readonly inside: ReadonlyMap<Domain, readonly CandidateNode[]>;
}

/** Finds the nodes of one domain that have room for a Pod, and that its volumes allow. */
export class CandidateFinder {
  readonly #capacity: NodeCapacity;
  readonly #levels: readonly string[];
  readonly #inputs: FitInputs;
  /** The domain, and before it a stand-in for each that lies above it. */
  readonly #top: readonly Domain[];
  readonly #nodes = new Map<number, CandidateNode>();
  readonly #known = new Map<string, Candidates>();

  constructor(capacity: NodeCapacity, within: Domain, levels: readonly string[], inputs: FitInputs) {
    this.#capacity = capacity;
    this.#levels = levels;
    this.#inputs = inputs;
    this.#top = [...within.path.map(() => within), within];
  }

  candidatesFor(role: Role, volumeAffinity: VolumeAffinity = []): Candidates {
    const key = JSON.stringify([role, volumeAffinity]);
    const known = this.#known.get(key);
    if (known) return known;
    const usable = this.#find(role, volumeAffinity);
    const inside = new Map<Domain, CandidateNode[]>();
    for (const node of usable) {
      for (let depth = this.#top.length - 1; depth < node.domains.length; depth++) {
        const domain = node.domains[depth]!;
        if (!inside.get(domain)?.push(node)) inside.set(domain, [node]);
      }
    }
    const candidates = { id: this.#known.size, count: usable.length, inside };
    this.#known.set(key, candidates);
    return candidates;
  }

  /** In order of their paths. */
  #find(role: Role, volumeAffinity: VolumeAffinity): CandidateNode[] {
    const { workers, leader, scoreForWorkers, scoreForLeader } = this.#inputs;
    const [needs, score] = role === 'leader' ? [leader!, scoreForLeader!] : [workers, scoreForWorkers];
    const isUsable = ({ row, info }: Host): boolean =>
      fitting(needs, row, 0) > 0 && score(row) !== EXCLUDED && matchesVolumeAffinity(info, volumeAffinity);
    const named = hostsNamedBy(volumeAffinity, this.#capacity);
    if (named) {
      const nodes = [...new Set(named)].filter(isUsable).flatMap((host) => this.#locate(host) ?? []);
      return nodes.sort((a, b) => comparePaths(a.leaf.path, b.leaf.path));
    }
    const nodes: CandidateNode[] = [];
    const visit = (domains: readonly Domain[]): void => {
      const { hosts, children, rows } = domains.at(-1)!;
      for (const host of hosts) if (isUsable(host)) nodes.push(this.#candidateOf(host, domains));
      for (const [i, child] of children.entries())
        if (rows[i] === undefined || fitting(needs, rows[i], 0) > 0) visit([...domains, child]);
    };
    visit(this.#top);
    return nodes;
  }

  /** Undefined if the node is not in the domain. */
  #locate(host: Host): CandidateNode | undefined {
    const domains = [...this.#top];
    for (const level of this.#levels.slice(domains.length - 1)) {
      const parent = domains.at(-1)!;
      const child = parent.children[positionIn(parent, host.info.labels[level] ?? '')];
      if (!child) return undefined;
      domains.push(child);
    }
    return domains.at(-1)!.hosts.includes(host) ? this.#candidateOf(host, domains) : undefined;
  }

  #candidateOf({ info, row }: Host, domains: readonly Domain[]): CandidateNode {
    const known = this.#nodes.get(row);
    const node = known ?? { info, row, leaf: domains.at(-1)!, domains, fit: fitting(this.#inputs.workers, row, 0) };
    if (!known) this.#nodes.set(row, node);
    return node;
  }
}

/** Most volumes name their node or zone, which spares a look at all others. */
function hostsNamedBy(volumeAffinity: VolumeAffinity, capacity: NodeCapacity): Host[] | undefined {
  for (const terms of volumeAffinity) {
    const named = terms.map(({ matchExpressions = [], matchFields = [] }) => {
      const tests = [...matchFields.map((field) => ({ ...field, key: SAME_NODE })), ...matchExpressions];
      const lists = tests.filter(({ operator }) => operator === 'In');
      return lists.find(({ key }) => key === HOSTNAME_LABEL) ?? lists[0];
    });
    if (named.every((one) => one !== undefined))
      return named.flatMap(({ key, values = [] }) => values.flatMap((value) => capacity.hostsWith(key, value)));
  }
  return undefined;
}
