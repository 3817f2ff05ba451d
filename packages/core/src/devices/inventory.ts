import { keyOf, type DeviceClass, type ResourceClaimTemplate, type ResourceSlice } from '@sluice/api';
import { Pools } from './pools.ts';
import { Search, type Query } from './search.ts';

export type DeviceObject = DeviceClass | ResourceClaimTemplate | ResourceSlice;

/** Reads the inventory for one charge, and adds a key to `dependencies` for each thing read. */
export interface InventoryReader {
  readonly dependencies: Set<string>;
  template(namespace: string, name: string): ResourceClaimTemplate | undefined;
  deviceClass(name: string): DeviceClass | undefined;
  /** The newest class with this `extendedResourceName`. */
  classOfExtendedResource(resource: string): DeviceClass | undefined;
  search(query: Query): Search;
}

const templateKey = (key: string): string => `template ${key}`;
const classKey = (name: string): string => `class ${name}`;
const resourceKey = (resource: string): string => `resource ${resource}`;

const createdAt = ({ metadata }: DeviceClass): number => Date.parse(metadata.creationTimestamp ?? '') || 0;
const newestFirst = (a: DeviceClass, b: DeviceClass): number =>
  createdAt(b) - createdAt(a) || (a.metadata.name < b.metadata.name ? -1 : 1);

/** The cluster's device classes, claim templates and published devices. */
export class Inventory {
  readonly #templates = new Map<string, ResourceClaimTemplate>();
  readonly #classes = new Map<string, DeviceClass>();
  readonly #pools = new Pools();
  /** By dependency key. A search is kept for as long as a charge depends on it. */
  readonly #searches = new Map<string, Search>();

  /** Takes the newest version of an object, or the last of a deleted one. Returns the dependencies that have changed. */
  set(object: DeviceObject, exists: boolean): string[] {
    const key = keyOf(object);
    switch (object.kind) {
      case 'ResourceClaimTemplate':
        if (exists) this.#templates.set(key, object);
        else this.#templates.delete(key);
        return [templateKey(key)];
      case 'DeviceClass': {
        const resources = [this.#classes.get(key), object].flatMap((side) => side?.spec.extendedResourceName ?? []);
        if (exists) this.#classes.set(key, object);
        else this.#classes.delete(key);
        return [classKey(key), ...resources.map(resourceKey)];
      }
      case 'ResourceSlice':
        return this.#pools
          .set(key, exists ? object : undefined)
          .flatMap((pool) =>
            [...this.#searches].filter(([, search]) => search.follow(pool)).map(([dependency]) => dependency),
          );
    }
  }

  forget(dependency: string): void {
    this.#searches.delete(dependency);
  }

  read(): InventoryReader {
    const dependencies = new Set<string>();
    return {
      dependencies,
      template: (namespace, name) => {
        dependencies.add(templateKey(`${namespace}/${name}`));
        return this.#templates.get(`${namespace}/${name}`);
      },
      deviceClass: (name) => {
        dependencies.add(classKey(name));
        return this.#classes.get(name);
      },
      classOfExtendedResource: (resource) => {
        dependencies.add(resourceKey(resource));
        const classes = this.#classes.values().filter(({ spec }) => spec.extendedResourceName === resource);
        return [...classes].sort(newestFirst)[0];
      },
      search: (query) => {
        const dependency = `search ${JSON.stringify([query.driver, query.expressions])}`;
        dependencies.add(dependency);
        const search = this.#searches.get(dependency) ?? new Search(query, this.#pools.usable);
        this.#searches.set(dependency, search);
        return search;
      },
    };
  }
}
