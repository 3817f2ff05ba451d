import type { ServerResponse } from 'node:http';
import { setInterval } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { constants, createGzip } from 'node:zlib';
import { hideNames } from '@sluice/simulator';
import type { Mirror } from '../mirror/mirror.ts';
import type { Access, Message, TableName, WorkloadRow } from '../protocol.ts';
import { covers, scopeOf, type Rights, type Scope } from '../rights.ts';

export interface FeedOptions {
  readonly mirror: Mirror;
  /** Called again periodically, since a token can expire and rights can change. */
  identify(): Promise<Rights>;
  reachesCluster(): boolean;
}

interface Scopes {
  readonly list: Scope;
  readonly watch: Scope;
}

const FLUSH_MS = 200;
const FLUSHES_PER_HEARTBEAT = 10;
const FLUSHES_PER_REVIEW = 150;

/** Sends each table in full and then its changes, until the caller leaves or their rights change. */
export async function serveFeed(response: ServerResponse, options: FeedOptions): Promise<void> {
  const { mirror } = options;
  const may = await options.identify();
  // Each message is flushed, and a compression of 1 costs the server next to nothing.
  const stream = createGzip({ level: 1, flush: constants.Z_SYNC_FLUSH });
  stream.pipe(response.writeHead(200, { 'content-type': 'application/x-ndjson', 'content-encoding': 'gzip' }));
  const access = new Map<TableName, Scopes>();
  const changed = new Map<TableName, Set<string>>();

  function send(table: TableName, keys: Iterable<string>, first?: Access): void {
    const { rows } = mirror.listed[table];
    const scope = table === 'workloads' ? access.get(table)?.list : undefined;
    const shown = (row: string | undefined): string =>
      row && typeof scope === 'object' ? withNamesOf(scope, row) : (row ?? 'null');
    const entries = Array.from(keys, (key) => `[${JSON.stringify(key)},${shown(rows.get(key))}]`);
    stream.write(`{"table":"${table}",${first ? `"access":"${first}",` : ''}"rows":[${entries.join()}]}\n`);
  }

  function listener(table: TableName, key: string): void {
    const { list, watch } = access.get(table) ?? {};
    if (list && watch && covers(list, key) && covers(watch, key))
      changed.set(table, (changed.get(table) ?? new Set()).add(key));
  }

  mirror.listeners.add(listener);
  try {
    for (const table of Object.keys(mirror.listed) as TableName[]) {
      const { list, watch } = await accessTo(table, mirror, may);
      access.set(table, { list, watch });
      const keys = mirror.listed[table].rows.keys().filter((key) => covers(list, key));
      const isNothing = list !== 'everywhere' && list.size === 0;
      const isLive = watch === 'everywhere' || (list !== 'everywhere' && list.isSubsetOf(watch));
      send(table, keys, isNothing ? 'none' : isLive ? 'live' : 'listOnly');
    }
    let flushes = 0;
    for await (const _ of setInterval(FLUSH_MS)) {
      if (response.destroyed) return;
      if (++flushes % FLUSHES_PER_REVIEW === 0 && !(await isAccessUnchanged(access, options))) return;
      // A slow reader gets fewer messages, not a growing buffer.
      if (stream.writableNeedDrain) continue;
      for (const [table, keys] of changed) send(table, keys);
      changed.clear();
      if (flushes % FLUSHES_PER_HEARTBEAT !== 1) continue;
      stream.write(`${JSON.stringify({ reachesCluster: options.reachesCluster() } satisfies Message)}\n`);
    }
  } finally {
    mirror.listeners.delete(listener);
    stream.end();
  }
}

/** A Workload's message may name the job that preempted it. */
function withNamesOf(namespaces: ReadonlySet<string>, json: string): string {
  const row = JSON.parse(json) as WorkloadRow;
  return JSON.stringify({ ...row, message: row.message && hideNames(row.message, (name) => namespaces.has(name)) });
}

async function accessTo(name: TableName, { listed }: Mirror, may: Rights): Promise<Scopes> {
  const { table, rows } = listed[name];
  await Promise.all([table.load(), listed.localqueues.table.load()]);
  // A namespace with a queue may get its first Workload at any time.
  const keys = [...rows.keys(), ...listed.localqueues.rows.keys()];
  const list = await scopeOf(may, 'list', table.kind, keys);
  const listable = keys.filter((key) => covers(list, key));
  return { list, watch: await scopeOf(may, 'watch', table.kind, listable) };
}

async function isAccessUnchanged(access: ReadonlyMap<TableName, Scopes>, options: FeedOptions): Promise<boolean> {
  const may = await options.identify();
  for (const [table, old] of access)
    if (!isDeepStrictEqual(await accessTo(table, options.mirror, may), old)) return false;
  return true;
}
