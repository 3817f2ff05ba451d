import { once } from 'node:events';

import { keyOf, type KubeObject, type ResourceType } from '@sluice/api';
import { type Client, type Log, Reflector, systemClock } from '@sluice/kube';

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
    const parse = (stored: KubeObject): { object?: Kept } => ({ object: keep(stored as never) });
    const store = new Reflector({ client, type, log, clock: systemClock, random: Math.random, parse });
    store.listen(onChange);
    store.start();
    await Promise.race([store.listed(), once(signal, 'abort').then(() => store.stop())]);
    return store.objects;
  };
}
