import type { Device } from '@sluice/api';
import { spent } from './cel/budget.ts';
import { causeOf, compileSelector, type Selector } from './cel/selector.ts';
import { CelDevice } from './cel/values.ts';
import type { Pool, Pools } from './pools.ts';
import type { Steps } from './tasks.ts';

export interface Query {
  /** A device must satisfy all. Evaluation stops at the first that it does not. */
  readonly expressions: readonly string[];
  readonly driver?: string;
}

interface SelectorError {
  /** The index of the expression. */
  readonly at: number;
  readonly message: string;
}

interface Matches {
  /** The same array for as long as the same devices match. */
  readonly devices: readonly Device[];
  readonly fault?: SelectorError;
  /** What the search takes when it starts from nothing. */
  readonly steps: number;
}

export interface Found extends Matches {
  readonly byPool: ReadonlyMap<Pool, Matches>;
}

interface PoolScan extends Matches {
  /** What the pool has taken of `SPARE_STEPS`. */
  readonly spareSteps: number;
}

/** A search may take `FREE_STEPS` for each device, and `SPARE_STEPS` more in all. That bounds it on a large cluster. */
const FREE_STEPS = 100;
const SPARE_STEPS = 1_000_000;
const TOO_MANY_STEPS = 'it takes too many steps for a cluster of this many devices';
/** What it takes to present a device to the selectors. */
const DEVICE_STEPS = 2;

const stepsToCompile = (expression: string): number => 2000 + 10 * expression.length;

const isSameList = <T>(a: readonly T[], b: readonly T[]): boolean =>
  a.length === b.length && a.every((item, index) => item === b[index]);

/** The usable devices that match a query. Only the pools that have changed are evaluated again. */
export class Search {
  readonly #query: Query;
  readonly #pools: Pools;
  readonly #selectors: Selector[] = [];
  #compileError: SelectorError | undefined;
  #scans = new Map<Pool, PoolScan>();
  #found: Found = { devices: [], steps: 0, byPool: new Map() };
  /** The version of the pools when the last complete scan began. */
  #version = -1;
  #scanning: Steps | undefined;

  constructor(query: Query, pools: Pools) {
    this.#query = query;
    this.#pools = pools;
  }

  /** A result that is no older than this call. Callers that overlap share the work. */
  *find(): Steps<Found> {
    for (const wanted = this.#pools.version; this.#version < wanted;) {
      const { done, value } = (this.#scanning ??= this.#scanAll()).next();
      if (done) this.#scanning = undefined;
      else yield value;
    }
    return this.#found;
  }

  *#compile(): Steps {
    for (const [at, expression] of this.#query.expressions.entries()) {
      yield stepsToCompile(expression);
      try {
        this.#selectors.push(compileSelector(expression));
      } catch (error) {
        this.#compileError = { at, message: `does not compile: ${causeOf(error)}` };
        return;
      }
    }
  }

  *#scanAll(): Steps {
    if (this.#version < 0) yield* this.#compile();
    const { version, usable } = this.#pools;
    const { expressions, driver } = this.#query;
    const scans = new Map<Pool, PoolScan>();
    const devices: Device[] = [];
    let steps = expressions.reduce((sum, expression) => sum + stepsToCompile(expression), 0);
    let spareLeft = SPARE_STEPS;
    let fault = this.#compileError;
    // The pools may change while this pauses.
    const pools = [...usable.values()];
    for (const pool of pools) {
      if (fault) break;
      if (pool.driver !== (driver ?? pool.driver)) continue;
      let scan = this.#scans.get(pool);
      if (!scan || scan.fault || scan.spareSteps > spareLeft) scan = yield* this.#scan(pool, spareLeft);
      scans.set(pool, scan);
      for (const device of scan.devices) devices.push(device);
      steps += scan.steps;
      spareLeft -= scan.spareSteps;
      fault = scan.fault;
      if (scans.size % 256 === 0) yield 256;
    }
    const before = this.#found.devices;
    this.#found = { devices: isSameList(devices, before) ? before : devices, fault, steps, byPool: scans };
    this.#scans = scans;
    this.#version = version;
  }

  *#scan(pool: Pool, spareLeft: number): Steps<PoolScan> {
    const scan = { devices: [] as Device[], steps: 0, spareSteps: 0 };
    for (const device of pool.devices) {
      const value = new CelDevice(pool.driver, device);
      let [steps, accepts] = [DEVICE_STEPS, true];
      for (const [at, selector] of this.#selectors.entries()) {
        try {
          accepts = selector(value);
          steps += Math.ceil(spent());
          if (scan.spareSteps + steps - FREE_STEPS > spareLeft) throw new Error(TOO_MANY_STEPS);
        } catch (error) {
          const message = `fails for device ${device.name} of pool ${pool.name} (${pool.driver}): ${causeOf(error)}`;
          return { ...scan, fault: { at, message } };
        }
        if (!accepts) break;
      }
      if (accepts) scan.devices.push(device);
      scan.steps += steps;
      scan.spareSteps += Math.max(0, steps - FREE_STEPS);
      yield steps;
    }
    return scan;
  }
}
