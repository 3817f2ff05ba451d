// The parts that ClusterQueues, Cohorts and LocalQueues share.
import { z } from 'zod';
import {
  UNSTORED_DEFAULT,
  atomicList,
  int32,
  int64,
  kindName,
  namedList,
  objectName,
  objectWithRules,
  optionalObject,
} from '../schema/fields.ts';
import { Quantity } from '../values/quantity.ts';

export const ResourceQuota = z.object({
  name: z.string().describe('The resource, such as cpu or nvidia.com/gpu.'),
  nominalQuota: Quantity.describe('The amount that belongs to this queue or cohort. It must not be negative.'),
  borrowingLimit: Quantity.optional().describe(
    'The most that may be borrowed on top of nominalQuota. Unset means no limit. It needs a cohort to borrow from.',
  ),
  lendingLimit: Quantity.optional().describe(
    'The most that others may borrow of the unused quota. Unset means all of it. It needs a cohort to lend to.',
  ),
});
export type ResourceQuota = z.infer<typeof ResourceQuota>;

const FlavorQuotas = z.object({
  name: objectName.describe('The ResourceFlavor. A queue is inactive while one of its flavors does not exist.'),
  resources: namedList(ResourceQuota, 64)
    .min(1)
    .describe('The quota in this flavor for each of coveredResources, in the same order.'),
});

export const ResourceGroup = objectWithRules(
  {
    coveredResources: atomicList(z.string())
      .min(1)
      .max(64)
      .describe('The resources that a pod set must get from one flavor, such as cpu and memory.'),
    flavors: namedList(FlavorQuotas, 64)
      .min(1)
      .describe('The flavors that supply these resources, in the order in which they are tried.'),
  },
  {
    'every flavor must list as many resources as coveredResources':
      'self.flavors.all(f, size(f.resources) == size(self.coveredResources))',
  },
);
export type ResourceGroup = z.infer<typeof ResourceGroup>;

const groupList = atomicList(ResourceGroup).max(16);

export const resourceGroups = groupList.default([]).meta(UNSTORED_DEFAULT);

export const effectiveQuotas = optionalObject({
  orchestratorRef: z
    .object({
      apiGroup: objectName.min(1).describe('Its API group.'),
      kind: kindName.describe('Its kind.'),
      name: objectName.min(1).describe('Its name.'),
    })
    .describe('The object that manages these quotas.'),
  resourceGroups: groupList.describe('The quotas in force, in the form of spec.resourceGroups.'),
}).describe('Quotas that an orchestrator has set in place of those in the spec.');

export const fairSharing = optionalObject({
  weight: Quantity.default(1).describe(
    'Usage is divided by this before it is compared, so twice the weight earns twice the share. With 0, everyone else comes first.',
  ),
}).describe('How this competes with its siblings under fair sharing.');

export const weightedShare = int64.describe(
  'The largest fraction borrowed of any resource, in thousandths, divided by the weight. The lowest share is served first.',
);

export const fairSharingStatus = optionalObject({ weightedShare }).describe('The standing under fair sharing.');

const StopPolicy = z.enum(['None', 'Hold', 'HoldAndDrain']);

export const stopPolicy = StopPolicy.default('None').describe(
  'Hold admits nothing new and lets admitted Workloads finish. HoldAndDrain also evicts them. None runs the queue.',
);

export const workloadCounts = {
  pendingWorkloads: int32.optional().describe('How many Workloads wait for quota.'),
  reservingWorkloads: int32.optional().describe('How many Workloads hold quota, admitted or not.'),
  admittedWorkloads: int32.optional().describe('How many Workloads are admitted and unfinished.'),
};

export const resourceTotal = {
  name: z.string().describe('The resource.'),
  total: Quantity.optional().describe('The amount in use, including what is borrowed.'),
};

export const RESERVATION = 'The quota that Workloads hold, admitted or not, by flavor.';
export const USAGE = 'The quota that admitted Workloads hold, by flavor.';
