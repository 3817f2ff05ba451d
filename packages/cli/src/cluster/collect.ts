import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';

import { keyOf, type KubeObject, type ResourceType } from '@sluice/api';
import { type Client, Informer, type Log, systemClock } from '@sluice/kube';

/** The part that `keep` returns of every object of a kind, by `keyOf`. One for which it returns nothing is left out. */
export type Collect = <Kept>(
  type: ResourceType,
  keep: (object: never) => Kept | undefined,
) => Promise<ReadonlyMap<string, Kept>>;

/** Reads once. */
export function listing(client: Client): Collect {
  return async <Kept>(type: ResourceType, keep: (object: never) => Kept | undefined) => {
    const objects = new Map<string, Kept>();
    for await (const { items } of client.pages(type)) {
      for (const object of items) {
        const kept = keep(object as never);
        if (kept !== undefined) objects.set(keyOf(object), kept);
      }
    }
    return objects;
  };
}

export interface Watching {
  readonly client: Client;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Called when what is kept has changed, and not for a change to anything else. */
  readonly onChange: () => void;
}

/** Keeps each map up to date, until the signal. */
export function mirroring({ client, log, signal, onChange }: Watching): Collect {
  return async <Kept>(type: ResourceType, keep: (object: never) => Kept | undefined) => {
    const objects = new Map<string, Kept>();
    const store = (object: KubeObject, kept: Kept | undefined): void => {
      const key = keyOf(object);
      if (isDeepStrictEqual(objects.get(key), kept)) return;
      if (kept === undefined) objects.delete(key);
      else objects.set(key, kept);
      onChange();
    };
    const informer = new Informer({
      client,
      type,
      log,
      clock: systemClock,
      random: Math.random,
      onChange: (object) => store(object, keep(object as never)),
      onDelete: (object) => store(object, undefined),
    });
    informer.start();
    await Promise.race([informer.synced, once(signal, 'abort').then(() => informer.stop())]);
    return objects;
  };
}
