// What a Pod's devices take of a node, for topology placement under the gate KueueDRADeviceFeasibility.
import { createHash } from 'node:crypto';
import type { ExactDeviceRequest, ResourceClaimTemplate } from '@sluice/api';
import { addTo, type Amounts } from '../base/amounts.ts';
import type { DeviceSupply } from '../scheduler/topology/nodes/devices.ts';
import type { ClaimContext } from './claims.ts';
import { GROUPING_STEPS } from './constraints.ts';
import type { Found } from './search.ts';
import { OFFER_STEPS, type Alternative, type SuppliedRequest, type SupplySpec } from './supply.ts';
import type { Steps } from './tasks.ts';

type Selectors = ExactDeviceRequest['selectors'];

/** One of these is allocated. A request that is `exactly` has no other. */
type Alternatives = readonly [ExactDeviceRequest, ...ExactDeviceRequest[]];

type Claim = ResourceClaimTemplate['spec']['spec']['devices'];

export function* needsOfTemplate({ spec }: ResourceClaimTemplate, context: ClaimContext): Steps<Amounts> {
  const needs = new Map<string, bigint>();
  const { requests: all, constraints } = spec.spec.devices;
  for (const [index, request] of (all ?? []).entries()) {
    const requests = alternativesOf(request);
    if (!requests) continue;
    const path = `spec.spec.devices.requests[${index}]`;
    const resource = resourceOf(requests);
    const wider = yield* publish(resource, 'matching', requests, path, context);
    for (const name of [resource, ...wider]) addTo(needs, name, BigInt(countOf(requests[0])));
  }
  for (const [index, constraint] of (constraints ?? []).entries()) {
    const supply = supplyUnder(constraint, all ?? [], context);
    if (!supply) continue;
    yield* update(supply, `spec.spec.devices.constraints[${index}]`, context);
    needs.set(supply.resource, 1n);
  }
  return needs;
}

function alternativesOf({
  exactly,
  firstAvailable = [],
}: NonNullable<Claim['requests']>[number]): Alternatives | undefined {
  const [first, ...others] = exactly ? [exactly] : firstAvailable;
  return first && [first, ...others];
}

/** A constraint on one alternative alone is left out, since kube-scheduler may choose another. */
function supplyUnder(
  { requests: names, matchAttribute, distinctAttribute }: NonNullable<Claim['constraints']>[number],
  all: NonNullable<Claim['requests']>,
  context: ClaimContext,
): SupplySpec | undefined {
  const attribute = matchAttribute ?? distinctAttribute;
  const covered = all.filter((request) => !names?.length || names.includes(request.name ?? '')).map(alternativesOf);
  const requests = covered.filter((alternatives) => alternatives !== undefined);
  if (!attribute || requests.length === 0) return undefined;
  const name = `hardware with ${matchAttribute ? 'equal' : 'distinct'} ${attribute}`;
  return {
    resource: `${name} (claim ${digestOf(requests)})`,
    role: 'matching',
    requests: requests.map((each) => ({ ...suppliedFor(each, context), unit: Math.min(...each.map(countOf)) })),
    constraint: { attribute, isDistinct: !matchAttribute },
  };
}

/** What one device of an extended resource takes, besides that resource itself. */
export function* needsOfExtendedResource(resource: string, context: ClaimContext): Steps<Amounts> {
  const deviceClassName = context.reader.classOfExtendedResource(resource)?.metadata.name;
  const wider = deviceClassName ? yield* publish(resource, 'extended', [{ deviceClassName }], resource, context) : [];
  return new Map(wider.map((name) => [name, 1n]));
}

const countOf = ({ count }: ExactDeviceRequest): number => Math.max(1, count ?? 1);

const expressionsOf = (selectors: Selectors = []): string[] => selectors.flatMap(({ cel }) => cel?.expression ?? []);

/** Users see this name where nodes lack the devices. Requests that differ only in their count share it. */
function resourceOf(requests: Alternatives): string {
  const name = `DeviceClass ${[...new Set(requests.map(({ deviceClassName }) => deviceClassName))].join(' or ')}`;
  const [{ selectors, tolerations, capacity, adminAccess }, other] = requests;
  if (!other && !selectors?.length && !tolerations?.length && !capacity && !adminAccess) return name;
  return `${name} (request ${digestOf(other ? requests : [selectors, tolerations, capacity, adminAccess])})`;
}

const digestOf = (details: unknown): string =>
  createHash('sha256').update(JSON.stringify(details)).digest('hex').slice(0, 10);

function suppliedFor(requests: Alternatives, { reader, features }: ClaimContext): SuppliedRequest {
  const [first] = requests;
  const alternatives = requests.flatMap(({ deviceClassName, selectors, tolerations = [], capacity }): Alternative[] => {
    const deviceClass = reader.deviceClass(deviceClassName);
    if (!deviceClass) return [];
    const query = { expressions: [...expressionsOf(deviceClass.spec.selectors), ...expressionsOf(selectors)] };
    return [{ query, tolerations: features.taints ? tolerations : undefined, capacity: capacity?.requests }];
  });
  return { alternatives, unit: requests.length > 1 ? countOf(first) : undefined, isShared: first.adminAccess };
}

/** Brings the supply of a request up to date, and those of its class and driver. Returns the names of the latter. */
function* publish(
  resource: string,
  role: DeviceSupply['role'],
  requests: Alternatives,
  path: string,
  context: ClaimContext,
): Steps<string[]> {
  const { reader } = context;
  const [first] = requests;
  const { pools } = yield* update({ resource, role, requests: [suppliedFor(requests, context)] }, path, context);
  if (first.adminAccess) return [];

  const wider = new Map<string, Alternative['query']>();
  const { deviceClassName } = first;
  const sharedClass =
    requests.every((one) => one.deviceClassName === deviceClassName) && reader.deviceClass(deviceClassName);
  if (sharedClass)
    wider.set(`DeviceClass ${deviceClassName} in all`, { expressions: expressionsOf(sharedClass.spec.selectors) });
  const [driver, another] = driversOf(pools);
  if (driver && !another) wider.set(`driver ${driver} in all`, { driver, expressions: [] });
  for (const [name, query] of wider)
    yield* update({ resource: name, role: 'wider', requests: [{ alternatives: [{ query }] }] }, path, context);
  return [...wider.keys()];
}

const knownDrivers = new WeakMap<DeviceSupply['pools'], ReadonlySet<string>>();

function driversOf(pools: DeviceSupply['pools']): ReadonlySet<string> {
  const drivers = knownDrivers.get(pools) ?? new Set(pools.keys().map((key) => key.slice(0, key.indexOf('/'))));
  knownDrivers.set(pools, drivers);
  return drivers;
}

function* update(spec: SupplySpec, path: string, { reader, count }: ClaimContext): Steps<DeviceSupply> {
  const supply = reader.supply(spec);
  const results: Found[][] = [];
  for (const { alternatives } of spec.requests) {
    const own: Found[] = [];
    results.push(own);
    for (const { query } of alternatives) {
      yield OFFER_STEPS + query.expressions.join().length;
      const search = reader.search(query);
      const found = yield* search.find();
      count(path, found.steps, search);
      own.push(found);
    }
  }
  const perDevice = OFFER_STEPS + (spec.constraint ? GROUPING_STEPS : 0);
  // Each supply is also kept for every node, which costs about as much as compiling a selector.
  count(
    path,
    results.flat().reduce((sum, { devices }) => sum + perDevice * devices.length, 2000),
    supply,
  );
  yield* supply.update(results, reader.taintRules());
  reader.publish(supply);
  return supply.current;
}
