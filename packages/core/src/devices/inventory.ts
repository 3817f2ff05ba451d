import {
  keyOf,
  type DeviceClass,
  type DeviceTaintRule,
  type ResourceClaimTemplate,
  type ResourceSlice,
} from '@sluice/api';
import { getOrCreate, setOrDelete } from '../base/maps.ts';
import type { DeviceSupplies } from '../scheduler/topology/nodes/devices.ts';
import { Pools } from './pools.ts';
import { Search, type Query } from './search.ts';
import { Supply, type SupplySpec, type TaintRules } from './supply.ts';

export type DeviceObject = DeviceClass | DeviceTaintRule | ResourceClaimTemplate | ResourceSlice;

/** Reads the inventory for one namespace, and reports a key for each thing read. */
export interface InventoryReader {
  template(name: string): ResourceClaimTemplate | undefined;
  deviceClass(name: string): DeviceClass | undefined;
  /** The newest class with this `extendedResourceName`. */
  classOfExtendedResource(resource: string): DeviceClass | undefined;
  search(query: Query): Search;
  deviceCount(): number;
  taintRules(): TaintRules;
  supply(spec: SupplySpec): Supply;
  /** Makes the present state of a supply part of `Inventory.supplies`. */
  publish(supply: Supply): void;
}

const templateKey = (key: string): string => `template ${key}`;
const classKey = (name: string): string => `class ${name}`;
const resourceKey = (resource: string): string => `resource ${resource}`;
export const ALL_DEVICES = 'devices';

const createdAt = ({ metadata }: DeviceClass): number => Date.parse(metadata.creationTimestamp ?? '') || 0;
const newestFirst = (a: DeviceClass, b: DeviceClass): number =>
  createdAt(b) - createdAt(a) || (a.metadata.name < b.metadata.name ? -1 : 1);

/** The cluster's device classes, claim templates and published devices. */
export class Inventory {
  readonly #templates = new Map<string, ResourceClaimTemplate>();
  readonly #classes = new Map<string, DeviceClass>();
  readonly #pools = new Pools();
  /** By key. A search is kept for as long as a charge depends on it. */
  readonly #searches = new Map<string, Search>();
  /** Likewise. */
  readonly #supplies = new Map<string, Supply>();
  readonly #rules = new Map<string, DeviceTaintRule['spec']>();
  #ruleList: TaintRules | undefined;
  /** By resource. Several supplies may stand for one, as after an edit of its class. */
  readonly #published = new Map<string, { readonly supply: Supply; readonly state: Supply['current'] }>();
  #states: DeviceSupplies | undefined;

  /** The same object until a supply changes. */
  get supplies(): DeviceSupplies {
    return (this.#states ??= new Map(Array.from(this.#published, ([resource, { state }]) => [resource, state])));
  }

  /** Takes the newest version of an object, or the last of a deleted one. Returns the keys that have changed. */
  set(object: DeviceObject, exists: boolean): string[] {
    const key = keyOf(object);
    switch (object.kind) {
      case 'ResourceClaimTemplate':
        setOrDelete(this.#templates, key, exists ? object : undefined);
        return [templateKey(key)];
      case 'DeviceClass': {
        const resources = [this.#classes.get(key), object].flatMap((side) => side?.spec.extendedResourceName ?? []);
        setOrDelete(this.#classes, key, exists ? object : undefined);
        return [classKey(key), ...resources.map(resourceKey)];
      }
      case 'ResourceSlice':
        this.#pools.set(key, exists ? object : undefined);
        return [ALL_DEVICES];
      case 'DeviceTaintRule':
        setOrDelete(this.#rules, key, exists ? object.spec : undefined);
        this.#ruleList = undefined;
        return [ALL_DEVICES];
    }
  }

  forget(key: string): void {
    this.#searches.delete(key);
    const supply = this.#supplies.get(key);
    this.#supplies.delete(key);
    if (!supply || this.#published.get(supply.spec.resource)?.supply !== supply) return;
    const { resource } = supply.spec;
    const other = this.#supplies.values().find(({ spec }) => spec.resource === resource);
    setOrDelete(this.#published, resource, other && { supply: other, state: other.current });
    this.#states = undefined;
  }

  read(namespace: string, onRead: (key: string) => void): InventoryReader {
    return {
      template: (name) => {
        onRead(templateKey(`${namespace}/${name}`));
        return this.#templates.get(`${namespace}/${name}`);
      },
      deviceClass: (name) => {
        onRead(classKey(name));
        return this.#classes.get(name);
      },
      classOfExtendedResource: (resource) => {
        onRead(resourceKey(resource));
        const classes = this.#classes.values().filter(({ spec }) => spec.extendedResourceName === resource);
        return [...classes].sort(newestFirst)[0];
      },
      search: (query) => {
        const key = `search ${JSON.stringify([query.driver, query.expressions])}`;
        onRead(key);
        onRead(ALL_DEVICES);
        const search = this.#searches.get(key) ?? new Search(query, this.#pools);
        this.#searches.set(key, search);
        return search;
      },
      deviceCount: () => {
        onRead(ALL_DEVICES);
        return this.#pools.deviceCount;
      },
      taintRules: () => {
        onRead(ALL_DEVICES);
        return (this.#ruleList ??= [...this.#rules.values()]);
      },
      supply: (spec) => {
        const key = `supply ${JSON.stringify(spec)}`;
        onRead(key);
        return getOrCreate(this.#supplies, key, () => new Supply(spec));
      },
      publish: (supply) => {
        if (this.#published.get(supply.spec.resource)?.state === supply.current) return;
        this.#published.set(supply.spec.resource, { supply, state: supply.current });
        this.#states = undefined;
      },
    };
  }
}
