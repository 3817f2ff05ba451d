import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';

import { serveDashboard, type Dashboard, type DashboardOptions } from '@sluice/dashboard';
import type { Client } from '@sluice/kube';
import { createLog } from '@sluice/manager';
import { explain } from '@sluice/simulator';

import { drawExplanation } from '../answers/draw-explanation.ts';
import { configurationOf, readStated } from '../answers/files.ts';
import { findConfiguration, readCluster, type Live } from '../answers/live.ts';
import type { ConnectionFlags } from '../cluster/flags.ts';
import { interruption } from '../cluster/interruption.ts';
import { openCluster } from '../cluster/open.ts';

export interface DashboardFlags extends ConnectionFlags, Pick<DashboardOptions, 'host' | 'port' | 'requireToken'> {
  config?: string;
}

/** However many people look, the cluster is listed for their explanations no more often than this. */
const REUSE_MS = 5000;

export async function startDashboard(
  client: Client,
  { host, port, requireToken, config }: DashboardFlags,
): Promise<Dashboard> {
  let reading: Promise<Live> | undefined;
  async function explainInWords(key: string): Promise<string> {
    reading ??= readCluster(client, config).finally(() => setTimeout(() => (reading = undefined), REUSE_MS).unref());
    const state = await reading;
    return stripVTControlCharacters(drawExplanation(explain(state, key), state.now));
  }
  const configuration = configurationOf((await readStated(config)) ?? (await findConfiguration(client)));
  return serveDashboard({ host, port, requireToken, client, configuration, log: createLog(), explain: explainInWords });
}

export async function runDashboard(flags: DashboardFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  using dashboard = await startDashboard(cluster.client, flags);
  console.log(`The dashboard of ${new URL(cluster.server).host} is at ${dashboard.url}`);
  await once(interruption(), 'abort');
}
