import { keyOf, parseStored, type KubeObject } from '@sluice/api';
import type { Kind } from '@sluice/core';
import { Reflector, systemClock, type Client, type Log } from '@sluice/kube';

export interface TableOptions<T> {
  readonly fieldSelector?: string;
  trim?(this: void, object: T): T;
}

/** The objects of one kind, watched from the first `load` on. One that does not parse is left out. */
export class Table<T extends KubeObject = KubeObject> extends Reflector<T> {
  readonly kind: Kind<T>;
  #loaded: Promise<void> | undefined;

  constructor(kind: Kind<T>, client: Client, log: Log, { fieldSelector, trim }: TableOptions<T> = {}) {
    super({
      type: kind,
      fieldSelector,
      client,
      log,
      clock: systemClock,
      random: Math.random,
      parse(stored) {
        const { object, problem } = parseStored(kind, stored, trim);
        return problem ? { problem } : { object };
      },
      onUnreadable: (stored) =>
        log.warn('Cannot read an object, so it is not shown.', { kind: kind.kind, object: keyOf(stored) }),
    });
    this.kind = kind;
  }

  /** Resolves when the table is complete. */
  load(): Promise<void> {
    return (this.#loaded ??= new Promise((resolve) => this.start(resolve)));
  }

  /** Stops for good: a request that is still under way must not start a watch. */
  close(): void {
    this.#loaded ??= Promise.resolve();
    this.stop();
  }
}
