import type { Toleration } from '@sluice/api';
import { endsAtHost } from '../assignment.ts';
import type { NodeInfo } from './nodes.ts';
import type { CapacityTable, TableEntry } from './table.ts';
import { domainIdOf } from './usage.ts';

/** A node and its row in the ledger. */
export interface Host {
  readonly info: NodeInfo;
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
  readonly entry: TableEntry | undefined;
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
  readonly root: Domain = { path: [], children: [], hosts: [], rows: [], entry: undefined };
  readonly #table: CapacityTable;

  constructor(spec: TreeSpec, table: CapacityTable) {
    this.spec = spec;
    this.#table = table;
  }

  /** Where the node lies, if it has the flavor's labels and one for every level, whatever its state. */
  pathOf({ labels }: NodeInfo): string[] | undefined {
    const { levels, nodeLabels } = this.spec;
    const matches = Object.entries(nodeLabels).every(([key, value]) => labels[key] === value);
    return matches && levels.every((level) => Object.hasOwn(labels, level)) ? levels.map((l) => labels[l]!) : undefined;
  }

  /** Adds the node if it belongs to the flavor, and says whether it does. */
  add(host: Host): boolean {
    const path = host.info.ready && !host.info.cordoned && this.pathOf(host.info);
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
    const path = this.pathOf(host.info)!;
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
      if (child.entry) this.#table.close(child.entry);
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
    const entry = isWideLeaf ? this.#table.open(domainIdOf(flavor, levels, path)) : undefined;
    return { path, children: [], hosts: [], rows: [], entry };
  }
}

const soleRowOf = ({ hosts, entry }: Domain): number | undefined =>
  hosts.length === 1 && !entry ? hosts[0]!.row : undefined;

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
