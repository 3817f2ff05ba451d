import { defined, type KubeObject } from '@sluice/api';
import { typeKey, type Kind, type Reference } from '@sluice/core/internal';
import type { WriteQueueOptions } from '@sluice/kube';
import { Watch, type WatchContext, type WatchOptions } from './watch.ts';

type Typed = Pick<Reference, 'apiVersion' | 'kind'>;

/** One change of a watched object. At least one side is there. */
export type Change = readonly [object: KubeObject | undefined, old: KubeObject | undefined];

export interface CacheOptions extends Omit<WatchContext, 'isRequired' | 'touch'> {
  /** Whether it is a failure if the kind is not installed. Otherwise it is then empty. */
  isRequired(kind: Kind): boolean;
  /** How to change an object of the kind, so that its watch can catch up without a list. */
  touchOf?(kind: Kind): WatchContext['touch'];
  /** Called with the dependencies that a change has made stale. */
  onInvalidate?(dependencies: readonly string[], change: Change): void;
}

/** The watched part of the cluster, parsed once as it arrives. */
export class Cache {
  /** Lets a write queue read the cached versions, and put its responses in the cache. */
  readonly forWriteQueue: Pick<WriteQueueOptions, 'versionOf' | 'acknowledge'> = {
    versionOf: (write) => this.find(write.type)?.informer?.versionOf(write),
    acknowledge: (type, object) => this.find(type)?.informer?.acknowledge(object),
  };
  readonly #options: CacheOptions;
  /** A kind's shared watch is under its type key, and a private one under its own `kind` object. */
  readonly #watches = new Map<string | Typed, Watch>();
  readonly #failing = new Set<Watch>();
  readonly #healthListeners: ((watch: Watch) => void)[] = [];
  #isStarted = false;

  constructor(options: CacheOptions) {
    this.#options = options;
  }

  /** The shared watch of a kind. The first call for a kind sets it up, with that call's options. */
  watch<T extends KubeObject>(kind: Kind<T>, options: WatchOptions<T> = {}): Watch<T> {
    const known = this.find<T>(kind);
    if (known) return known;
    const watch = this.#add(typeKey(kind), kind, options);
    if (this.#isStarted) watch.start();
    return watch;
  }

  /** A watch that its owner starts and stops, beside any other of that kind. Lookups reach it through its `kind`. */
  watchPrivately<T extends KubeObject>(kind: Kind<T>, options: WatchOptions<T>): Watch<T> {
    const own = { ...kind };
    return this.#add(own, own, options);
  }

  /** All that is watched, or may be. The manager's rights to read are derived from this. */
  watches(): Watch[] {
    return [...this.#watches.values()];
  }

  find<T extends KubeObject = KubeObject>(type: Typed): Watch<T> | undefined {
    return (this.#watches.get(type) ?? this.#watches.get(typeKey(type))) as Watch<T> | undefined;
  }

  kindOf(type: Typed): Kind {
    return defined(this.find(type), 'an object is written whose kind is not watched').kind;
  }

  isFailing(type: Typed): boolean {
    return this.#failing.size > 0 && this.find(type)?.failure !== undefined;
  }

  /** The failing watches without which nothing may be decided. */
  failingRequired(): Watch[] {
    return [...this.#failing].filter(({ isOptional }) => !isOptional);
  }

  /** Reports each failure to list or watch a kind, and the end of one. */
  listenToHealth(listener: (watch: Watch) => void): void {
    this.#healthListeners.push(listener);
  }

  listenToRecovery(listener: () => void): void {
    this.listenToHealth(({ failure }) => failure === undefined && listener());
  }

  /** Resolves when every kind has been listed, also those first watched meanwhile. An optional one may fail instead. */
  async start(): Promise<void> {
    if (!this.#isStarted) for (const [key, watch] of this.#watches) if (typeof key === 'string') watch.start();
    this.#isStarted = true;
    const next = (): Watch | undefined => this.awaited().find(({ isListed }) => !isListed);
    for (let watch = next(); watch; watch = next()) await watch.listed();
  }

  /** The watches that `start` or `refresh` is waiting for. */
  awaited(): Watch[] {
    return this.watches().filter(({ isAwaited }) => isAwaited);
  }

  /** Resolves when every kind has every change from before this call. */
  async refresh(): Promise<void> {
    await Promise.all(this.watches().map((watch) => watch.listed({ afresh: true })));
    await this.start();
  }

  stop(): void {
    for (const watch of this.#watches.values()) watch.stop();
  }

  #add<T extends KubeObject>(key: string | Typed, kind: Kind<T>, options: WatchOptions<T>): Watch<T> {
    const onHealth = (): void => {
      if (watch.failure === undefined) this.#failing.delete(untyped);
      else this.#failing.add(untyped);
      for (const listener of this.#healthListeners) listener(untyped);
    };
    const ofKind = { isRequired: this.#options.isRequired(kind), touch: this.#options.touchOf?.(kind) };
    const watch = new Watch(kind, options, { ...this.#options, ...ofKind, onHealth });
    watch.listen((object, old) => {
      const dependencies = [object, old].flatMap((side) => (side ? watch.dependenciesOn(side) : []));
      this.#options.onInvalidate?.(dependencies, [object, old]);
    });
    const untyped = watch as unknown as Watch;
    this.#watches.set(key, untyped);
    return watch;
  }
}
