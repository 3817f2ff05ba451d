import { once } from 'node:events';

import { defaultConfiguration, parseConfiguration, type Configuration } from '@sluice/api';
import { serveDashboard, type Dashboard, type DashboardOptions } from '@sluice/dashboard';
import type { Client } from '@sluice/kube';
import { createLog } from '@sluice/manager';

import type { ConnectionFlags } from '../cluster/flags.ts';
import { interruption } from '../cluster/interruption.ts';
import { openCluster } from '../cluster/open.ts';
import { readText } from '../files/text.ts';

type Address = Pick<DashboardOptions, 'host' | 'port' | 'requireToken'>;

export interface DashboardFlags extends ConnectionFlags, Address {
  config?: string;
}

export function startDashboard(client: Client, configuration: Configuration, address: Address): Promise<Dashboard> {
  return serveDashboard({ ...address, client, configuration, log: createLog() });
}

export async function runDashboard({ host, port, requireToken, ...flags }: DashboardFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const { config } = flags;
  const configuration = config ? parseConfiguration(await readText(config), config) : defaultConfiguration();
  using dashboard = await startDashboard(cluster.client, configuration, { host, port, requireToken });
  console.log(`The dashboard of ${cluster.server.replace(/^\w+:\/\//, '')} is at ${dashboard.url}`);
  await once(interruption(), 'abort');
}
