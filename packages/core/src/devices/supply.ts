// Which nodes have the devices that a request could be given.
import { tolerates } from '@sluice/api';
import type { Device, DeviceTaintRule, NodeSelectorTerm, Quantity, Toleration } from '@sluice/api';
import { getOrCreate } from '../base/maps.ts';
import { PLENTY, type DeviceSupply, type PoolOffer } from '../scheduler/topology/nodes/devices.ts';
import { claimsByNode, type Constrained, type Constraint } from './constraints.ts';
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
  /** Only a constraint has several. */
  readonly requests: readonly SuppliedRequest[];
  /** With this, nodes offer whole claims that meet it, and not devices. */
  readonly constraint?: Constraint;
}

export interface SuppliedRequest {
  readonly alternatives: readonly Alternative[];
  /** How many devices must match one and the same alternative. */
  readonly unit?: number | undefined;
  /** Set where the devices are not taken from others. */
  readonly isShared?: boolean | undefined;
}

type Searched = SuppliedRequest & { readonly results: readonly Found[] };

export type TaintRules = readonly DeviceTaintRule['spec'][];

/** What it takes to sort one device that matches. */
export const OFFER_STEPS = 3;

const ANY_NODE: NodeSelectorTerm = { matchFields: [{ key: 'metadata.name', operator: 'Exists' }] };
const EVERYWHERE: PoolOffer = { devices: new Set(), byNode: new Map(), plentyOn: [ANY_NODE] };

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

  /** Takes the result for each alternative of each request. */
  *update(results: readonly (readonly Found[])[], rules: TaintRules): Steps {
    const inputs = [rules, ...results.flat()];
    if (inputs.every((input, index) => input === this.#inputs[index])) return;
    const { role, constraint } = this.spec;
    const searched = this.spec.requests.map((request, index) => ({ ...request, results: results[index] ?? [] }));
    let pools = new Map<string, PoolOffer>();
    // kube-scheduler allocates nothing for a selector that fails.
    if (searched[0] && !results.flat().some(({ fault }) => fault))
      pools = yield* constraint ? this.#offersUnder(constraint, searched, rules) : this.#offersFor(searched[0], rules);
    const before = this.current.pools;
    if (pools.size !== before.size || pools.entries().some(([key, offer]) => before.get(key) !== offer))
      this.current = { role, pools };
    this.#inputs = inputs;
  }

  *#offersFor(request: Searched, rules: TaintRules): Steps<Map<string, PoolOffer>> {
    if (rules !== this.#offers.rules) this.#offers = { rules, byPool: new WeakMap() };
    const known = this.#offers.byPool;
    const pools = new Map<string, PoolOffer>();
    for (const pool of poolsOf(request)) {
      const offer = known.get(pool) ?? offerOf(pool, request, rules);
      yield known.has(pool) ? 1 : stepsToSort(pool, rules);
      // One search may have seen a newer version of the pool than another.
      if (request.results.every(({ byPool }) => byPool.has(pool))) known.set(pool, offer);
      if (offer.byNode.size + offer.plentyOn.length > 0) pools.set(`${pool.driver}/${pool.name}`, offer);
    }
    return pools;
  }

  /** A constraint may span the pools of several drivers, so these offers are by node. */
  *#offersUnder(
    constraint: Constraint,
    requests: readonly Searched[],
    rules: TaintRules,
  ): Steps<Map<string, PoolOffer>> {
    const constrained: Constrained[] = [];
    for (const request of requests) {
      const devices: Constrained['devices'][number][] = [];
      let isLocal = true;
      for (const pool of poolsOf(request)) {
        yield stepsToSort(pool, rules);
        const { local, plentyOn } = locate(pool, matchesIn(pool, request, rules));
        for (const [node, own] of local) for (const device of own) devices.push({ device, driver: pool.driver, node });
        isLocal &&= plentyOn.length === 0;
      }
      // A device that several nodes reach only has to exist.
      if (isLocal) constrained.push({ count: request.unit ?? 1, isShared: request.isShared, devices });
    }
    if (constrained.length === 0) return new Map([['', EVERYWHERE]]);
    const offers = new Map<string, PoolOffer>();
    for (const [node, count] of yield* claimsByNode(constraint, constrained)) {
      const old = this.current.pools.get(node);
      offers.set(
        node,
        old?.byNode.get(node) === count ? old : { ...EVERYWHERE, byNode: new Map([[node, count]]), plentyOn: [] },
      );
      yield 1;
    }
    return offers;
  }
}

const poolsOf = ({ results }: Searched): Set<Pool> => new Set(results.flatMap(({ byPool }) => [...byPool.keys()]));

const stepsToSort = ({ devices }: Pool, rules: TaintRules): number => OFFER_STEPS * devices.length + rules.length;

/** For each alternative, the devices of the pool that it could be given. */
function matchesIn(pool: Pool, { alternatives, results }: Searched, rules: TaintRules): Set<Device>[] {
  const ofPool = rules.filter(({ deviceSelector }) => deviceSelector && selectsPool(deviceSelector, pool));
  return alternatives.map((alternative, index) => {
    const found = results[index]?.byPool.get(pool)?.devices ?? [];
    return new Set(found.filter((device) => suits(device, alternative, pool, ofPool)));
  });
}

/** The devices that are a node's own, and the nodes that reach any of the others. */
function locate(
  { slices }: Pool,
  matches: readonly Set<Device>[],
): { local: Map<string, Device[]>; plentyOn: NodeSelectorTerm[] } {
  const local = new Map<string, Device[]>();
  const plentyOn = new Set<NodeSelectorTerm>();
  for (const slice of slices) {
    for (const device of slice.devices?.filter((one) => matches.some((some) => some.has(one))) ?? []) {
      const node = slice.nodeName || device.nodeName;
      const terms = (slice.nodeSelector ?? device.nodeSelector)?.nodeSelectorTerms ?? [];
      if (node) getOrCreate(local, node, () => []).push(device);
      else for (const term of slice.allNodes || device.allNodes ? [ANY_NODE] : terms) plentyOn.add(term);
    }
  }
  return { local, plentyOn: [...plentyOn] };
}

function offerOf(pool: Pool, request: Searched, rules: TaintRules): PoolOffer {
  const { unit = 1, isShared } = request;
  const matches = matchesIn(pool, request, rules);
  const { local, plentyOn } = locate(pool, matches);
  const countOf = (devices: readonly Device[]): number => {
    if (isShared || devices.some((device) => device.allowMultipleAllocations)) return PLENTY;
    const units = matches.map((some) => Math.floor(devices.filter((device) => some.has(device)).length / unit));
    return Math.min(devices.length, unit * units.reduce((a, b) => a + b, 0));
  };
  return {
    devices: new Set([...local.values()].flat().map(({ name }) => name)),
    byNode: new Map(Array.from(local, ([node, devices]) => [node, countOf(devices)])),
    plentyOn,
  };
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
