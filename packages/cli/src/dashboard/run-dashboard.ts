import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { kinds } from '@sluice/api';
import { serveDashboard, type Dashboard, type DashboardOptions, type ExplainRequest } from '@sluice/dashboard';
import type { Client } from '@sluice/kube';
import { createLog } from '@sluice/manager';
import { explain, type JobExplanation } from '@sluice/simulator';
import { drawExplanation } from '../answers/draw-explanation.ts';
import { findConfiguration, listParsed, readSettings, type LiveState } from '../answers/live.ts';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { interruption } from '../cluster/interruption.ts';
import { openCluster } from '../cluster/open.ts';
import { ask } from '../cluster/query.ts';
import { configurationOf, readConfigSource } from '../files/configuration.ts';

export interface DashboardFlags extends ConnectionFlags, Pick<DashboardOptions, 'host' | 'port' | 'requireToken'> {
  config?: string;
}

/** However many people look, the queues and nodes are listed for their explanations no more often than this. */
const REUSE_MS = 500;

export async function startDashboard(
  client: Client,
  { host, port, requireToken, config }: DashboardFlags,
): Promise<Dashboard> {
  let reading: Promise<LiveState> | undefined;
  async function explainAlone({ key, namespaceOnly, workloads: mirrored }: ExplainRequest): Promise<JobExplanation> {
    reading ??= readSettings(client, config).finally(() => setTimeout(() => (reading = undefined), REUSE_MS).unref());
    const [settings, workloads] = await Promise.all([reading, mirrored() ?? listParsed(client, kinds.Workload)]);
    const state = { ...settings, objects: [...settings.objects, ...workloads], now: Date.now() };
    return { explanations: [explain(state, key, { mayRead: () => !namespaceOnly })], omitted: 0, now: state.now };
  }
  async function explainInWords(request: ExplainRequest): Promise<string> {
    const [namespace = '', workload] = request.key.split('/');
    const spec = { workload, namespaceOnly: request.namespaceOnly };
    const answer = await ask<JobExplanation>(client, { resource: 'explanations', namespace, spec }, () => {});
    const { explanations, now } = answer ?? (await explainAlone(request));
    // The page puts the timestamps on its reader's clock.
    const drawn = explanations.map((each) => drawExplanation(each, now, (text) => text));
    return stripVTControlCharacters(drawn.join('\n\n'));
  }
  const configuration = configurationOf((await readConfigSource(config)) ?? (await findConfiguration(client)));
  return serveDashboard({ host, port, requireToken, client, configuration, log: createLog(), explain: explainInWords });
}

export async function runDashboard(flags: DashboardFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  using dashboard = await startDashboard(cluster.client, flags);
  console.log(`The dashboard of ${new URL(cluster.server).host} is at ${dashboard.url}`);
  await once(interruption(), 'abort');
}
