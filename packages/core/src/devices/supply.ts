// Which nodes have the devices that a request could be given.
import { tolerates } from '@sluice/api';
import type { Device, DeviceTaintRule, NodeSelectorTerm, Quantity, Toleration } from '@sluice/api';
import { PLENTY, type DeviceSupply, type PoolOffer } from '../scheduler/topology/nodes/devices.ts';
import { capacityUse, named } from './consumption.ts';
import type { Pool } from './pools.ts';
import type { Found, Query } from './search.ts';
import type { Steps } from './tasks.ts';

export interface Alternative {
  readonly query: Query;
  /** Undefined if taints do not matter. */
  readonly tolerations?: readonly Toleration[] | undefined;
  readonly capacity?: Readonly<Record<string, Quantity>> | undefined;
}

export interface SupplySpec {
  /** The name under which nodes offer these devices. */
  readonly resource: string;
  readonly role: DeviceSupply['role'];
  readonly alternatives: readonly Alternative[];
  /** How many devices must match one and the same alternative. */
  readonly unit?: number | undefined;
  /** Set where the devices are not taken from others. */
  readonly isShared?: boolean | undefined;
}

export type TaintRules = readonly DeviceTaintRule['spec'][];

/** What it takes to sort one device that matches. */
export const OFFER_STEPS = 3;

const ANY_NODE: NodeSelectorTerm = { matchFields: [{ key: 'metadata.name', operator: 'Exists' }] };

/** Turns the results of searches into what each pool offers. Only the pools that have changed are looked at again. */
export class Supply {
  current: DeviceSupply;
  readonly spec: SupplySpec;
  #inputs: readonly unknown[] = [];
  #offers = { rules: [] as TaintRules, byPool: new WeakMap<Pool, PoolOffer>() };

  constructor(spec: SupplySpec) {
    this.spec = spec;
    this.current = { role: spec.role, pools: new Map() };
  }

  /** Takes the result for each alternative. */
  *update(results: readonly Found[], rules: TaintRules): Steps {
    const inputs = [rules, ...results];
    if (inputs.every((input, index) => input === this.#inputs[index])) return;
    if (rules !== this.#offers.rules) this.#offers = { rules, byPool: new WeakMap() };
    const known = this.#offers.byPool;
    // kube-scheduler allocates nothing for a selector that fails.
    const usable = results.some(({ fault }) => fault) ? [] : results;
    const pools = new Map<string, PoolOffer>();
    let isSame = true;
    for (const pool of new Set(usable.flatMap(({ byPool }) => [...byPool.keys()]))) {
      const offer = known.get(pool) ?? this.#offerOf(pool, results, rules);
      yield known.has(pool) ? 1 : OFFER_STEPS * pool.devices.length + rules.length;
      // One search may have seen a newer version of the pool than another.
      if (results.every(({ byPool }) => byPool.has(pool))) known.set(pool, offer);
      if (offer.byNode.size + offer.plentyOn.length === 0) continue;
      const key = `${pool.driver}/${pool.name}`;
      pools.set(key, offer);
      isSame &&= this.current.pools.get(key) === offer;
    }
    if (!isSame || pools.size !== this.current.pools.size) this.current = { role: this.spec.role, pools };
    this.#inputs = inputs;
  }

  #offerOf(pool: Pool, results: readonly Found[], rules: TaintRules): PoolOffer {
    const { alternatives, unit = 1, isShared } = this.spec;
    const ofPool = rules.filter(({ deviceSelector }) => deviceSelector && selectsPool(deviceSelector, pool));
    const matches = alternatives.map((alternative, index) => {
      const found = results[index]?.byPool.get(pool)?.devices ?? [];
      return new Set(found.filter((device) => suits(device, alternative, pool, ofPool)));
    });
    const local = new Map<string, Device[]>();
    const plentyOn = new Set<NodeSelectorTerm>();
    for (const slice of pool.slices) {
      for (const device of slice.devices?.filter((one) => matches.some((some) => some.has(one))) ?? []) {
        const node = slice.nodeName || device.nodeName;
        const terms = (slice.nodeSelector ?? device.nodeSelector)?.nodeSelectorTerms ?? [];
        if (node) local.set(node, [...(local.get(node) ?? []), device]);
        else for (const term of slice.allNodes || device.allNodes ? [ANY_NODE] : terms) plentyOn.add(term);
      }
    }
    const countOf = (devices: readonly Device[]): number => {
      if (isShared || devices.some((device) => device.allowMultipleAllocations)) return PLENTY;
      const units = matches.map((some) => Math.floor(devices.filter((device) => some.has(device)).length / unit));
      return Math.min(devices.length, unit * units.reduce((a, b) => a + b, 0));
    };
    return {
      devices: new Set([...local.values()].flat().map(({ name }) => name)),
      byNode: new Map(Array.from(local, ([node, devices]) => [node, countOf(devices)])),
      plentyOn: [...plentyOn],
    };
  }
}

const selectsPool = ({ driver, pool }: NonNullable<TaintRules[number]['deviceSelector']>, candidate: Pool): boolean =>
  (driver ?? candidate.driver) === candidate.driver && (pool ?? candidate.name) === candidate.name;

function suits(
  device: Device,
  { tolerations, capacity = {} }: Alternative,
  { driver }: Pool,
  rules: TaintRules,
): boolean {
  const canGive = ([name, amount]: [string, Quantity]): boolean => {
    const offered = named(device.capacity, name, driver);
    return offered !== undefined && capacityUse(offered, amount) !== undefined;
  };
  if (!Object.entries(capacity).every(canGive)) return false;
  if (!tolerations) return true;
  const ofRules = rules.filter(({ deviceSelector }) => (deviceSelector?.device ?? device.name) === device.name);
  return [...(device.taints ?? []), ...ofRules.map(({ taint }) => taint)].every(
    (taint) => !['NoSchedule', 'NoExecute'].includes(taint.effect) || tolerates(tolerations, taint),
  );
}
