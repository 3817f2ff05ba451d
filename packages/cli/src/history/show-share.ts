import { InputError } from '@sluice/api/errors';
import type { Client } from '@sluice/kube';
import type { Shares } from '@sluice/simulator';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { openCluster } from '../cluster/open.ts';
import { ask } from '../cluster/query.ts';
import { alignColumns } from '../terminal/table.ts';
import { printJson } from '../terminal/text.ts';

export interface ShareFlags extends ConnectionFlags {
  output?: 'json';
}

export async function showShare(name: string | undefined, flags: ShareFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const { client, namespace } = cluster;
  const shares =
    (await ask<Shares>(client, { resource: 'shares', namespace, spec: { name } })) ?? (await alone(client, name));
  if (name !== undefined && shares.rows.length === 0)
    throw new InputError(`there is no Cohort or ClusterQueue "${name}" that you may see`);
  if (flags.output) printJson(shares);
  else console.log(drawShares(shares));
}

async function alone(client: Client, name: string | undefined): Promise<Shares> {
  const [{ LiveCluster, sharesIn }, { readCluster }] = await Promise.all([
    import('@sluice/simulator'),
    import('../answers/live.ts'),
  ]);
  const { configuration, objects, now } = await readCluster(client, undefined, { cached: true });
  const cluster = new LiveCluster(configuration);
  cluster.update(objects, [], now);
  return sharesIn(cluster, { name }, now);
}

function drawShares({ fairSharing, rows }: Shares): string {
  const depths = new Map<string | undefined, number>();
  const lines = rows.map(({ kind, name, parent, weight, share, pastShare, waiting, turn, next }) => {
    const depth = (depths.get(parent) ?? -1) + 1;
    if (kind === 'Cohort') depths.set(name, depth);
    const figures = parent ? [weight, share ?? 'infinite', pastShare] : ['-', '-', '-'];
    const job = next ? `${next.job} in ${next.namespace}` : turn && 'a job of another namespace';
    return ['  '.repeat(depth) + name, kind, ...figures, waiting, turn, job];
  });
  const table = alignColumns([['NAME', 'KIND', 'WEIGHT', 'SHARE', 'PAST SHARE', 'WAITING', 'TURN', 'NEXT'], ...lines]);
  return fairSharing
    ? table
    : `${table}\n\nFair sharing is off, so turns go by borrowing, priority and age, and not by share.`;
}
