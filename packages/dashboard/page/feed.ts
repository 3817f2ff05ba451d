// The page's copy of the rows, kept up to date from the server's stream.
import { useSyncExternalStore } from 'react';
import type { Access, Message, Rows, TableName } from '../src/protocol.ts';

export interface Table<Row> {
  readonly rows: ReadonlyMap<string, Row>;
  readonly access: Access;
}

export type Connection = 'connecting' | 'live' | 'lost' | 'clusterLost' | 'needsToken';

/** A table is absent until its first message. */
const tables: { [Name in TableName]?: Table<Rows[Name]> } = {};
let connection: Connection = 'connecting';
const listeners = new Set<() => void>();

const SILENCE_MS = 15_000;
const RETRY_MS = 1000;

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useTable<Name extends TableName>(name: Name): Table<Rows[Name]> | undefined {
  return useSyncExternalStore(subscribe, () => tables[name]);
}

export const useConnection = (): Connection => useSyncExternalStore(subscribe, () => connection);

function publish(next: Connection): void {
  connection = next;
  for (const listener of listeners) listener();
}

export function request(path: string, signal: AbortSignal, etag?: string | null): Promise<Response> {
  const token = sessionStorage.getItem('token');
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...(etag && { 'if-none-match': etag }) };
  return fetch(`/api/${path}`, { signal, headers });
}

export function signIn(token: string): void {
  sessionStorage.setItem('token', token);
  location.reload();
}

function receive(message: Message): void {
  if ('reachesCluster' in message) return publish(message.reachesCluster ? 'live' : 'clusterLost');
  const old = tables[message.table];
  const rows = new Map<string, Rows[TableName]>(message.access ? [] : old?.rows);
  for (const [key, row] of message.rows) {
    if (row) rows.set(key, row);
    else rows.delete(key);
  }
  Object.assign(tables, { [message.table]: { rows, access: message.access ?? old?.access } });
  publish(connection === 'clusterLost' ? connection : 'live');
}

/** Resolves with the status when the server ends the stream, which it does when the caller's rights change. */
async function readFeed(): Promise<number> {
  const silence = new AbortController();
  const { status, ok, body } = await request('feed', silence.signal);
  if (!ok || !body) return status;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let partial = ''; ;) {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return status;
    const lines = value.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.splice(-1).join('');
    for (const line of lines) receive(JSON.parse(line) as Message);
  }
}

export async function followCluster(): Promise<void> {
  for (;;) {
    const status = await readFeed().catch(() => undefined);
    if (status === 401) return publish('needsToken');
    if (status !== 200) publish('lost');
    await sleep(RETRY_MS);
  }
}
