import type { Device } from '@sluice/api';
import { causeOf, compileSelector, type Selector } from './cel/selector.ts';
import { CelDevice } from './cel/values.ts';
import type { Pool } from './pools.ts';

export interface Query {
  /** A device must satisfy all, and meets each only if it has satisfied those before. */
  readonly expressions: readonly string[];
  readonly driver?: string;
}

export interface Fault {
  /** The index of the expression. */
  readonly at: number;
  readonly message: string;
}

/** The usable devices that match a query. It is kept up to date pool by pool. */
export class Search {
  readonly #query: Query;
  readonly #pools: ReadonlyMap<string, Pool>;
  readonly #selectors: Selector[] = [];
  readonly #matches = new Map<string, readonly Device[]>();
  #all: readonly Device[] | undefined;
  /** `pool` is where it failed, unless it does not compile. Nothing more is evaluated until that pool changes. */
  #fault: (Fault & { readonly pool?: string }) | undefined;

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

  get fault(): Fault | undefined {
    return this.#fault;
  }

  get devices(): readonly Device[] {
    return (this.#all ??= [...this.#matches.values()].flat());
  }

  /** Takes a pool that has changed, and says whether the result may have. */
  follow(pool: Pool): boolean {
    if (!this.#fault) return this.#scan(pool);
    if (this.#fault.pool !== pool.key) return false;
    this.#fault = undefined;
    this.#scanAll();
    return true;
  }

  #scanAll(): void {
    this.#matches.clear();
    this.#all = undefined;
    for (const pool of this.#pools.values()) if (!this.#fault) this.#scan(pool);
  }

  #scan(pool: Pool): boolean {
    if (pool.driver !== (this.#query.driver ?? pool.driver)) return false;
    const found = pool.devices.filter((device) => !this.#fault && this.#accepts(device, pool));
    const hadAny = this.#matches.delete(pool.key);
    if (found.length > 0) this.#matches.set(pool.key, found);
    const isNews = hadAny || found.length > 0 || this.#fault !== undefined;
    if (isNews) this.#all = undefined;
    return isNews;
  }

  #accepts(device: Device, pool: Pool): boolean {
    const value = new CelDevice(pool.driver, device);
    return this.#selectors.every((selector, at) => {
      try {
        return selector(value);
      } catch (error) {
        const message = `fails for device ${device.name} of pool ${pool.name} (${pool.driver}): ${causeOf(error)}`;
        this.#fault = { at, message, pool: pool.key };
        return false;
      }
    });
  }
}
