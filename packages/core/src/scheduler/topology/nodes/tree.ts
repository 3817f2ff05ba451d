import type { Toleration } from '@sluice/api';
import { endsAtHost } from '../assignment.ts';
import { siteOf } from './footprint.ts';
import type { Account, Ledger } from './ledger.ts';
import type { NodeFacts } from './nodes.ts';

/** A node and its row in the ledger. */
export interface Host {
  readonly facts: NodeFacts;
  readonly row: number;
}

export interface Domain {
  /** Its value at each level down to its own. The root, which is above the top level, has none. */
  readonly path: readonly string[];
  /** In order of their values. */
  readonly children: Domain[];
  /** Only a leaf has any. */
  readonly hosts: Host[];
  /** If its children are leaves, the row of each that is a single node. Placement scans these in place of the leaves. */
  readonly rows: (number | undefined)[];
  /** What a leaf that is wider than a host is charged under. */
  readonly account: Account | undefined;
}

/** A flavor that has a topology. */
export interface TreeSpec {
  readonly flavor: string;
  readonly levels: readonly string[];
  readonly nodeLabels: Readonly<Record<string, string>>;
  readonly tolerations: readonly Toleration[];
}

/** The nodes that belong to one flavor, by domain. */
export class DomainTree {
  readonly spec: TreeSpec;
  readonly root: Domain = { path: [], children: [], hosts: [], rows: [], account: undefined };
  readonly #ledger: Ledger;

  constructor(spec: TreeSpec, ledger: Ledger) {
    this.spec = spec;
    this.#ledger = ledger;
  }

  /** Where the node lies, if it has the flavor's labels and one for every level, whatever its state. */
  pathOf({ labels }: NodeFacts): string[] | undefined {
    const { levels, nodeLabels } = this.spec;
    const matches = Object.entries(nodeLabels).every(([key, value]) => labels[key] === value);
    return matches && levels.every((level) => Object.hasOwn(labels, level)) ? levels.map((l) => labels[l]!) : undefined;
  }

  /** Adds the node if it belongs to the flavor, and says whether it does. */
  add(host: Host): boolean {
    const path = host.facts.ready && !host.facts.cordoned && this.pathOf(host.facts);
    if (!path) return false;
    let parent = this.root;
    for (const [level, value] of path.entries()) {
      const at = positionIn(parent, value);
      const isNew = parent.children[at]?.path[level] !== value;
      if (isNew) parent.children.splice(at, 0, this.#open(path.slice(0, level + 1)));
      const child = parent.children[at]!;
      if (level === path.length - 1) {
        child.hosts.push(host);
        parent.rows.splice(at, isNew ? 0 : 1, soleRowOf(child));
      }
      parent = child;
    }
    return true;
  }

  /** Removes a node that was added, and the domains that it leaves empty. */
  remove(host: Host): void {
    const path = this.pathOf(host.facts)!;
    const removeFrom = (domain: Domain): void => {
      const value = path[domain.path.length];
      if (value === undefined) return void domain.hosts.splice(domain.hosts.indexOf(host), 1);
      const at = positionIn(domain, value);
      const child = domain.children[at]!;
      removeFrom(child);
      if (child.hosts.length > 0) domain.rows[at] = soleRowOf(child);
      if (child.children.length > 0 || child.hosts.length > 0) return;
      domain.rows.splice(at, 1);
      domain.children.splice(at, 1);
      if (child.account) this.#ledger.close(child.account);
    };
    removeFrom(this.root);
  }

  find(path: readonly string[]): Domain | undefined {
    return path.reduce<Domain | undefined>((domain, value, level) => {
      const child = domain?.children[positionIn(domain, value)];
      return child?.path[level] === value ? child : undefined;
    }, this.root);
  }

  #open(path: readonly string[]): Domain {
    const { flavor, levels } = this.spec;
    const isWideLeaf = path.length === levels.length && !endsAtHost(levels);
    const account = isWideLeaf ? this.#ledger.open(siteOf(flavor, levels, path)) : undefined;
    return { path, children: [], hosts: [], rows: [], account };
  }
}

const soleRowOf = ({ hosts, account }: Domain): number | undefined =>
  hosts.length === 1 && !account ? hosts[0]!.row : undefined;

export function hostsIn(domain: Domain): Host[] {
  return domain.children.length > 0 ? domain.children.flatMap(hostsIn) : [...domain.hosts];
}

export function comparePaths(a: readonly string[], b: readonly string[]): number {
  const level = a.findIndex((value, i) => value !== b[i]);
  return level < 0 ? 0 : a[level]! < b[level]! ? -1 : 1;
}

/** Where the child of that value is, or would go. */
export function positionIn({ path, children }: Domain, value: string): number {
  let [low, high] = [0, children.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (children[middle]!.path[path.length]! < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
