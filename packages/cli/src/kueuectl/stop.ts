import { kinds, type KubeObject } from '@sluice/api';

import { getObject } from '../cluster/discovery.ts';
import { openCluster } from '../cluster/open.ts';
import type { ChangeFlags } from './flags.ts';
import { reportChange } from './output.ts';

export type Stoppable = 'Workload' | 'ClusterQueue' | 'LocalQueue';

export interface StopFlags extends ChangeFlags {
  keepAlreadyRunning?: boolean;
}

export function stop(kind: Stoppable, name: string, flags: StopFlags): Promise<void> {
  const stopPolicy = flags.keepAlreadyRunning ? 'Hold' : 'HoldAndDrain';
  return changeSpec(kind, name, flags, 'stopped', kind === 'Workload' ? { active: false } : { stopPolicy });
}

export function resume(kind: Stoppable, name: string, flags: ChangeFlags): Promise<void> {
  return changeSpec(kind, name, flags, 'resumed', kind === 'Workload' ? { active: true } : { stopPolicy: 'None' });
}

function changeSpec(kind: Stoppable, name: string, flags: ChangeFlags, done: string, spec: object): Promise<void> {
  return reportChange(flags, done, async () => {
    await using cluster = await openCluster(flags);
    const stored = await getObject<KubeObject & { spec?: object }>(cluster, kinds[kind], name);
    if (flags.dryRun === 'client') return { ...stored, spec: { ...stored.spec, ...spec } };
    return await cluster.client.patch(kinds[kind], stored.metadata, { spec }, { dryRun: flags.dryRun === 'server' });
  });
}
