import { kinds, type KubeObject } from '@sluice/api';

import { getObject } from '../cluster/discovery.ts';
import { openCluster } from '../cluster/open.ts';
import type { ChangeFlags } from './flags.ts';
import { reportChange } from './output.ts';

export interface StopFlags extends ChangeFlags {
  keepAlreadyRunning?: boolean;
}

type Stoppable = 'Workload' | 'ClusterQueue' | 'LocalQueue';

export function stopOrResume(verb: 'stop' | 'resume', kind: Stoppable, name: string, flags: StopFlags): Promise<void> {
  const active = verb === 'resume';
  const stopPolicy = active ? 'None' : flags.keepAlreadyRunning ? 'Hold' : 'HoldAndDrain';
  const spec = kind === 'Workload' ? { active } : { stopPolicy };
  return reportChange(flags, active ? 'resumed' : 'stopped', async () => {
    await using cluster = await openCluster(flags);
    const stored = await getObject<KubeObject & { spec?: object }>(cluster, kinds[kind], name);
    if (flags.dryRun === 'client') return { ...stored, spec: { ...stored.spec, ...spec } };
    return await cluster.client.patch(kinds[kind], stored.metadata, { spec }, { dryRun: flags.dryRun === 'server' });
  });
}
