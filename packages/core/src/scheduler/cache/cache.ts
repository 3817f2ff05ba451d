import type { PolicyCache } from './policy-cache.ts';
import { actualUsage } from '../quota/usage.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { WorkloadIndex } from './workload-index.ts';
import type { AdmissionAttempt } from '../admission/nominate.ts';
import type { ChangeLog } from './change-log.ts';
import type { TopologyCache } from './topology-cache.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { WorkloadCache } from './workload-cache.ts';

/** The parts of the scheduler that judging and committing work with. */
export interface Workbench {
  readonly options: SchedulerOptions;
  readonly index: WorkloadIndex;
  readonly workloadCache: WorkloadCache;
  readonly changeLog: ChangeLog;
  readonly topology: TopologyCache;
  readonly policies: PolicyCache;
}

/** A hearing against things as they are. */
export function attemptFor(
  workload: WorkloadInfo,
  queue: ClusterQueueState,
  bench: Workbench,
  now: number,
): AdmissionAttempt {
  const { options, index, topology, policies } = bench;
  const { nodes, placementCache } = topology;
  const predecessor = index.predecessorOf(workload, queue);
  const attempt = { workload, queue, usage: actualUsage, nodes, placementCache, options, predecessor, now };
  if (queue.rules.budgets.length === 0) return attempt;
  return { ...attempt, overBudget: (counts, victims) => policies.commitments.verdictOn(attempt, counts, victims) };
}
