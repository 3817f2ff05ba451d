import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { ResourceList } from '../kubernetes/pod-template.ts';
import { ATOMIC, UNSTORED_DEFAULT, namedList, objectName, optionalObject, rules, time } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';
import * as quota from './quota.ts';

const LocalQueueSpec = z.object({
  clusterQueue: objectName
    .meta(rules({ 'clusterQueue is immutable': 'self == oldSelf' }))
    .default('')
    .meta(UNSTORED_DEFAULT)
    .describe('The ClusterQueue whose quota the Workloads of this queue use. It cannot be changed.'),
  stopPolicy: quota.stopPolicy,
  fairSharing: quota.fairSharing,
});

const LocalFlavorUsage = z.object({
  name: objectName.describe('The flavor.'),
  resources: namedList(z.object(quota.resourceTotal), 64).describe('The use of each resource in this flavor.'),
});

const usageList = namedList(LocalFlavorUsage.meta(ATOMIC), 64).optional();

const LocalQueueStatus = z.object({
  conditions: conditionList.describe('Active says whether Workloads in this queue can be admitted, and if not, why.'),
  ...quota.workloadCounts,
  flavorsReservation: usageList.describe(quota.RESERVATION),
  flavorsUsage: usageList.describe(quota.USAGE),
  fairSharing: optionalObject({
    weightedShare: quota.weightedShare,
    admissionFairSharingStatus: optionalObject({
      consumedResources: ResourceList.describe('The average use of each resource, in which older use counts less.'),
      lastUpdate: time.describe('When the use was last sampled.'),
    }).describe('The recent use that admission fair sharing orders queues by.'),
  }).describe('The standing under fair sharing.'),
});

export const LocalQueue = customKind(API_VERSION, 'LocalQueue', {
  spec: LocalQueueSpec.prefault({}).describe('Where the queue leads, and whether it is open.'),
  status: LocalQueueStatus.optional().describe('What waits in the queue and what its Workloads hold.'),
}).describe(
  'A LocalQueue is the way into a ClusterQueue from one namespace. Jobs name it in the label kueue.x-k8s.io/queue-name.',
);
export type LocalQueue = z.infer<typeof LocalQueue>;
