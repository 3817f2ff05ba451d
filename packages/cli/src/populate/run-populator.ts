import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, kinds } from '@sluice/api';
import type { Client } from '@sluice/kube';
import { createLog } from '@sluice/manager';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { listing, mirroring, type Collect } from '../cluster/collect.ts';
import { interruption } from '../cluster/interruption.ts';
import { openCluster } from '../cluster/open.ts';
import { clusterQueueNameOf } from '../cluster/stored.ts';
import { parseSettings } from '../files/settings.ts';
import { readText } from '../files/text.ts';
import { count, sanitize } from '../terminal/text.ts';
import {
  missingQueuesIn,
  namespaceFacts,
  queueFacts,
  type MissingQueue,
  type ClusterObjects,
} from './missing-queues.ts';
import { populatorOf } from './populator.ts';
import { PopulatorSettings } from './settings.ts';

export interface PopulateFlags extends ConnectionFlags {
  config?: string;
  once?: boolean;
  dryRun?: boolean;
}

const RETRY_MS = 30_000;

export async function populate(flags: PopulateFlags): Promise<void> {
  const { config } = flags;
  const text = config === undefined ? '' : await readText(config, 1);
  const settings = parseSettings(PopulatorSettings, text, config ?? '');
  await using cluster = await openCluster({ ...flags, qps: 50 });
  if (!flags.once && !flags.dryRun) return await keepPopulating(cluster.client, settings);

  const missingQueues = missingQueuesIn(await collectObjects(listing(cluster.client)), settings);
  if (flags.dryRun) return missingQueues.forEach((missing) => console.log(sanitize(describe(missing))));
  const failures = await populatorOf(cluster.client, createLog())(missingQueues);
  if (failures > 0) throw new InputError(`${count(failures, 'LocalQueue')} could not be created`);
}

function describe({ clusterQueue, namespace, name, takenBy }: MissingQueue): string {
  const outcome = takenBy === undefined ? 'would be created' : `belongs to "${takenBy}", so there would be none`;
  return `LocalQueue ${namespace}/${name} ${outcome} for ClusterQueue ${clusterQueue.name}`;
}

async function collectObjects(collect: Collect): Promise<ClusterObjects> {
  const [clusterQueues, namespaces, localQueues] = await Promise.all([
    collect(kinds.ClusterQueue, queueFacts),
    collect(kinds.Namespace, namespaceFacts),
    collect(kinds.LocalQueue, clusterQueueNameOf),
  ]);
  return { clusterQueues, namespaces, localQueues };
}

async function keepPopulating(client: Client, settings: PopulatorSettings): Promise<void> {
  const log = createLog();
  const signal = interruption();
  let dueAt = 0;
  const live = await collectObjects(mirroring({ client, log, signal, onChange: () => (dueAt = 0) }));
  const createAll = populatorOf(client, log, signal);
  log.info('Creating LocalQueues.', settings);
  while (!signal.aborted) {
    if (performance.now() >= dueAt) {
      dueAt = Infinity;
      if ((await createAll(missingQueuesIn(live, settings))) > 0) dueAt = Math.min(dueAt, performance.now() + RETRY_MS);
    }
    await sleep(250);
  }
}
