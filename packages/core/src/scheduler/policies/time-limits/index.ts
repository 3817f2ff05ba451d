// QueuePolicy `runtime`: a default time limit for Workloads that state none, and a longest one that they may state.
import { createdAt, nearestDuration, type Policy } from '../../model/policy.ts';
import { timeLimitOf } from '../../model/time-limit.ts';
import { untilCorrected, type VerdictOf } from '../../model/waiting-reasons.ts';

declare module '../../model/policy.ts' {
  interface QueueSettings {
    readonly maxTimeLimit?: { readonly policy: string; readonly limit: number };
  }
}

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    overMaxRuntime: { policy: string; limit: number };
  }
}

export interface OverMaxRuntime extends VerdictOf<'overMaxRuntime'> {}

export const timeLimits: Policy<OverMaxRuntime> = {
  reasons: {
    overMaxRuntime: untilCorrected(
      'ExceedsMaxRuntime',
      ({ limit, policy }) => `Its time limit is longer than the ${limit / 1000}s that QueuePolicy ${policy} allows`,
    ),
  },

  create: () => ({
    settingsFrom(policies) {
      const max = nearestDuration(policies, ({ runtime }) => runtime?.max);
      const fallback = nearestDuration(policies, ({ runtime }) => runtime?.default) ?? max;
      return {
        defaultTimeLimit: fallback && {
          limit: Math.min(fallback.ms, max?.ms ?? Infinity),
          // A policy has no status until a manager has applied it, so no run so far can have started under it.
          since: fallback.policy.status ? createdAt(fallback.policy) : Infinity,
        },
        maxTimeLimit: max && { limit: max.ms, policy: max.policy.metadata.name },
      };
    },

    filter: ({ facts }, { settings: { maxTimeLimit: max } }) =>
      max && (facts.timeLimit ?? 0) > max.limit ? { kind: 'overMaxRuntime', ...max } : undefined,

    limitsOfExtension(workload) {
      const max = workload.quota.queue.settings.maxTimeLimit;
      if (!max) return [];
      const message = `QueuePolicy ${max.policy} allows no job more than ${max.limit / 1000}s`;
      return [{ most: max.limit - (timeLimitOf(workload) ?? Infinity), reason: 'ExceedsMaxRuntime', message }];
    },
  }),
};
