import { keyOf, kinds, type KubeObject } from '@sluice/api';
import {
  ownerKeyOf,
  originSelector,
  type Effect,
  type Kind,
  type ReconcileResult,
  type WorkerCluster,
} from '@sluice/core/internal';
import { Client, WriteQueue, type ApiError, type Connection, type Log, type Write } from '@sluice/kube';
import { Cache } from '../cache/cache.ts';
import type { Runtime } from '../runtime.ts';
import { writeOf } from '../reconcile/writes.ts';
import { monitored } from './monitor.ts';

/** Not the name of our own writes, which a worker's webhooks would let pass if it shared our user. */
const FIELD_MANAGER = 'sluice-multikueue';

export interface SessionOptions {
  readonly runtime: Runtime;
  readonly name: string;
  readonly log: Log;
  readonly connection: Connection;
  readonly jobKinds: readonly Kind[];
  plan(claim: string): ReconcileResult;
  onChange(claim: string): void;
  onRefused(claim: string, problem: string): void;
  /** Called once all is listed and watched. */
  onOpen(): void;
  onFailure(error: unknown): void;
}

/** One connection to a worker, with a cache and a write queue of its own, so that it can hold up no other. */
export class Session {
  readonly cluster: NonNullable<WorkerCluster['cluster']>;
  /** By claim, why the worker will not create what it needs. */
  readonly obstacles = new Map<string, string>();
  /** The claims whose last plan writes to a status. */
  readonly awaiting = new Set<string>();
  readonly #options: SessionOptions;
  readonly #cache: Cache;
  readonly #queue: WriteQueue;
  readonly #kinds: readonly Kind[];
  #isOpen = false;

  constructor(options: SessionOptions) {
    const { clock, random, configuration, writeRules } = options.runtime;
    const { log } = options;
    this.#options = options;
    this.#kinds = [kinds.Workload, ...options.jobKinds];
    const onOpen = (count: number): void => {
      if (this.#isOpen || count < this.#kinds.length) return;
      this.#isOpen = true;
      options.onOpen();
    };
    const client = new Client(
      monitored(options.connection, clock, { onOpen, onFailure: (error) => options.onFailure(error) }),
    );
    const cache = new Cache({
      client,
      clock,
      random,
      log,
      isRequired: () => true,
      onUnreadable: (object, problem) =>
        log.warn('Cannot read an object.', { kind: object.kind, object: keyOf(object), problem }),
    });
    this.#cache = cache;
    this.#queue = new WriteQueue({
      client,
      clock,
      random,
      log,
      ...writeRules,
      plan: (claim) => this.#plan(claim),
      ...cache.forWriteQueue,
    });
    this.cluster = {
      get: <T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string) =>
        cache.find<T>(kind)?.get(keyOf({ metadata: { name, namespace } })),
      list: (kind, index, value) => cache.find<never>(kind)?.list(index, value) ?? [],
    };
    for (const kind of this.#kinds) {
      cache.watch(kind, { labelSelector: originSelector(configuration) }).listen((object, old) => {
        for (const side of [object, old]) if (side && this.#isOpen) options.onChange(claimFor(side));
      });
    }
    cache.watch(kinds.Workload).listen((copy, old) => {
      if (copy && this.#isOpen) for (const listener of options.runtime.copyListeners) listener(options.name, copy, old);
    });
    void cache.start();
  }

  /** The claims that the worker holds anything for. */
  claims(): Set<string> {
    return new Set(this.#kinds.flatMap((kind) => Array.from(this.#cache.watch(kind).values(), claimFor)));
  }

  enqueue(claim: string): void {
    this.#queue.touch(claim);
  }

  /** Its tables keep what they last held. With `settle`, it waits until nothing that was sent can still be stored. */
  async close({ settle = false } = {}): Promise<void> {
    const stopped = this.#queue.stop();
    if (settle) await stopped;
    this.#cache.stop();
    await this.#options.connection.close();
  }

  #plan(claim: string): { writes: Write[]; wakeAt?: number } {
    const { effects, wakeAt } = this.#options.plan(claim);
    if (effects.some(({ verb }) => verb === 'updateStatus')) this.awaiting.add(claim);
    else this.awaiting.delete(claim);
    if (!effects.some(({ verb }) => verb === 'create') && this.obstacles.delete(claim)) this.#options.onChange(claim);
    return { writes: effects.map((effect) => this.#writeOf(claim, effect)), wakeAt };
  }

  #writeOf(claim: string, effect: Effect): Write {
    const onRefused = ({ message }: ApiError): void => {
      if (effect.verb === 'create') this.obstacles.set(claim, message);
      this.#options.onRefused(claim, message);
      this.#options.onChange(claim);
    };
    // A creation conflicts with a namesake that is not ours, or lacks its namespace.
    const onConflict = effect.verb === 'create' ? onRefused : undefined;
    return {
      ...writeOf(effect, this.#cache.kindOf(effect.object)),
      fieldManager: FIELD_MANAGER,
      onRefused,
      onConflict,
    };
  }
}

const claimFor = (object: KubeObject): string => (object.kind === 'Workload' ? keyOf(object) : ownerKeyOf(object));
