import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { LabelSelector } from '../kubernetes/selector.ts';
import {
  ATOMIC,
  int32,
  namedList,
  objectName,
  objectWithRules,
  optionalObject,
  setList,
  text,
} from '../schema/fields.ts';
import { Quantity } from '../values/quantity.ts';
import { API_VERSION, customKind } from './header.ts';
import * as quota from './quota.ts';

const FlavorSearch = z.enum(['MayStopSearch', 'TryNextFlavor']);

const FlavorFungibility = objectWithRules(
  {
    whenCanBorrow: FlavorSearch.default('MayStopSearch').describe(
      'Whether to take a flavor that fits only by borrowing (MayStopSearch), or to look at the next one first.',
    ),
    whenCanPreempt: FlavorSearch.default('TryNextFlavor').describe(
      'Whether to take a flavor that fits only by preempting (MayStopSearch), or to look at the next one first.',
    ),
    preference: z
      .enum(['BorrowingOverPreemption', 'PreemptionOverBorrowing'])
      .optional()
      .describe('Which to choose when every flavor needs borrowing or preemption. Unset prefers borrowing.'),
  },
  {
    'preference needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor':
      "!has(self.preference) || (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')",
  },
);

const Preemption = objectWithRules(
  {
    withinClusterQueue: z
      .enum(['Never', 'LowerPriority', 'LowerOrNewerEqualPriority'])
      .default('Never')
      .describe('Which Workloads of this queue may be preempted for one that does not fit.'),
    reclaimWithinCohort: z
      .enum(['Never', 'LowerPriority', 'Any'])
      .default('Never')
      .describe('Which Workloads of borrowing queues may be preempted to get the nominal quota of this queue back.'),
    borrowWithinCohort: z
      .object({
        policy: z
          .enum(['Never', 'LowerPriority'])
          .default('Never')
          .describe('Which Workloads of other borrowing queues it may preempt.'),
        maxPriorityThreshold: int32.optional().describe('Workloads above this priority are spared.'),
      })
      .prefault({})
      .describe('Whether a Workload that needs to borrow may preempt in other queues. Fair sharing does not use it.'),
  },
  {
    'borrowWithinCohort.policy must be Never while reclaimWithinCohort is Never':
      "self.reclaimWithinCohort != 'Never' || !has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == 'Never'",
  },
);

const AdmissionCheckRule = z.object({
  name: text(316).min(1).describe('The AdmissionCheck.'),
  onFlavors: setList(objectName)
    .max(64)
    .optional()
    .describe('It applies only to Workloads that get one of these flavors. Empty means all.'),
});

const ConcurrentAdmissionPolicy = z.object({
  migration: z
    .object({
      mode: z
        .enum(['TryPreferredFlavors', 'RetainFirstAdmission'])
        .meta({ maxLength: 253 })
        .describe('TryPreferredFlavors moves it when an earlier flavor admits it. RetainFirstAdmission never does.'),
      constraints: optionalObject({
        lastAcceptableFlavorName: objectName.optional().describe('It moves to no flavor after this one.'),
      }).describe('Limits on where it moves.'),
    })
    .describe('Whether a running Workload moves to a better flavor.'),
});

export const ClusterQueueSpec = objectWithRules(
  {
    resourceGroups: quota.resourceGroups.describe(
      'The quota, by resource and flavor. Each resource and each flavor belongs to one group.',
    ),
    cohortName: objectName
      .optional()
      .describe('The cohort whose members lend each other unused quota. No Cohort object needs to exist.'),
    queueingStrategy: z
      .enum(['StrictFIFO', 'BestEffortFIFO'])
      .default('BestEffortFIFO')
      .describe(
        'Workloads wait by priority, then age. Under StrictFIFO one that does not fit blocks those behind it. Under BestEffortFIFO they may pass it.',
      ),
    namespaceSelector: LabelSelector.optional().describe(
      'The namespaces whose Workloads may be admitted. {} selects all of them, and leaving it out selects none.',
    ),
    flavorFungibility: FlavorFungibility.prefault({}).describe('When to stop at a flavor, and when to try the next.'),
    preemption: Preemption.prefault({}).describe('What may be evicted to make room for a waiting Workload.'),
    admissionChecksStrategy: optionalObject({
      admissionChecks: namedList(AdmissionCheckRule, 64)
        .min(1)
        .describe('The checks, and the flavors that each applies to.'),
    }).describe('The checks that a Workload must pass after it gets quota and before it is admitted.'),
    stopPolicy: quota.stopPolicy,
    fairSharing: quota.fairSharing,
    admissionScope: optionalObject({
      admissionMode: z
        .enum(['UsageBasedAdmissionFairSharing', 'NoAdmissionFairSharing'])
        .describe('UsageBasedAdmissionFairSharing serves first the LocalQueue that has used the least of late.'),
    }).describe('How the LocalQueues that point to this queue share it.'),
    concurrentAdmissionPolicy: ConcurrentAdmissionPolicy.optional().describe(
      'Tries a Workload in several flavors at once. It needs the ConcurrentAdmission feature gate, and cannot be changed.',
    ),
  },
  {
    'borrowingLimit needs a cohortName':
      'has(self.cohortName) || !has(self.resourceGroups) || self.resourceGroups.all(g, g.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit))))',
  },
);
export type ClusterQueueSpec = z.infer<typeof ClusterQueueSpec>;

const ResourceUsage = z.object({
  ...quota.resourceTotal,
  borrowed: Quantity.optional().describe('The part of the total that is above the nominal quota.'),
});

export const FlavorUsage = z.object({
  name: objectName.describe('The flavor.'),
  resources: namedList(ResourceUsage, 64).describe('The use of each resource in this flavor.'),
});
export type FlavorUsage = z.infer<typeof FlavorUsage>;

const usageList = namedList(FlavorUsage.meta(ATOMIC), 64).optional();

const ClusterQueueStatus = z.object({
  conditions: conditionList.describe('Active says whether the queue can admit Workloads, and if not, why.'),
  ...quota.workloadCounts,
  flavorsReservation: usageList.describe(quota.RESERVATION),
  flavorsUsage: usageList.describe(quota.USAGE),
  fairSharing: quota.fairSharingStatus,
  effectiveQuotas: quota.effectiveQuotas,
});

export const ClusterQueue = customKind(API_VERSION, 'ClusterQueue', {
  spec: ClusterQueueSpec.prefault({}).describe('The quota and the rules for handing it out.'),
  status: ClusterQueueStatus.optional().describe('What waits in the queue and what it has handed out.'),
}).describe('A ClusterQueue is a pool of quota and the Workloads that wait for it. LocalQueues point to it.');
export type ClusterQueue = z.infer<typeof ClusterQueue>;
