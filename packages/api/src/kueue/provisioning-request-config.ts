import { z } from 'zod';
import { int32, keyedList, objectName, optionalObject, qualifiedName, setList, text } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';

const RETRY = { backoffLimitCount: 3, backoffBaseSeconds: 60, backoffMaxSeconds: 1800 };

const RetryStrategy = z.object({
  backoffLimitCount: int32
    .default(RETRY.backoffLimitCount)
    .describe('How many times to retry before the Workload is deactivated.'),
  backoffBaseSeconds: int32
    .default(RETRY.backoffBaseSeconds)
    .describe('The wait before the first retry. It doubles each time.'),
  backoffMaxSeconds: int32.default(RETRY.backoffMaxSeconds).describe('The longest wait before a retry.'),
});

const NodeSelectorUpdate = z.object({
  key: qualifiedName.min(1).max(317).describe('The node label to select by.'),
  valueFromProvisioningClassDetail: text(32_768)
    .min(1)
    .describe('The entry of status.provisioningClassDetails in the request that holds the value.'),
});

const ProvisioningRequestConfigSpec = z.object({
  provisioningClassName: objectName
    .min(1)
    .describe('The class of the requests, which tells the autoscaler what to do.'),
  parameters: z
    .record(z.string(), text(255))
    .meta({ maxProperties: 100 })
    .optional()
    .describe('Parameters of that class, which are copied to each request.'),
  managedResources: setList(z.string())
    .max(100)
    .optional()
    .describe('Only pod sets that request one of these resources are provisioned. Empty means all pod sets.'),
  retryStrategy: RetryStrategy.default(RETRY).describe('What happens after a request fails.'),
  podSetUpdates: optionalObject({
    nodeSelector: keyedList(NodeSelectorUpdate, 'key')
      .max(8)
      .optional()
      .describe('Entries to add to the node selector of the Pods.'),
  }).describe('Changes that steer the Pods to the provisioned nodes.'),
  podSetMergePolicy: z
    .enum(['IdenticalPodTemplates', 'IdenticalWorkloadSchedulingRequirements'])
    .optional()
    .describe('Which pod sets are requested as one. Unset merges none.'),
});

export const ProvisioningRequestConfig = customKind(API_VERSION, 'ProvisioningRequestConfig', {
  spec: ProvisioningRequestConfigSpec.default({ provisioningClassName: '', retryStrategy: RETRY }).describe(
    'What to ask the autoscaler for.',
  ),
}).describe('A ProvisioningRequestConfig says how an AdmissionCheck asks an autoscaler for the nodes of a Workload.');
export type ProvisioningRequestConfig = z.infer<typeof ProvisioningRequestConfig>;
