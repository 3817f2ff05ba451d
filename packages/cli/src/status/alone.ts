// `status` without the manager.
import { once } from 'node:events';
import { kinds, parseStored, type KubeObject } from '@sluice/api';
import type { Kind } from '@sluice/core';
import { hasStatus, pathOf, Reflector, silentLog, systemClock, type Client, type Log } from '@sluice/kube';
import { LiveCluster, statusOf, type ClusterStatus, type StatusOptions } from '@sluice/simulator';
import { findConfiguration, listParsed } from '../answers/live.ts';
import type { Cluster } from '../cluster/open.ts';
import { configurationOf } from '../files/configuration.ts';

export interface StatusSource {
  status(): ClusterStatus;
  /** Rejects while a watch fails. */
  readonly current: () => Promise<ClusterStatus>;
}

/** Lists what the user may read. With a signal, it keeps that up to date until then. */
export async function readStatus(
  { client }: Cluster,
  options: StatusOptions,
  signal: AbortSignal | undefined,
): Promise<StatusSource> {
  const readable = await readableKinds(client, options.waiting > 0);
  const configSource = readable.includes(kinds.Workload) ? await findConfiguration(client) : undefined;
  const live = new LiveCluster(configurationOf(configSource));
  let failure: string | undefined;
  const note = (message?: string): void => void (failure = message);
  const log: Log = { ...silentLog, warn: note, error: note, info: () => note() };

  async function read(type: Kind): Promise<void> {
    if (!signal) return live.update(await listParsed(client, type), [], Date.now());
    const parse = (stored: KubeObject): { object?: KubeObject } => parseStored(type, stored);
    const store = new Reflector({ client, type, log, clock: systemClock, random: Math.random, parse });
    store.listen((object, old) => live.update(object ? [object] : [], old && !object ? [old] : [], Date.now()));
    store.start();
    await Promise.race([store.listed(), once(signal, 'abort').then(() => store.stop())]);
  }
  await Promise.all(readable.map(read));
  const status = (): ClusterStatus => statusOf(live, options);
  return { status, current: async () => (failure === undefined ? status() : Promise.reject(new Error(failure))) };
}

/** Only ClusterQueues are required. Someone who may read less than all still gets the usage and the counts. */
async function readableKinds(client: Client, namesWorkloads: boolean): Promise<Kind[]> {
  const mayRead = async (type: Kind): Promise<boolean> => {
    try {
      await client.request({ method: 'GET', path: pathOf(type), query: { limit: 1 } });
      return true;
    } catch (error) {
      // A cluster that Kueue runs has no QueuePolicies.
      if (type === kinds.QueuePolicy && hasStatus(error, 404)) return false;
      if (type === kinds.ClusterQueue || !hasStatus(error, 403)) throw error;
      console.error(`You may not list all ${type.kind.replace(/y$/, 'ie')}s, so what they would add is left out.`);
      return false;
    }
  };
  const readable: Kind[] = [];
  for (const type of [kinds.ClusterQueue, kinds.Cohort, kinds.QueuePolicy])
    if (await mayRead(type)) readable.push(type);
  const readsWorkloads = namesWorkloads && (await mayRead(kinds.LocalQueue)) && (await mayRead(kinds.Workload));
  return readsWorkloads ? [...readable, kinds.LocalQueue, kinds.Workload] : readable;
}
