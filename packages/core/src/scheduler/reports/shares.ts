// The shares in the trees of Cohorts, and whose turn is next.
import { onIdleCluster } from '../admission/idle.ts';
import { nominateExhaustively } from '../admission/search.ts';
import { inOrder } from '../cycle/order.ts';
import type { AdmissionAttempt, Head } from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { NO_USAGE } from '../quota/caps.ts';
import { shareOf } from '../quota/share.ts';
import { pathOf, type QuotaNode } from '../quota/tree.ts';
import { actualUsage, isBorrowing, plannedUsage, UsageOverlay } from '../quota/usage.ts';

export interface NodeShare {
  readonly kind: QuotaNode['kind'];
  readonly name: string;
  readonly parent?: string;
  readonly weight: number;
  /** It is infinite for a borrower of weight 0. */
  readonly share: number;
  readonly pastShare: number;
  /** A ClusterQueue's place, from 1, among those of its tree in which a Workload waits for room, and that Workload's key. */
  readonly turn?: { readonly place: number; readonly workload: string };
}

type AttemptFor = (workload: WorkloadInfo, queue: ClusterQueueState) => AdmissionAttempt;

export function sharesOf(
  queues: readonly ClusterQueueState[],
  options: SchedulerOptions,
  attemptFor: AttemptFor,
): NodeShare[] {
  const turns = new Map<QuotaNode, NodeShare['turn']>();
  for (const members of Map.groupBy(queues, ({ tree }) => tree).values()) {
    const heads = members.flatMap((queue) => headOf(queue, attemptFor) ?? []);
    for (const [index, { attempt }] of [...inOrder(heads, options, plannedUsage)].entries())
      turns.set(attempt.queue.node, { place: index + 1, workload: attempt.workload.facts.key });
  }
  return Array.from(new Set(queues.flatMap(({ node }) => pathOf(node))), (node) => {
    const { kind, name, parent, weight, pastShare } = node;
    const share = shareOf(actualUsage, node).weighted;
    return { kind, name, parent: parent?.name, weight, share, pastShare, turn: turns.get(node) };
  });
}

/** The first Workload that lacks only room. */
function headOf(queue: ClusterQueueState, attemptFor: AttemptFor): Head | undefined {
  let head: Head | undefined;
  if (queue.isActive)
    queue.pending.first(({ first }) => !!(head = asIfEmpty(attemptFor(first, queue))) || queue.isStrict);
  return head;
}

/** It has the flavors that it would get in an empty cluster, and borrows if it would now. */
function asIfEmpty(attempt: AdmissionAttempt): Head | undefined {
  const { queue, policies } = attempt;
  const nomination = nominateExhaustively({ ...onIdleCluster(attempt), usage: NO_USAGE, policies });
  if (!nomination.assignment || nomination.verdict) return undefined;
  const { request } = nomination.assignment;
  const withHead = new UsageOverlay(plannedUsage).add(queue.node, request);
  const level = pathOf(queue.node).filter((node) =>
    request.some(({ flavorResource }) => isBorrowing(withHead, node, flavorResource)),
  ).length;
  return { attempt, nomination: { ...nomination, assignment: { ...nomination.assignment, level } } };
}
