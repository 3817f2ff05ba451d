// The changes that are worth trying. Each list goes from the smallest change of its kind to the largest.
import { formatAmount, keyOf, type ClusterQueue, type Workload } from '@sluice/api';
import type { FlavorQuota, Inquiry, Verdict } from '@sluice/core/internal';
import type { Model } from '../model/model.ts';
import type { Change } from './explanation.ts';
import type { Names } from './names.ts';

/** A waiting Workload in a model that has settled. */
export interface PendingWorkload {
  readonly model: Model;
  readonly names: Names;
  readonly workload: Workload;
  readonly queue: ClusterQueue;
  readonly verdict: Verdict;
  readonly inquiry: Inquiry;
  /** The keys of the Workloads before it in its ClusterQueue. */
  readonly ahead: readonly string[];
}

/** Like an array, but a long list need not be built. */
export interface Candidates {
  readonly length: number;
  at(step: number): Change | undefined;
}

const HIGHEST_PRIORITY = 2 ** 31 - 1;
/** Quota for more Workloads than this is no small change, and slow to try. */
const MAX_AHEAD = 200;

export function candidatesFor(pending: PendingWorkload): Candidates[] {
  return [priorities(pending), timeLimits(pending), ...tolerations(pending), ...quotas(pending), podCounts(pending)];
}

function priorities({ model, workload, inquiry, ahead }: PendingWorkload): Change[] {
  const others = [
    ...inquiry.occupants.map(({ priority }) => priority),
    ...ahead.map((key) => model.workload(key).spec.priority ?? 0),
  ];
  // An equal priority is enough where the older Workload goes first.
  return [...new Set(others.flatMap((priority) => [priority, priority + 1]))]
    .filter((priority) => priority > (workload.spec.priority ?? 0) && priority <= HIGHEST_PRIORITY)
    .sort((a, b) => a - b)
    .map((priority) => ({ kind: 'priority', priority }));
}

function timeLimits({ model, workload, verdict, inquiry: { alone, reservedStart } }: PendingWorkload): Change[] {
  const used = workload.status?.accumulatedPastExecutionTimeSeconds ?? 0;
  if (alone?.kind === 'overBudget' && alone.affordable > 0)
    return [{ kind: 'timeLimit', seconds: alone.affordable / 1000 + used }];
  if (verdict.kind === 'overMaxRuntime') return [{ kind: 'timeLimit', seconds: verdict.limit / 1000 }];
  if (!reservedStart || reservedStart.workload === keyOf(workload)) return [];
  const window = Math.floor((reservedStart.time - model.now) / 1000);
  // Leave a margin, since the window shrinks before the user can act.
  const seconds = (window < 120 ? window : window - 60 - (window % 60)) + used;
  return window > 0 && window < Infinity ? [{ kind: 'timeLimit', seconds }] : [];
}

function tolerations({ inquiry: { alone } }: PendingWorkload): Change[][] {
  const obstacles = alone?.kind === 'doesNotFit' ? alone.fitFailure.obstacles : [];
  return obstacles.flatMap((obstacle) =>
    obstacle.kind === 'taint' ? [[{ kind: 'toleration', taint: obstacle.taint }]] : [],
  );
}

/** Workloads ahead in the queue may take new quota first, and what is free in a cohort may go to another queue. */
function quotas({ model: { scheduler }, workload, queue, inquiry, ahead }: PendingWorkload): Change[][] {
  const own = scheduler.demandOf(keyOf(workload));
  const earlier = ahead.slice(0, MAX_AHEAD).map((key) => scheduler.demandOf(key));
  const obstacles = inquiry.alone?.kind === 'doesNotFit' ? inquiry.alone.fitFailure.obstacles : undefined;
  const short = obstacles?.flatMap((obstacle) => (obstacle.kind === 'shortfall' ? obstacle.flavor : []));
  const flavors = new Set(short ?? inquiry.accounts.map(({ flavor }) => flavor));
  return [...flavors].map((flavor) => {
    const accounts = inquiry.accounts.filter((quota) => quota.flavor === flavor && own.get(quota.resource));
    const step = (served: number, availableIn: (quota: FlavorQuota) => bigint): Change[] => {
      const demands = [own, ...earlier.slice(0, served)];
      const additions = accounts.flatMap((quota) => {
        const { resource } = quota;
        const needed = demands.reduce((total, demand) => total + (demand.get(resource) ?? 0n), 0n);
        const missing = needed - availableIn(quota);
        return missing > 0n ? { flavor, resource, amount: formatAmount(resource, missing) } : [];
      });
      return additions.length > 0 ? [{ kind: 'quota', clusterQueue: queue.metadata.name, additions }] : [];
    };
    const counts = Array.from({ length: ahead.length > MAX_AHEAD ? 1 : ahead.length + 1 }, (_, served) => served);
    const unborrowed = ({ nominal, used, free }: FlavorQuota): bigint =>
      nominal - used < free ? nominal - used : free;
    const last = queue.spec.cohortName && ahead.length <= MAX_AHEAD ? step(ahead.length, unborrowed) : [];
    return [...counts.flatMap((served) => step(served, ({ free }) => free)), ...last];
  });
}

function podCounts({ workload: { spec } }: PendingWorkload): Candidates {
  const [only, ...others] = spec.podSets;
  if (!only || others.length > 0 || only.minCount !== undefined) return [];
  return {
    length: only.count - 1,
    at: (step) => ({ kind: 'podCount', podSet: only.name, count: only.count - 1 - step }),
  };
}
