import { kinds } from '@sluice/api';
import { ascending, type NodeShare } from '@sluice/core/internal';
import type { LiveCluster } from '../live/live-cluster.ts';
import { scopeOf } from '../live/relevant.ts';
import { Model } from '../model/model.ts';
import { titleOf } from '../model/state.ts';
import type { StatusOptions } from './status.ts';

/** It is plain JSON. */
export interface Shares {
  /** Without it, shares decide nothing. */
  readonly fairSharing: boolean;
  /** Each Cohort is followed by its members. */
  readonly rows: readonly ShareRow[];
}

export interface ShareRow extends Pick<NodeShare, 'kind' | 'name' | 'parent' | 'weight' | 'pastShare'> {
  /** As `weightedShare` in its status. It is null where it is infinite, for a borrower of weight 0. */
  readonly share: number | null;
  readonly waiting: number;
  /** Its place, from 1, among the ClusterQueues of its tree in which a job waits for room. */
  readonly turn?: number;
  /** That job, if the reader may read it. */
  readonly next?: { readonly namespace: string; readonly job: string };
}

export function sharesIn(
  cluster: LiveCluster,
  options: Pick<StatusOptions, 'name' | 'workloadsOf' | 'queuesOf'>,
  now: number,
): Shares {
  const { name, workloadsOf, queuesOf } = options;
  const { configuration, scheduler } = cluster;
  const queues = cluster.list(kinds.ClusterQueue).map(({ metadata }) => metadata.name);
  const firsts = queues.flatMap((queue) => scheduler.pendingInGroups(queue).flatMap((group) => group.slice(0, 1)));
  const objects = [...scopeOf(cluster, queues, now).objects, ...firsts.map((key) => cluster.workload(key))];
  const all = new Model({ configuration, objects, now }).scheduler
    .shares(now)
    .sort((a, b) => ascending(a.name, b.name));
  const members = Map.groupBy(all, ({ parent }) => parent);
  const ownQueues = cluster.list(kinds.LocalQueue).filter(({ metadata }) => metadata.namespace === queuesOf);
  const own = new Set(ownQueues.map(({ spec }) => spec.clusterQueue));

  /** The rows of a subtree that the reader may see, and how many Workloads wait in all of it. */
  function visit({ turn, share, ...node }: NodeShare): { rows: ShareRow[]; waiting: number } {
    const isQueue = node.kind === 'ClusterQueue';
    const below = isQueue ? [] : (members.get(node.name) ?? []).map(visit);
    const waiting = isQueue ? cluster.waitingIn(node.name).length : below.reduce((sum, each) => sum + each.waiting, 0);
    const rows = below.flatMap((each) => each.rows);
    if (queuesOf !== undefined && !(isQueue ? own.has(node.name) : rows.length > 0)) return { rows, waiting };
    const head = turn && cluster.workload(turn.workload);
    const namespace = head?.metadata.namespace ?? '';
    const next = head && (workloadsOf ?? namespace) === namespace ? { namespace, job: titleOf(head) } : undefined;
    const row = { ...node, share: share === Infinity ? null : Math.ceil(share), waiting, turn: turn?.place, next };
    return { rows: [row, ...rows], waiting };
  }

  const roots = all.filter((node) => (name === undefined ? !node.parent : node.name === name));
  return { fairSharing: !!configuration.fairSharing, rows: roots.flatMap((root) => visit(root).rows) };
}
