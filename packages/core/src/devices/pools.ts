import { defined, type Device, type ResourceSlice } from '@sluice/api';

/** The devices of one driver and pool name that selectors are evaluated against. */
export interface Pool {
  readonly key: string;
  readonly name: string;
  readonly driver: string;
  /** Empty while the newest generation lacks some of its slices. */
  readonly devices: readonly Device[];
}

const poolKeyOf = ({ spec }: ResourceSlice): string => `${spec.driver}/${spec.pool.name}`;

/** Gathers ResourceSlices into pools. */
export class Pools {
  readonly usable = new Map<string, Pool>();
  readonly #slices = new Map<string, ResourceSlice>();
  readonly #members = new Map<string, Set<ResourceSlice>>();

  /** Returns the pools whose devices may have changed. */
  set(name: string, slice: ResourceSlice | undefined): Pool[] {
    const old = this.#slices.get(name);
    if (old) this.#membersOf(poolKeyOf(old)).delete(old);
    if (slice) {
      this.#slices.set(name, slice);
      this.#members.set(poolKeyOf(slice), (this.#members.get(poolKeyOf(slice)) ?? new Set()).add(slice));
    } else {
      this.#slices.delete(name);
    }
    const sides = new Map([old, slice].flatMap((side) => (side ? [[poolKeyOf(side), side] as const] : [])));
    return Array.from(sides, ([key, side]) => this.#gather(key, side));
  }

  #membersOf(key: string): Set<ResourceSlice> {
    return defined(this.#members.get(key), 'The pool of a known ResourceSlice is missing');
  }

  #gather(key: string, { spec: { driver, pool } }: ResourceSlice): Pool {
    const members = Array.from(this.#membersOf(key), ({ spec }) => spec);
    const newest = members.reduce((highest, spec) => Math.max(highest, spec.pool.generation), -Infinity);
    const current = members.filter((spec) => spec.pool.generation === newest);
    const isComplete = current.every((spec) => spec.pool.resourceSliceCount === current.length);
    const devices = isComplete ? current.flatMap((spec) => spec.devices ?? []) : [];
    const gathered = { key, name: pool.name, driver, devices };
    if (members.length === 0) this.#members.delete(key);
    if (devices.length > 0) this.usable.set(key, gathered);
    else this.usable.delete(key);
    return gathered;
  }
}
