// A whole manager on an API server in memory. Each turn of its event loop is timed, and the server's work is not.
import { setImmediate } from 'node:timers/promises';
import { defaultConfiguration, keyOf, timestamp, type ConfigurationInput, type KubeObject } from '@sluice/api';
import type { Adapter } from '@sluice/core';
import { ApiError, silentLog, type ApiRequest, type Clock, type WatchEvent, type WatchRequest } from '@sluice/kube';
import { Controller } from '@sluice/manager';
import { NOW } from './objects.ts';

type Json = Record<string, unknown>;
export type Stored = KubeObject & { status?: { phase?: string } };

/** One way, between the manager and the server. */
const LATENCY_MS = 2;
/** About what one read of a socket brings. */
const BYTES_AT_ONCE = 65_536;

const isObject = (value: unknown): value is Json => typeof value === 'object' && !!value && !Array.isArray(value);

function cpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

/** A JSON merge patch. Conditions merge by type, which is all of a server-side apply that these loads need. */
function merged(old: unknown, patch: unknown, field = ''): unknown {
  if (field === 'conditions' && Array.isArray(old) && Array.isArray(patch))
    return [...new Map([...(old as Json[]), ...(patch as Json[])].map((one) => [one['type'], one])).values()];
  if (!isObject(patch)) return patch;
  const result: Json = isObject(old) ? { ...old } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value, key);
  }
  return result;
}

/** The manager selects by one label, and by whether a Pod has ended. */
function isSelected({ metadata, status }: Stored, { labelSelector, fieldSelector }: ApiRequest['query'] = {}): boolean {
  if (fieldSelector && ['Succeeded', 'Failed'].includes(status?.phase ?? '')) return false;
  if (typeof labelSelector !== 'string') return true;
  return labelSelector.replace(/^!|=.*/g, '') in (metadata.labels ?? {}) !== labelSelector.startsWith('!');
}

export interface Cost {
  /** The manager's CPU time. */
  readonly ms: number;
  readonly longestTurn: number;
}

interface Task {
  readonly at: number;
  readonly isMetered: boolean;
  run?: () => void;
}

export class MeteredManager {
  readonly controller: Controller;
  /** Plays the other controllers of the cluster. */
  onStored: (plural: string, object: Stored) => void = () => {};
  readonly #tables = new Map<string, Map<string, Stored>>();
  readonly #watches: { plural: string; request: WatchRequest; lines: string[] }[] = [];
  readonly #lists: Stored[][] = [];
  /** The next task is the last. */
  readonly #tasks: Task[] = [];
  #version = 0;
  /** Time passes while the manager computes, and jumps while it waits. */
  #elapsed = 0;
  #turnBegan: number | undefined;

  constructor(adapters: readonly Adapter[], settings: ConfigurationInput = {}) {
    const monotonic = (): number => this.#elapsed + (this.#turnBegan ? performance.now() - this.#turnBegan : 0);
    const clock: Clock = {
      now: () => NOW + Math.floor(monotonic()),
      monotonic,
      after: (ms, run) => this.#at(monotonic() + ms, true, run),
      soon: (run) => void this.#at(monotonic(), true, run),
    };
    this.controller = new Controller({
      configuration: defaultConfiguration(settings),
      adapters,
      clock,
      random: Math.random,
      log: {
        ...silentLog,
        error(message, fields) {
          console.error(message, fields);
          process.exitCode = 1;
        },
      },
      transport: { request: (request) => this.#request(request), watch: (request) => this.#watch(request) },
    });
  }

  all<T extends KubeObject>(plural: string): T[] {
    return [...this.#table(plural).values()] as T[];
  }

  /** Creates an object, or patches it. */
  store(plural: string, patch: Pick<KubeObject, 'metadata'> & object): Stored {
    const old = this.#table(plural).get(keyOf(patch));
    const uid = `00000000-0000-4000-8000-${String(++this.#version).padStart(12, '0')}`;
    const birth = { metadata: { uid, creationTimestamp: timestamp(NOW + this.#elapsed) } };
    const generation = (old?.metadata.generation ?? 0) + Number('spec' in patch);
    const versions = { metadata: { resourceVersion: String(this.#version), generation } };
    const object = merged(merged(old ?? birth, patch), versions) as Stored;
    this.#table(plural).set(keyOf(object), object);
    for (const watch of this.#watches.filter((one) => one.plural === plural)) {
      const [was, is] = [old, object].map((side) => side && isSelected(side, watch.request.query));
      if (!was && !is) continue;
      const event = { type: is ? (was ? 'MODIFIED' : 'ADDED') : 'DELETED', object };
      if (watch.lines.push(JSON.stringify(event)) === 1) this.#deliver(watch.request, watch.lines);
    }
    this.onStored(plural, object);
    return object;
  }

  /** Runs a step of another controller. */
  later(ms: number, run: () => void): void {
    this.#at(this.#elapsed + ms, false, run);
  }

  /** Runs a step of the manager, and all that follows until `isDone`, which is asked once a second. */
  async settle(step: () => unknown = () => {}, isDone: () => boolean = () => true): Promise<Cost> {
    const cost = { ms: 0, longestTurn: 0 };
    this.#at(this.#elapsed, true, step);
    const giveUpAt = this.#elapsed + 1_200_000;
    do {
      if (this.#elapsed > giveUpAt) throw new Error('The manager did not settle.');
      const end = this.#elapsed + 1000;
      for (let task = this.#tasks.at(-1); task && task.at <= end; task = this.#tasks.at(-1)) {
        this.#tasks.pop();
        this.#elapsed = Math.max(this.#elapsed, task.at);
        const ms = await this.#run(task);
        cost.ms += ms;
        cost.longestTurn = Math.max(cost.longestTurn, ms);
        this.#elapsed += ms;
      }
      this.#elapsed = Math.max(this.#elapsed, end);
    } while (!isDone());
    return cost;
  }

  async #run({ isMetered, run }: Task): Promise<number> {
    if (!isMetered || !run) return (run?.(), 0);
    const before = cpuMs();
    this.#turnBegan = performance.now();
    run();
    await setImmediate();
    this.#turnBegan = undefined;
    return cpuMs() - before;
  }

  #at(at: number, isMetered: boolean, run: () => void): () => void {
    const task: Task = { at, isMetered, run };
    // Setting a timer is part of the manager's time, so the search must be quick.
    let [low, high] = [0, this.#tasks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#tasks[middle]!.at > at) low = middle + 1;
      else high = middle;
    }
    this.#tasks.splice(low, 0, task);
    return () => (task.run = undefined);
  }

  #table(plural: string): Map<string, Stored> {
    const table = this.#tables.get(plural) ?? new Map<string, Stored>();
    this.#tables.set(plural, table);
    return table;
  }

  #deliver(request: WatchRequest, lines: string[]): void {
    this.#at(this.#elapsed + LATENCY_MS, true, () => {
      let bytes = 0;
      const count = lines.findIndex((line) => (bytes += line.length) > BYTES_AT_ONCE) + 1 || lines.length;
      const chunk = lines.splice(0, count);
      if (lines.length > 0) this.#deliver(request, lines);
      for (const line of chunk) request.onEvent(JSON.parse(line) as WatchEvent);
    });
  }

  #watch(request: WatchRequest): Promise<void> {
    this.#watches.push({ plural: request.path.split('/').at(-1)!, request, lines: [] });
    request.onOpen();
    return new Promise(() => {});
  }

  #request(request: ApiRequest): Promise<unknown> {
    const { promise, resolve, reject } = Promise.withResolvers();
    this.later(LATENCY_MS, () => {
      const answer = this.#serve(request);
      const text = JSON.stringify(answer);
      this.#at(this.#elapsed + LATENCY_MS, true, () =>
        answer instanceof ApiError ? reject(answer) : resolve(JSON.parse(text)),
      );
    });
    return promise;
  }

  #serve({ method, path, query, body }: ApiRequest): unknown {
    const [, namespace, plural = '', name] = /v1(?:beta\d|alpha\d)?(?:\/namespaces\/([^/]+))?\/([^/]+)\/?([^/]*)/.exec(
      path,
    )!;
    if (plural === 'events') return body;
    if (method === 'POST') return this.store(plural, body as Stored);
    if (!name) {
      const token = Number(
        query?.['continue'] ?? this.#lists.push(this.all(plural).filter((one) => isSelected(one, query))) - 1,
      );
      const list = this.#lists[token]!;
      const items = list.splice(0, Number(query?.['limit'] ?? Infinity));
      return {
        metadata: { resourceVersion: String(this.#version), continue: list.length > 0 ? String(token) : undefined },
        items,
      };
    }
    const old = this.#table(plural).get(keyOf({ metadata: { namespace, name } }));
    if (!old) return new ApiError(404, 'NotFound', `${plural} "${name}" not found`);
    if (method === 'GET') return old;
    if (method !== 'PATCH') throw new Error(`The server in memory cannot ${method} ${path}.`);
    const { metadata } = body as Stored;
    if (metadata.resourceVersion !== old.metadata.resourceVersion) return new ApiError(409, 'Conflict', 'modified');
    return this.store(plural, { ...(body as Stored), metadata: { ...metadata, namespace, name } });
  }
}
