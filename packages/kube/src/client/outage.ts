import { type Log, messageOf } from '../runtime/log.ts';
import type { Client } from './client.ts';

/** Those who are waiting for a client's server to answer again. */
const waitingForServer = new WeakMap<Client, Set<object>>();

/** Logs an outage once, however many informers and queues share the client. */
export function noteOutage(client: Client, member: object, log: Log, error: unknown): void {
  const members = waitingForServer.get(client) ?? new Set();
  if (members.size === 0) log.warn('Cannot reach the API server; retrying.', { error: messageOf(error) });
  waitingForServer.set(client, members.add(member));
}

export function noteAnswer(client: Client, member: object, log: Log): void {
  const members = waitingForServer.get(client);
  if (members?.delete(member) && members.size === 0) log.info('The API server answers again.');
}
