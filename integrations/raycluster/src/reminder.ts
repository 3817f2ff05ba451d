// KubeRay waits for Pods that it has made to show up. If a stop deletes them first, it makes no others for 30 s, and then
// looks at the cluster again only after five minutes, or when the cluster changes.
import { findCondition, type KubeObject } from '@sluice/api';
import { update, withAnnotations, type Context, type ReconcileResult } from '@sluice/core';
import { SUSPENDED, isUp, type ClusterStatus } from './status.ts';

const RESUMED_AT = 'sluice.dev/resumed-at';
/** One second more, since a condition's time has whole seconds. */
const WAITS_MS = 31_000;

/** Annotates a cluster that is not up after those 30 s, once, so that KubeRay looks at it again. */
export function remindOperator(
  cluster: KubeObject & { spec: Record<string, unknown>; status?: ClusterStatus },
  { now }: Context,
): ReconcileResult {
  const condition = findCondition(cluster, SUSPENDED);
  const since = condition?.status === 'False' ? condition.lastTransitionTime : undefined;
  if (cluster.spec.suspend || isUp(cluster.status) || typeof since !== 'string') return { effects: [] };
  const due = Date.parse(since) + WAITS_MS;
  if (due > now) return { effects: [], wakeAt: due };
  return { effects: update(cluster, withAnnotations(cluster, { [RESUMED_AT]: since })) };
}
