import type { PlanResult } from '@sluice/simulator';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { openCluster } from '../cluster/open.ts';
import { ask } from '../cluster/query.ts';
import { JOB_TYPES, type ParsedFiles } from './files.ts';
import { servedTypes } from './served.ts';

/** There is no result if the manager does not answer. */
export async function planByManager(
  { manifests, notices = [] }: ParsedFiles,
  flags: ConnectionFlags,
): Promise<PlanResult | undefined> {
  await using cluster = await openCluster(flags);
  const { client } = cluster;
  // Someone who may read one namespace need not name it again if the manifests do.
  const named = new Set(manifests.map(({ object }) => object.metadata.namespace ?? cluster.namespace));
  const [namespace = cluster.namespace] = named.size === 1 ? named : [];
  const spec = { manifests, jobTypes: JOB_TYPES, served: Object.fromEntries(await servedTypes(client, manifests)) };
  const result = await ask<PlanResult>(client, { resource: 'plans', namespace, spec });
  return result && { ...result, notices: [...notices, ...result.notices] };
}
