import { keyOf, type KubeObject } from '@sluice/api';
import type { Kind } from '@sluice/core';
import { Informer, systemClock, type Client, type Log } from '@sluice/kube';

export interface TableOptions<T> {
  readonly fieldSelector?: string;
  trim?(this: void, object: T): T;
  onChange?(this: void, key: string, object: T | undefined, old: T | undefined): void;
}

/** The objects of one kind, from `start` on. */
export class Table<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  readonly objects = new Map<string, T>();
  /** The keys of those that are left out of `objects`. */
  readonly unreadable = new Set<string>();
  readonly #informer: Informer;
  #state: 'listing' | 'current' | 'outdated' = 'listing';

  constructor(kind: Kind<T>, client: Client, log: Log, { fieldSelector, trim, onChange }: TableOptions<T>) {
    const put = (key: string, object: T | undefined): void => {
      const old = this.objects.get(key);
      this.unreadable.delete(key);
      if (object) this.objects.set(key, object);
      else this.objects.delete(key);
      if (object ?? old) onChange?.(key, object, old);
    };
    this.kind = kind;
    this.#informer = new Informer({
      type: kind,
      fieldSelector,
      client,
      log,
      clock: systemClock,
      random: Math.random,
      onChange: (stored) => {
        const { data } = kind.schema.safeParse(stored);
        put(keyOf(stored), data && (trim?.(data) ?? data));
        if (data) return;
        this.unreadable.add(keyOf(stored));
        log.warn('Cannot read an object, so it is not shown.', { kind: kind.kind, object: keyOf(stored) });
      },
      onDelete: (stored) => put(keyOf(stored), undefined),
      onCurrent: () => (this.#state = 'current'),
      onFailure: () => {
        if (this.#state === 'current') this.#state = 'outdated';
      },
    });
  }

  /** Whether it was complete, and can no longer be followed. It keeps what it had. */
  get isOutdated(): boolean {
    return this.#state === 'outdated';
  }

  /** Resolves when it is complete. */
  start(): Promise<void> {
    this.#informer.start();
    return this.#informer.synced;
  }

  stop(): void {
    this.#informer.stop();
  }
}
