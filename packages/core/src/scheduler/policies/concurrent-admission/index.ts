// The gate ConcurrentAdmission. A parent never competes itself. Its variants do, each for one flavor, and
// `controllers/variants` hands the winner's admission to the parent.
import { getOrCreate } from '../../../base/maps.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { Policy, PolicyHooks, PolicyHost } from '../../model/policy.ts';
import type { VerdictOf } from '../../model/waiting-reasons.ts';
import { flavorHeldBy, hasVariants, type WorkloadInfo } from '../../model/workload-info.ts';
import { mayMove } from './moves.ts';

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    triedByFlavor: { clusterQueue: string };
    behindOtherVariant: { parent: string };
  }
}

export interface TriedByFlavor extends VerdictOf<'triedByFlavor'> {}
export interface BehindOtherVariant extends VerdictOf<'behindOtherVariant'> {}

export const concurrentAdmission: Policy<TriedByFlavor | BehindOtherVariant> = {
  reasons: {
    triedByFlavor: {
      reason: 'WaitingForVariants',
      message: (v) => `ClusterQueue ${v.clusterQueue} tries a variant of it in each flavor, and none is admitted yet`,
      wakesOn: [],
    },
    behindOtherVariant: {
      reason: 'PendingEvaluation',
      message: ({ parent }) => `Workload ${parent} has, or is about to get, another flavor`,
      wakesOn: [],
    },
  },
  create: (host) => (host.options.variants ? hooksFor(host) : {}),
};

interface Family {
  readonly variants: Set<WorkloadInfo>;
  /** All that `filter` reads of it, as it was when its variants were last indexed. */
  state: string;
}

function hooksFor({ workloads, reindex }: PolicyHost): PolicyHooks {
  /** By the key of the parent. */
  const families = new Map<string, Family>();
  const membersOf = (parent: string): WorkloadInfo[] =>
    [workloads.get(parent) ?? [], ...(families.get(parent)?.variants ?? [])].flat();

  return {
    filter(workload, queue) {
      const { parent, onlyFlavor = '', isInBackoff, lacksPods } = workload.facts;
      if (!parent) {
        const waits = hasVariants(workload) && !isInBackoff && !lacksPods;
        return waits ? { kind: 'triedByFlavor', clusterQueue: queue.name } : undefined;
      }
      // While one variant waits for its victims, the admission of another would waste that preemption.
      const goesFirst = (other: WorkloadInfo): boolean =>
        other.claim ? !workload.claim : isSettled(other) && !mayMove(queue.spec, flavorOf(other), onlyFlavor);
      const isBehind = !workloads.has(parent) || membersOf(parent).some((each) => each !== workload && goesFirst(each));
      return isBehind ? { kind: 'behindOtherVariant', parent } : undefined;
    },

    classKey: ({ facts }) => facts.onlyFlavor,

    protects: ({ facts }, { workload: { facts: own } }) =>
      own.parent !== undefined && own.parent === (facts.parent ?? facts.key),

    onIndexed(workload) {
      const { key, parent = key } = workload.facts;
      const family =
        parent === key
          ? families.get(key)
          : getOrCreate(families, parent, (): Family => ({ variants: new Set(), state: '' }));
      if (!family) return;
      if (parent !== key) family.variants.add(workload);
      for (const each of family.variants)
        if (workloads.get(each.facts.key) !== each || each.facts.parent !== parent) family.variants.delete(each);
      if (family.variants.size === 0) families.delete(parent);
      const state = membersOf(parent)
        .map((each) => `${each.facts.key} ${each.claim !== undefined} ${isSettled(each) && flavorOf(each)}`)
        .join();
      if (state !== family.state) reindex(family.variants);
      family.state = state;
    },
  };
}

const flavorOf = (workload: WorkloadInfo): string | undefined => workload.facts.onlyFlavor ?? flavorHeldBy(workload);

/** Whether the job runs on this Workload's flavor, or will without waiting for a check. */
function isSettled({ facts, quota, isEvicted }: WorkloadInfo): boolean {
  if (!quota || !facts.parent) return quota !== undefined;
  return !isEvicted && (facts.isAdmitted || !hasChecks(quota.queue, facts.onlyFlavor ?? ''));
}

const hasChecks = ({ spec }: ClusterQueueState, flavor: string): boolean =>
  spec.admissionChecksStrategy?.admissionChecks.some(
    ({ onFlavors = [] }) => onFlavors.length === 0 || onFlavors.includes(flavor),
  ) ?? false;
