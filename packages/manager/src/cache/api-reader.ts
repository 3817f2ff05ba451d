import type { KubeObject, ResourceType } from '@sluice/api';
import { setIn } from '@sluice/core';
import { Discovery, hasStatus, isUninstalled, type Client, type ObjectRef } from '@sluice/kube';
import type { Cache } from './cache.ts';
import { View, type LiveObjects, type LiveRead } from './view.ts';

/** Reads single objects from the API server, past the cache. */
export class ApiReader {
  readonly discovery: Discovery;
  readonly #client: Client;
  readonly #cache: Cache;

  constructor(client: Client, cache: Cache) {
    this.discovery = new Discovery(client);
    this.#client = client;
    this.#cache = cache;
  }

  async typeOf(type: Pick<ResourceType, 'apiVersion' | 'kind'>): Promise<ResourceType | undefined> {
    return this.#cache.find(type)?.kind ?? this.discovery.typeOf(type);
  }

  /** The spec and status are left out, since no schema has read them. */
  async read({ reference, namespace }: LiveRead): Promise<KubeObject | undefined> {
    const type = await this.typeOf(reference);
    const found = type && (await this.#get(type, { namespace, name: reference.name }));
    return found && setIn(setIn(found, ['spec'], undefined), ['status'], undefined);
  }

  /** Repeats a decision until it has every live object that it asks for. */
  async decide<Result>(decide: (cluster: View) => Result): Promise<Result> {
    const liveObjects: LiveObjects = new Map();
    for (;;) {
      const view = new View(this.#cache, liveObjects);
      const result = decide(view);
      if (!view.pendingRead) return result;
      liveObjects.set(view.pendingRead.id, await this.read(view.pendingRead));
    }
  }

  async #get(type: ResourceType, ref: ObjectRef): Promise<KubeObject | undefined> {
    try {
      return await this.#client.get(type, ref);
    } catch (error) {
      if (hasStatus(error, 404) && (await isUninstalled(this.#client, type))) return undefined;
      throw error;
    }
  }
}
