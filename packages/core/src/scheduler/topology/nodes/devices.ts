// Devices of Dynamic Resource Allocation, counted as further resources of the nodes that can use them.
import { EXTENDED_RESOURCE_CLAIM, keyOf, type NodeSelectorTerm, type ResourceClaim } from '@sluice/api';
import { addTo } from '../../../base/amounts.ts';
import { getOrCreate, setOrDelete } from '../../../base/maps.ts';
import { matchesTerm } from './eligibility.ts';
import type { BoundPods } from './foreign-pods.ts';
import type { NodeInfo } from './nodes.ts';
import type { CapacityTable } from './table.ts';

/** Stands for devices that can be shared, and so are not counted. */
export const PLENTY = 2 ** 31;

/** What one pool adds to a supply. */
export interface PoolOffer {
  /** The names of the devices that are counted. */
  readonly devices: ReadonlySet<string>;
  readonly byNode: ReadonlyMap<string, number>;
  /** The nodes that match any of these have `PLENTY`. */
  readonly plentyOn: readonly NodeSelectorTerm[];
}

/** A set of devices that Pods compete for. */
export interface DeviceSupply {
  /**
   * A Pod needs the `matching` devices of each request. A `wider` set, such as all of a class, makes different requests
   * compete, and does not restrict a node that has none of it. An `extended` resource counts where no device plugin offers it.
   */
  readonly role: 'matching' | 'wider' | 'extended';
  /** By `driver/pool`. An offer that has not changed is the same object. */
  readonly pools: ReadonlyMap<string, PoolOffer>;
}

/** By the name of the resource. What has not changed is the same object. */
export type DeviceSupplies = ReadonlyMap<string, DeviceSupply>;

interface Counted {
  supply: DeviceSupply;
  /** By node, the devices that are its own. */
  readonly local: Map<string, number>;
  readonly plentyOn: Map<string, PoolOffer['plentyOn']>;
  /** By node, what the table has been given. */
  readonly offered: Map<string, number>;
}

interface Allocation {
  readonly pod: string;
  readonly isForExtendedResource: boolean;
  readonly devices: readonly { readonly pool: string; readonly name: string }[];
}

interface Parts {
  readonly table: CapacityTable;
  readonly pods: BoundPods;
  readonly nodes: ReadonlyMap<string, { readonly info: NodeInfo }>;
  onChange(node: string): void;
}

/** It yields the steps that it has taken, each about a microsecond. */
type Work = Generator<number, void, void>;

const STEPS_AT_ONCE = 3000;
const NO_POOLS = new Map<string, PoolOffer>();

/** Keeps the capacity table in step with the supplies, and charges foreign Pods for the devices that they were given. */
export class NodeDevices {
  readonly #parts: Parts;
  readonly #counted = new Map<string, Counted>();
  readonly #allocations = new Map<string, Allocation>();
  readonly #byPod = new Map<string, Set<Allocation>>();
  readonly #byPool = new Map<string, Set<Allocation>>();
  #supplies: DeviceSupplies | undefined;
  #applying: Work | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Takes the table a bounded part of the way to these supplies. Returns whether there was anything to do. */
  catchUp(supplies: DeviceSupplies | undefined): boolean {
    if (supplies && supplies !== this.#supplies) this.#applying ??= this.#apply(supplies);
    if (!this.#applying) return false;
    for (let left = STEPS_AT_ONCE; this.#applying && left > 0;) {
      const { done, value } = this.#applying.next();
      if (done) this.#applying = undefined;
      else left -= value;
    }
    return true;
  }

  /** Call this when a node has come, changed or gone. */
  noteNode(name: string): void {
    for (const [resource, counted] of this.#counted) this.#offer(resource, counted, name);
  }

  setClaim(claim: ResourceClaim, exists: boolean): void {
    const key = keyOf(claim);
    const [old, next] = [this.#allocations.get(key), exists ? allocationOf(claim) : undefined];
    setOrDelete(this.#allocations, key, next);
    if (old) this.#index(old, 'delete');
    if (next) this.#index(next, 'add');
    for (const pod of new Set([old?.pod, next?.pod])) if (pod) this.#charge(pod);
  }

  #index(allocation: Allocation, verb: 'add' | 'delete'): void {
    const edit = (index: Map<string, Set<Allocation>>, key: string): void => {
      const members = index.get(key) ?? new Set();
      members[verb](allocation);
      setOrDelete(index, key, members.size > 0 ? members : undefined);
    };
    edit(this.#byPod, allocation.pod);
    for (const { pool } of allocation.devices) edit(this.#byPool, pool);
  }

  *#apply(supplies: DeviceSupplies): Work {
    this.#supplies = supplies;
    const { nodes, table } = this.#parts;
    const gone = [...this.#counted.keys()].filter((resource) => !supplies.has(resource));
    const pods = new Set<string>();
    for (const [resource, supply] of supplies) yield* this.#setSupply(resource, supply, pods);
    for (const resource of gone) yield* this.#setSupply(resource, { role: 'matching', pools: NO_POOLS }, pods);
    for (const pod of pods) {
      this.#charge(pod);
      yield 2 + this.#counted.size;
    }
    for (const resource of gone) {
      this.#counted.delete(resource);
      table.dropIfUnused(resource);
      yield nodes.size / 10;
    }
  }

  /** Adds the Pods to `pods` whose devices may now count differently. */
  *#setSupply(resource: string, supply: DeviceSupply, pods: Set<string>): Work {
    const counted = getOrCreate(this.#counted, resource, () => ({
      supply: { role: 'matching' as const, pools: NO_POOLS },
      local: new Map<string, number>(),
      plentyOn: new Map<string, PoolOffer['plentyOn']>(),
      offered: new Map<string, number>(),
    }));
    const old = counted.supply;
    if (old === supply) return;
    counted.supply = supply;
    const nodes = new Set<string>();
    let affectsAll = old.role !== supply.role;
    for (const pool of new Set([...old.pools.keys(), ...supply.pools.keys()])) {
      const [before, after] = [old.pools.get(pool), supply.pools.get(pool)];
      if (before === after) continue;
      const add = (offer: PoolOffer | undefined, sign: number): void => {
        for (const [node, count] of offer?.byNode ?? []) {
          setOrDelete(counted.local, node, (counted.local.get(node) ?? 0) + sign * count || undefined);
          nodes.add(node);
        }
        affectsAll ||= Boolean(offer?.plentyOn.length);
      };
      add(before, -1);
      add(after, 1);
      setOrDelete(counted.plentyOn, pool, after?.plentyOn.length ? after.plentyOn : undefined);
      for (const { pod } of this.#byPool.get(pool) ?? []) pods.add(pod);
      yield 1 + (after?.byNode.size ?? 0);
    }
    for (const node of affectsAll ? [...this.#parts.nodes.keys()] : nodes) {
      this.#offer(resource, counted, node);
      yield 2 + counted.plentyOn.size;
    }
  }

  #offer(resource: string, counted: Counted, node: string): void {
    const info = this.#parts.nodes.get(node)?.info;
    const amount = info ? amountOn(info, resource, counted) : 0;
    const change = amount - (counted.offered.get(node) ?? 0);
    if (change === 0) return;
    setOrDelete(counted.offered, node, amount || undefined);
    this.#parts.table.offer(node, resource, change);
    this.#parts.onChange(node);
  }

  #charge(pod: string): void {
    const held = new Map<string, bigint>();
    for (const { devices, isForExtendedResource } of this.#byPod.get(pod) ?? []) {
      for (const [resource, { supply }] of this.#counted) {
        // The Pod's request has that resource already.
        if (isForExtendedResource && supply.role === 'extended') continue;
        for (const { pool, name } of devices) if (supply.pools.get(pool)?.devices.has(name)) addTo(held, resource, 1n);
      }
    }
    this.#parts.pods.setDevices(pod, held.size > 0 ? held : undefined);
  }
}

function amountOn(node: NodeInfo, resource: string, { supply: { role }, local, plentyOn }: Counted): number {
  if (role === 'extended' && node.allocatable.get(resource)) return 0;
  if (plentyOn.values().some((terms) => terms.some((term) => matchesTerm(term, node)))) return PLENTY;
  return local.get(node.name) ?? (role === 'wider' ? PLENTY : 0);
}

/** A claim that several Pods share counts for the first. */
function allocationOf({ metadata, status }: ResourceClaim): Allocation | undefined {
  const user = status?.reservedFor?.find(({ resource }) => resource === 'pods');
  const results = status?.allocation?.devices?.results?.filter(({ adminAccess }) => !adminAccess);
  if (!user || !results?.length) return undefined;
  return {
    pod: `${metadata.namespace}/${user.name}`,
    isForExtendedResource: metadata.annotations?.[EXTENDED_RESOURCE_CLAIM] !== undefined,
    devices: results.map(({ driver, pool, device }) => ({ pool: `${driver}/${pool}`, name: device })),
  };
}
