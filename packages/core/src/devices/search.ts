import type { Device } from '@sluice/api';
import { spent } from './cel/budget.ts';
import { causeOf, compileSelector, type Selector } from './cel/selector.ts';
import { CelDevice } from './cel/values.ts';
import type { Pool } from './pools.ts';

export interface Query {
  /** A device must satisfy all. Evaluation stops at the first that it does not. */
  readonly expressions: readonly string[];
  readonly driver?: string;
}

export interface SelectorError {
  /** The index of the expression. */
  readonly at: number;
  readonly message: string;
}

/** A search may take `FREE_STEPS` for each device, and `SPARE_STEPS` more in all. That bounds it on a large cluster. */
const FREE_STEPS = 100;
const SPARE_STEPS = 1_000_000;

/** The usable devices that match a query. It is kept up to date pool by pool. */
export class Search {
  readonly #query: Query;
  readonly #pools: ReadonlyMap<string, Pool>;
  readonly #selectors: Selector[] = [];
  readonly #matches = new Map<string, readonly Device[]>();
  /** What each pool has taken of the spare steps. */
  readonly #spareUsedByPool = new Map<string, number>();
  #spareUsed = 0;
  #all: readonly Device[] | undefined;
  /** `pool` is where evaluation failed, and absent for a compile error. Nothing more is evaluated until that pool changes. */
  #fault: (SelectorError & { readonly pool?: string }) | undefined;

  constructor(query: Query, pools: ReadonlyMap<string, Pool>) {
    this.#query = query;
    this.#pools = pools;
    try {
      for (const expression of query.expressions) this.#selectors.push(compileSelector(expression));
    } catch (error) {
      this.#fault = { at: this.#selectors.length, message: `does not compile: ${causeOf(error)}` };
    }
    this.#scanAll();
  }

  get fault(): SelectorError | undefined {
    return this.#fault;
  }

  get devices(): readonly Device[] {
    return (this.#all ??= [...this.#matches.values()].flat());
  }

  /** Takes a pool that has changed. Returns whether the result may have changed too. */
  follow(pool: Pool): boolean {
    if (!this.#fault) return this.#scan(pool);
    if (this.#fault.pool !== pool.key) return false;
    this.#fault = undefined;
    this.#scanAll();
    return true;
  }

  #scanAll(): void {
    this.#matches.clear();
    this.#spareUsedByPool.clear();
    this.#spareUsed = 0;
    this.#all = undefined;
    for (const pool of this.#pools.values()) if (!this.#fault) this.#scan(pool);
  }

  #scan(pool: Pool): boolean {
    if (pool.driver !== (this.#query.driver ?? pool.driver)) return false;
    const ofOthers = (this.#spareUsed -= this.#spareUsedByPool.get(pool.key) ?? 0);
    const found = pool.devices.filter((device) => !this.#fault && this.#accepts(device, pool));
    if (this.#spareUsed > ofOthers) this.#spareUsedByPool.set(pool.key, this.#spareUsed - ofOthers);
    else this.#spareUsedByPool.delete(pool.key);
    const hadAny = this.#matches.delete(pool.key);
    if (found.length > 0) this.#matches.set(pool.key, found);
    const hasChanged = hadAny || found.length > 0 || this.#fault !== undefined;
    if (hasChanged) this.#all = undefined;
    return hasChanged;
  }

  #accepts(device: Device, pool: Pool): boolean {
    const value = new CelDevice(pool.driver, device);
    let free = FREE_STEPS;
    return this.#selectors.every((selector, at) => {
      try {
        const accepts = selector(value);
        const steps = Math.ceil(spent());
        this.#spareUsed += Math.max(0, steps - free);
        free = Math.max(0, free - steps);
        if (this.#spareUsed > SPARE_STEPS)
          throw new Error('it takes too many steps for a cluster of this many devices');
        return accepts;
      } catch (error) {
        const message = `fails for device ${device.name} of pool ${pool.name} (${pool.driver}): ${causeOf(error)}`;
        this.#fault = { at, message, pool: pool.key };
        return false;
      }
    });
  }
}
