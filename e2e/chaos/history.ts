import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';

import { keyOf } from '@sluice/api';
import type { Change, Stored } from '@sluice/manager/cluster';

const KEPT = /^\/registry\/(?:kueue\.x-k8s\.io\/(\w+)|(jobs|pods|leases))\//;

export const encoded = (text: string) => Buffer.from(text).toString('base64');
const decoded = (base64: string) => Buffer.from(base64, 'base64').toString();

export async function askEtcd(etcd: string, path: string, body: object, signal?: AbortSignal) {
  const response = await fetch(`${etcd}/v3/${path}`, { method: 'POST', body: JSON.stringify(body), signal });
  if (!response.ok) throw new Error(`etcd refuses ${path}: ${await response.text()}`);
  return response;
}

/** Every commit in its order, read from etcd itself: a watch through the API server would skip some at each restart. */
export class History {
  revision = 0;
  commits = 0;
  readonly listeners = new Set<(change: Change) => void>();
  readonly #tables = new Map<string, Map<string, Stored>>();
  readonly #stopping = new AbortController();

  constructor(etcd: string) {
    void this.#follow(etcd);
  }

  get(plural: string, metadata) {
    return this.#tables.get(plural)?.get(keyOf({ metadata }));
  }

  list(plural: string) {
    return [...(this.#tables.get(plural)?.values() ?? [])];
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #follow(etcd: string): Promise<void> {
    while (!this.#stopping.signal.aborted) {
      for await (const { events = [], compact_revision: compacted } of this.#watch(etcd)) {
        if (compacted) throw new Error(`The history has a gap from revision ${this.revision} to ${compacted}.`);
        for (const event of events) this.#apply(event);
      }
      await setTimeout(200);
    }
  }

  /** Follows etcd's watch until etcd goes away. */
  async *#watch(etcd: string) {
    const range = { key: encoded('/registry/'), range_end: encoded('/registry0'), start_revision: this.revision + 1 };
    try {
      const { body } = await askEtcd(etcd, 'watch', { create_request: range }, this.#stopping.signal);
      for await (const line of createInterface({ input: Readable.fromWeb(body) })) yield JSON.parse(line).result ?? {};
    } catch {
      return;
    }
  }

  #apply({ type, kv }): void {
    this.revision = Number(kv.mod_revision);
    const key = decoded(kv.key);
    const [prefix, custom, plural = custom] = KEPT.exec(key) ?? [];
    if (!plural) return;
    const table = this.#tables.get(plural) ?? new Map<string, Stored>();
    this.#tables.set(plural, table);
    const name = key.slice(prefix.length);
    const [before, after] = [table.get(name), type === 'DELETE' ? undefined : JSON.parse(decoded(kv.value))];
    if (after) table.set(name, after);
    else table.delete(name);
    this.commits++;
    for (const listener of this.listeners) listener({ version: this.revision, plural, before, after });
  }
}
