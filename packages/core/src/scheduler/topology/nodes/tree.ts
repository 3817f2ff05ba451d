import { defined, type Toleration } from '@sluice/api';
import { endsAtHost, type DomainPath } from '../assignment.ts';
import { lowerBound } from '../collections.ts';
import { labelOf, outOfUseAs, type NodeInfo } from './nodes.ts';
import type { CapacityTable, TableEntry } from './table.ts';
import { domainIdOf } from './usage.ts';

/** A node and its row in the capacity table. */
export interface Host {
  readonly info: NodeInfo;
  readonly row: number;
}

export interface Domain {
  /** Empty for the root, which is above the top level. */
  readonly path: DomainPath;
  /** In order of their values. */
  readonly children: Domain[];
  /** Only a leaf has any. */
  readonly hosts: Host[];
  /** If the children are leaves, the table row of each that is a single node. Scanning these is faster. */
  readonly rows: (number | undefined)[];
  /** Only for a leaf above the hostname level, to which Workloads are charged as a whole. */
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

  /** The node's path, ready or not. Undefined unless it has the flavor's labels and a label for every level. */
  pathOf(node: NodeInfo): DomainPath | undefined {
    const { levels, nodeLabels } = this.spec;
    const matches = Object.entries(nodeLabels).every(([key, value]) => node.labels[key] === value);
    const path = matches ? levels.map((level) => labelOf(node, level)) : undefined;
    return path?.every((value) => value !== undefined) ? path : undefined;
  }

  /** Adds the node if it belongs to the flavor, and says whether it does. */
  add(host: Host): boolean {
    const path = !outOfUseAs(host.info) && this.pathOf(host.info);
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
    const path = defined(this.pathOf(host.info), 'A node was removed from a tree that it is not in');
    const removeFrom = (domain: Domain): void => {
      const value = path[domain.path.length];
      if (value === undefined) return void domain.hosts.splice(domain.hosts.indexOf(host), 1);
      const at = positionIn(domain, value);
      const child = defined(domain.children[at], 'A node is in a domain that its tree lacks');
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

/** The index at which the child with this value is, or would be inserted. */
export const positionIn = ({ path, children }: Domain, value: string): number =>
  lowerBound(children.length, (i) => children[i]!.path[path.length]! < value);
