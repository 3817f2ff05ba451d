import { defined, type Device, type ResourceSlice } from '@sluice/api';

/** The devices of one driver and pool name that selectors are evaluated against. */
export interface Pool {
  readonly name: string;
  readonly driver: string;
  /** Empty while the newest generation lacks some of its slices. */
  readonly devices: readonly Device[];
  readonly slices: readonly ResourceSlice['spec'][];
}

const poolKeyOf = ({ spec }: ResourceSlice): string => `${spec.driver}/${spec.pool.name}`;

/** Gathers ResourceSlices into pools. */
export class Pools {
  readonly usable = new Map<string, Pool>();
  readonly #slices = new Map<string, ResourceSlice>();
  readonly #members = new Map<string, Set<ResourceSlice>>();
  #version = 0;
  #deviceCount = 0;

  /** Rises with each change. A pool that changes is replaced by another object. */
  get version(): number {
    return this.#version;
  }

  get deviceCount(): number {
    return this.#deviceCount;
  }

  set(name: string, slice: ResourceSlice | undefined): void {
    this.#version++;
    const old = this.#slices.get(name);
    if (old) this.#membersOf(poolKeyOf(old)).delete(old);
    if (slice) {
      this.#slices.set(name, slice);
      this.#members.set(poolKeyOf(slice), (this.#members.get(poolKeyOf(slice)) ?? new Set()).add(slice));
    } else {
      this.#slices.delete(name);
    }
    const sides = new Map([old, slice].flatMap((side) => (side ? [[poolKeyOf(side), side] as const] : [])));
    for (const [key, side] of sides) this.#gather(key, side);
  }

  #membersOf(key: string): Set<ResourceSlice> {
    return defined(this.#members.get(key), 'The pool of a known ResourceSlice is missing');
  }

  #gather(key: string, { spec: { driver, pool } }: ResourceSlice): void {
    const members = Array.from(this.#membersOf(key), ({ spec }) => spec);
    const newest = members.reduce((highest, spec) => Math.max(highest, spec.pool.generation), -Infinity);
    const current = members.filter((spec) => spec.pool.generation === newest);
    const isComplete = current.every((spec) => spec.pool.resourceSliceCount === current.length);
    const devices = isComplete ? current.flatMap((spec) => spec.devices ?? []) : [];
    this.#deviceCount += devices.length - (this.usable.get(key)?.devices.length ?? 0);
    if (members.length === 0) this.#members.delete(key);
    if (devices.length > 0) this.usable.set(key, { name: pool.name, driver, devices, slices: current });
    else this.usable.delete(key);
  }
}
