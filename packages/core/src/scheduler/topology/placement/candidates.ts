import { HOSTNAME_LABEL, defined } from '@sluice/api';
import { SAME_NODE } from '../conflicts.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import { EXCLUDED, reachesVolumes } from '../nodes/eligibility.ts';
import { comparePaths, positionIn, type Domain, type Host } from '../nodes/tree.ts';
import type { VolumeAffinity } from '../nodes/volumes.ts';
import type { Demand } from './demand.ts';
import { fitting, type FitInputs } from './measure.ts';

export type Role = 'workers' | 'leader';

/** A node that could take a Pod. */
export interface CandidateNode extends Host {
  readonly leaf: Domain;
  /** How many workers fit on the node. */
  readonly fit: number;
  /** The domains that contain the node, by depth. */
  readonly domains: readonly Domain[];
}

/** The nodes that identical Pods could go to, listed under each domain that contains them. */
export interface Candidates {
  readonly id: number;
  readonly count: number;
  readonly inside: ReadonlyMap<Domain, readonly CandidateNode[]>;
}

export type CandidateFinder = (role: Role, volumes?: VolumeAffinity) => Candidates;

/** Makes a cached search for the nodes inside `within` on which a Pod fits, and which its volumes allow. */
export function candidateFinder(
  capacity: NodeCapacity,
  within: Domain,
  { levels }: Demand,
  inputs: FitInputs,
): CandidateFinder {
  /** `within`, repeated in place of each domain above it, so that an index is a depth. */
  const top = [...within.path.map(() => within), within];
  const byRow = new Map<number, CandidateNode>();
  const known = new Map<string, Candidates>();

  const candidateOf = ({ info, row }: Host, leaf: Domain, domains: readonly Domain[]): CandidateNode => {
    let node = byRow.get(row);
    if (!node) byRow.set(row, (node = { info, row, leaf, domains, fit: fitting(inputs.workers.needs, row, 0) }));
    return node;
  };

  /** Undefined if the node is not inside `within`. */
  const locate = (host: Host): CandidateNode | undefined => {
    const domains = [...top];
    let domain: Domain | undefined = within;
    for (const level of levels.slice(within.path.length)) {
      domain = domain.children[positionIn(domain, host.info.labels[level] ?? '')];
      if (!domain) return undefined;
      domains.push(domain);
    }
    return domain.hosts.includes(host) ? candidateOf(host, domain, domains) : undefined;
  };

  /** The result is sorted by path. */
  const find = (role: Role, volumes: VolumeAffinity): CandidateNode[] => {
    const { needs, score } = defined(inputs[role], 'Nodes were sought for the leader of a group that has none');
    const isUsable = ({ row, info }: Host): boolean =>
      fitting(needs, row, 0) > 0 && score(row) !== EXCLUDED && reachesVolumes(info, volumes);
    const named = hostsNamedBy(volumes, capacity);
    if (named) {
      const nodes = [...new Set(named)].filter(isUsable).flatMap((host) => locate(host) ?? []);
      return nodes.sort((a, b) => comparePaths(a.leaf.path, b.leaf.path));
    }
    const nodes: CandidateNode[] = [];
    const visit = (domain: Domain, domains: readonly Domain[]): void => {
      const { hosts, children, rows } = domain;
      for (const host of hosts) if (isUsable(host)) nodes.push(candidateOf(host, domain, domains));
      for (const [i, child] of children.entries())
        if (rows[i] === undefined || fitting(needs, rows[i], 0) > 0) visit(child, [...domains, child]);
    };
    visit(within, top);
    return nodes;
  };

  return (role, volumes = []) => {
    const key = JSON.stringify([role, volumes]);
    const cached = known.get(key);
    if (cached) return cached;
    const usable = find(role, volumes);
    const inside = new Map<Domain, CandidateNode[]>();
    for (const node of usable) {
      for (let depth = within.path.length; depth < node.domains.length; depth++) {
        const domain = node.domains[depth]!;
        if (!inside.get(domain)?.push(node)) inside.set(domain, [node]);
      }
    }
    const candidates = { id: known.size, count: usable.length, inside };
    known.set(key, candidates);
    return candidates;
  };
}

/** The nodes that a volume names by hostname or zone, as most do. That saves a scan of all nodes. */
function hostsNamedBy(volumes: VolumeAffinity, capacity: NodeCapacity): Host[] | undefined {
  for (const terms of volumes) {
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
