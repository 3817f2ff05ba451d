import { keyOf, kinds, type KubeObject } from '@sluice/api';
import {
  controllerOf,
  originSelector,
  ownerKeyOf,
  type Effect,
  type Kind,
  type ReconcileResult,
  type WorkerCluster,
} from '@sluice/core/internal';
import { Client, WriteQueue, type ApiError, type Connection, type Log, type Write, type WritePlan } from '@sluice/kube';
import { Cache } from '../cache/cache.ts';
import { writeOf } from '../reconcile/writes.ts';
import type { Runtime } from '../runtime.ts';
import { hubIdentityOf, type HubIdentity } from './hub-identity.ts';
import type { HubQuota } from './hub-quota.ts';
import { monitored } from './monitor.ts';

/** Not the name of our own writes, which a worker's webhooks would let pass if it shared our user. */
const FIELD_MANAGER = 'sluice-multikueue';

export interface SessionHooks {
  readonly quota: HubQuota;
  jobKinds(): readonly Kind[];
  reconcile(key: string): ReconcileResult;
  onChange(key: string): void;
  onRefused(key: string, problem: string): void;
}

interface SessionOptions extends SessionHooks {
  readonly runtime: Runtime;
  readonly name: string;
  readonly log: Log;
  readonly connection: Connection;
  /** Called once all is listed and watched. */
  onOpen(): void;
  onFailure(error: unknown): void;
}

/** One connection to a worker, with a cache and a write queue of its own, so that it can hold up no other. */
export class Session {
  readonly cluster: NonNullable<WorkerCluster['cluster']>;
  /** By key, why the worker will not create what it needs. */
  readonly createErrors = new Map<string, string>();
  /** The keys whose last reconcile writes to a status. */
  readonly pendingStatusWrites = new Set<string>();
  readonly #options: SessionOptions;
  readonly #cache: Cache;
  readonly #queue: WriteQueue;
  readonly #kinds: readonly Kind[];
  readonly #hub: HubIdentity;
  #isOpen = false;

  constructor(options: SessionOptions) {
    const { clock, random, configuration, writeRules } = options.runtime;
    const { log } = options;
    this.#options = options;
    this.#hub = hubIdentityOf(options.runtime);
    const { owns } = this.#hub;
    this.#kinds = [kinds.Workload, ...options.jobKinds()];
    const onOpen = (count: number): void => {
      if (this.#isOpen || count < this.#kinds.length + options.quota.kinds.length) return;
      this.#isOpen = true;
      options.onOpen();
    };
    const transport = monitored(options.connection, clock, { onOpen, onFailure: (error) => options.onFailure(error) });
    const context = { client: new Client(transport), clock, random, log };
    const cache = new Cache({
      ...context,
      isRequired: () => true,
      onUnreadable: (object, problem) =>
        log.warn('Cannot read an object.', { kind: object.kind, object: keyOf(object), problem }),
    });
    this.#cache = cache;
    this.#queue = new WriteQueue({ ...context, ...writeRules, ...cache.forWriteQueue, plan: (key) => this.#plan(key) });
    this.cluster = {
      get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
        const found = cache.find<T>(kind)?.get(keyOf({ metadata: { name, namespace } }));
        return found && owns(found) ? found : undefined;
      },
      list: (kind, index, value) => cache.find<never>(kind)?.list(index, value).filter(owns) ?? [],
    };
    for (const kind of this.#kinds) {
      cache.watch(kind, { labelSelector: originSelector(configuration) }).listen((object, old) => {
        for (const side of [object, old]) if (side && this.#isOpen) options.onChange(keyFor(this.#jobOf(side)));
      });
    }
    for (const kind of options.quota.kinds) {
      cache.watch(kind).listen((queue, old) => {
        const [now, before] = [queue, old].map((side) => side && [side.metadata.uid, side.metadata.generation].join());
        if (this.#isOpen && now !== before) options.quota.refresh();
      });
    }
    cache.watch(kinds.Workload).listen((copy, old) => {
      if (copy && owns(copy) && this.#isOpen)
        for (const listener of options.runtime.copyListeners) listener(options.name, copy, old);
    });
    void cache.start();
  }

  /** The keys of the Workloads, and the UIDs of the jobs, that the worker has any object of. */
  ownerKeys(): Set<string> {
    return new Set(this.#kinds.flatMap((kind) => Array.from(this.#cache.watch(kind).values(), keyFor)));
  }

  enqueue(key: string): void {
    this.#queue.touch(key);
  }

  /** The cache keeps what it last held. With `settle`, it waits until nothing that was sent can still be stored. */
  async close({ settle = false } = {}): Promise<void> {
    const stopped = this.#queue.stop();
    if (settle) await stopped;
    this.#cache.stop();
    await this.#options.connection.close();
  }

  /** A child keeps the name of the Workload that its job had at first, so it is known by that job. */
  #jobOf(object: KubeObject): KubeObject {
    const owner = object.kind === 'Workload' ? undefined : controllerOf(object);
    return (owner && this.#cache.find(owner)?.get(`${object.metadata.namespace}/${owner.name}`)) ?? object;
  }

  #plan(key: string): WritePlan {
    const { effects, wakeAt } = this.#options.reconcile(key);
    if (effects.some(({ verb }) => verb === 'updateStatus')) this.pendingStatusWrites.add(key);
    else this.pendingStatusWrites.delete(key);
    if (!effects.some(({ verb }) => verb === 'create') && this.createErrors.delete(key)) this.#options.onChange(key);
    return { writes: effects.map((effect) => this.#writeOf(key, effect)), wakeAt };
  }

  #writeOf(key: string, effect: Effect): Write {
    const onRefused = ({ message }: ApiError): void => {
      if (effect.verb === 'create') this.createErrors.set(key, message);
      this.#options.onRefused(key, message);
      this.#options.onChange(key);
    };
    // A creation conflicts with a namesake that is not ours, or lacks its namespace.
    const onConflict = effect.verb === 'create' ? onRefused : undefined;
    const write = writeOf(this.#hub.mark(effect), this.#cache.kindOf(effect.object));
    return { ...write, fieldManager: FIELD_MANAGER, onRefused, onConflict };
  }
}

const keyFor = (object: KubeObject): string => (object.kind === 'Workload' ? keyOf(object) : ownerKeyOf(object));
