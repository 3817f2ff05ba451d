import { HOSTNAME_LABEL } from '@sluice/api';
import { EXCLUDED, reaches } from '../nodes/eligibility.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import { comparePaths, positionIn, type Domain, type Host } from '../nodes/tree.ts';
import type { Reach } from '../nodes/volumes.ts';
import { SAME_NODE } from '../traits.ts';
import { fitting, type Gauges } from './measure.ts';

export type Role = 'workers' | 'leader';

/** A node that could take a Pod. */
export interface Spot extends Host {
  readonly leaf: Domain;
  /** How many workers it has room for. */
  readonly fit: number;
  /** The domains that it lies in, by depth. */
  readonly domains: readonly Domain[];
}

/** The nodes that like Pods could go to, under each domain that they lie in. */
export interface Choices {
  readonly id: number;
  readonly count: number;
  readonly inside: ReadonlyMap<Domain, readonly Spot[]>;
}

/** Finds the nodes of one domain that have room for a Pod, and that its volumes allow. */
export class ChoiceFinder {
  readonly #room: NodeCapacity;
  readonly #levels: readonly string[];
  readonly #gauges: Gauges;
  /** The domain, and before it a stand-in for each that lies above it. */
  readonly #top: readonly Domain[];
  readonly #spots = new Map<number, Spot>();
  readonly #known = new Map<string, Choices>();

  constructor(room: NodeCapacity, within: Domain, levels: readonly string[], gauges: Gauges) {
    this.#room = room;
    this.#levels = levels;
    this.#gauges = gauges;
    this.#top = [...within.path.map(() => within), within];
  }

  choicesFor(role: Role, reach: Reach = []): Choices {
    const key = JSON.stringify([role, reach]);
    const known = this.#known.get(key);
    if (known) return known;
    const usable = this.#find(role, reach);
    const inside = new Map<Domain, Spot[]>();
    for (const spot of usable) {
      for (let depth = this.#top.length - 1; depth < spot.domains.length; depth++) {
        const domain = spot.domains[depth]!;
        if (!inside.get(domain)?.push(spot)) inside.set(domain, [spot]);
      }
    }
    const choices = { id: this.#known.size, count: usable.length, inside };
    this.#known.set(key, choices);
    return choices;
  }

  /** In order of their paths. */
  #find(role: Role, reach: Reach): Spot[] {
    const { workers, leader, scoreForWorkers, scoreForLeader } = this.#gauges;
    const [needs, score] = role === 'leader' ? [leader!, scoreForLeader!] : [workers, scoreForWorkers];
    const isUsable = ({ row, facts }: Host): boolean =>
      fitting(needs, row, 0) > 0 && score(row) !== EXCLUDED && reaches(facts, reach);
    const named = hostsNamedBy(reach, this.#room);
    if (named) {
      const spots = [...new Set(named)].filter(isUsable).flatMap((host) => this.#locate(host) ?? []);
      return spots.sort((a, b) => comparePaths(a.leaf.path, b.leaf.path));
    }
    const spots: Spot[] = [];
    const visit = (domains: readonly Domain[]): void => {
      const { hosts, children, rows } = domains.at(-1)!;
      for (const host of hosts) if (isUsable(host)) spots.push(this.#spotOf(host, domains));
      for (const [i, child] of children.entries())
        if (rows[i] === undefined || fitting(needs, rows[i], 0) > 0) visit([...domains, child]);
    };
    visit(this.#top);
    return spots;
  }

  /** Undefined if the node is not in the domain. */
  #locate(host: Host): Spot | undefined {
    const domains = [...this.#top];
    for (const level of this.#levels.slice(domains.length - 1)) {
      const parent = domains.at(-1)!;
      const child = parent.children[positionIn(parent, host.facts.labels[level] ?? '')];
      if (!child) return undefined;
      domains.push(child);
    }
    return domains.at(-1)!.hosts.includes(host) ? this.#spotOf(host, domains) : undefined;
  }

  #spotOf({ facts, row }: Host, domains: readonly Domain[]): Spot {
    const known = this.#spots.get(row);
    const spot = known ?? { facts, row, leaf: domains.at(-1)!, domains, fit: fitting(this.#gauges.workers, row, 0) };
    if (!known) this.#spots.set(row, spot);
    return spot;
  }
}

/** Most volumes name their node or zone, which spares a look at all others. */
function hostsNamedBy(reach: Reach, room: NodeCapacity): Host[] | undefined {
  for (const terms of reach) {
    const named = terms.map(({ matchExpressions = [], matchFields = [] }) => {
      const tests = [...matchFields.map((field) => ({ ...field, key: SAME_NODE })), ...matchExpressions];
      const lists = tests.filter(({ operator }) => operator === 'In');
      return lists.find(({ key }) => key === HOSTNAME_LABEL) ?? lists[0];
    });
    if (named.every((one) => one !== undefined))
      return named.flatMap(({ key, values = [] }) => values.flatMap((value) => room.hostsWith(key, value)));
  }
  return undefined;
}
