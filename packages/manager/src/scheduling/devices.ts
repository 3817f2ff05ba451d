import type { Configuration } from '@sluice/api';
import { DeviceCharger, type DeviceObject } from '@sluice/core/internal';
import { guarded, type Clock, type Log } from '@sluice/kube';

export interface DeviceLoopOptions {
  readonly configuration: Configuration;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** A preview decides in one go, so its charges are worked out at once. */
  readonly isPreview?: boolean;
  /** Passes on the dependencies that have changed, and wakes the scheduler. */
  recharge(dependencies: readonly string[]): void;
  /** Called when `isAwaited` has become false. */
  resume(): void;
}

const SLICE_MS = 10;
const SLICE_TURNS = 20;
/** Enough for eight usual selectors that are new, on 10,000 devices. */
const AWAITED_TURNS = 500;

/** Evaluates device selectors in slices, so that watch events, webhooks and cycles get their turn between them. */
export class DeviceLoop {
  readonly charger: DeviceCharger;
  readonly #options: DeviceLoopOptions;
  #isStarted = false;
  #isDue = false;
  /** The turns that the charger has had since every Workload last had a charge. */
  #turns = 0;

  constructor(options: DeviceLoopOptions) {
    this.#options = options;
    this.charger = new DeviceCharger(options.configuration, options.isPreview ? undefined : () => this.#wake());
  }

  /** Decisions wait a little for a new Workload's charge, so that it keeps its place in its queue. */
  get isAwaited(): boolean {
    return this.charger.hasPending && this.#turns < AWAITED_TURNS;
  }

  /** Call this once all ResourceSlices are listed. A charge that is made from some of them may be too low. */
  start(): void {
    this.#isStarted = true;
    this.#wake();
  }

  set(object: DeviceObject, exists: boolean): void {
    const changed = this.charger.set(object, exists);
    if (changed.length > 0) this.#options.recharge(changed);
  }

  #wake(): void {
    if (!this.#isStarted || this.#isDue || this.#options.signal.aborted) return;
    this.#isDue = true;
    this.#options.clock.soon(() => {
      this.#isDue = false;
      guarded(this.#options.log, 'Failed to evaluate device selectors.', {}, () => this.#runSlice());
      if (!this.charger.isIdle) this.#wake();
    });
  }

  #runSlice(): void {
    const { charger } = this;
    const { clock } = this.#options;
    const end = clock.monotonic() + SLICE_MS;
    const mayBeAwaited = this.#turns < AWAITED_TURNS;
    const changed: string[] = [];
    try {
      for (let turns = 0; turns < SLICE_TURNS && !charger.isIdle && clock.monotonic() < end; turns++) {
        changed.push(...charger.work());
        this.#turns = charger.hasPending ? this.#turns + 1 : 0;
      }
    } finally {
      if (!charger.hasPending) this.#turns = 0;
      const isWaitOver = mayBeAwaited && !this.isAwaited;
      if (changed.length > 0 || isWaitOver) this.#options.recharge(changed);
      if (isWaitOver) this.#options.resume();
    }
  }
}
