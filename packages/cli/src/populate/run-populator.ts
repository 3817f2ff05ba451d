import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, kinds } from '@sluice/api';
import type { Client } from '@sluice/kube';
import { createLog } from '@sluice/manager';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { listing, mirroring, type Collect } from '../cluster/collect.ts';
import { interruption } from '../cluster/interruption.ts';
import { openCluster } from '../cluster/open.ts';
import { routeOf } from '../cluster/stored.ts';
import { parseSettings } from '../files/settings.ts';
import { readText } from '../files/text.ts';
import { count, harmless } from '../terminal/text.ts';
import { gapsIn, namespaceFacts, queueFacts, type Gap, type Surroundings } from './gaps.ts';
import { Populator } from './populator.ts';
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

  const gaps = gapsIn(await surroundings(listing(cluster.client)), settings);
  if (flags.dryRun) return gaps.forEach((gap) => console.log(harmless(describe(gap))));
  const failures = await new Populator(cluster.client, createLog()).fill(gaps);
  if (failures > 0) throw new InputError(`${count(failures, 'LocalQueue')} could not be created`);
}

function describe({ clusterQueue, namespace, name, takenBy }: Gap): string {
  const outcome = takenBy === undefined ? 'would be created' : `belongs to "${takenBy}", so there would be none`;
  return `LocalQueue ${namespace}/${name} ${outcome} for ClusterQueue ${clusterQueue.name}`;
}

async function surroundings(collect: Collect): Promise<Surroundings> {
  const [clusterQueues, namespaces, localQueues] = await Promise.all([
    collect(kinds.ClusterQueue, queueFacts),
    collect(kinds.Namespace, namespaceFacts),
    collect(kinds.LocalQueue, routeOf),
  ]);
  return { clusterQueues, namespaces, localQueues };
}

async function keepPopulating(client: Client, settings: PopulatorSettings): Promise<void> {
  const log = createLog();
  const signal = interruption();
  let dueAt = 0;
  const live = await surroundings(mirroring({ client, log, signal, onChange: () => (dueAt = 0) }));
  const populator = new Populator(client, log);
  log.info('Creating LocalQueues.', settings);
  while (!signal.aborted) {
    if (performance.now() >= dueAt) {
      dueAt = Infinity;
      if ((await populator.fill(gapsIn(live, settings), signal)) > 0)
        dueAt = Math.min(dueAt, performance.now() + RETRY_MS);
    }
    await sleep(250);
  }
}
