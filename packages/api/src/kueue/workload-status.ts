import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { ResourceList } from '../kubernetes/pod-template.ts';
import { tolerationList } from '../kubernetes/taints.ts';
import {
  ATOMIC,
  atomicList,
  dnsLabel,
  int32,
  keyedList,
  namedList,
  objectWithRules,
  optionalObject,
  stringMap,
  text,
  time,
} from '../schema/fields.ts';
import { Admission } from './admission.ts';
import { MAX_POD_SETS } from './workload-spec.ts';

const podSetName = dnsLabel.describe('The pod set.');

export const PodSetUpdate = z.object({
  name: podSetName,
  labels: stringMap.optional().describe('Labels to add to its Pods.'),
  annotations: stringMap.optional().describe('Annotations to add to its Pods.'),
  nodeSelector: stringMap.optional().describe('Entries to add to the node selector of its Pods.'),
  tolerations: tolerationList.optional().describe('Tolerations to add to its Pods.'),
});
export type PodSetUpdate = z.infer<typeof PodSetUpdate>;

export const AdmissionCheckState = z.object({
  name: text(316).min(1).describe('The AdmissionCheck.'),
  state: z
    .enum(['Pending', 'Ready', 'Retry', 'Rejected'])
    .describe('Ready passes the check. Retry evicts and requeues the Workload, and Rejected deactivates it.'),
  message: text(32_768).describe('The cause of the state, for people.'),
  lastTransitionTime: time.describe('When the state last changed.'),
  requeueAfterSeconds: int32.min(0).optional().describe('With Retry, how long after lastTransitionTime to requeue.'),
  retryCount: int32.min(0).optional().describe('How many times in a row the check has asked for a retry.'),
  podSetUpdates: atomicList(PodSetUpdate)
    .max(MAX_POD_SETS)
    .optional()
    .describe('Additions to the Pod templates, which are made when the job starts.'),
});
export type AdmissionCheckState = z.infer<typeof AdmissionCheckState>;

export const ReclaimablePod = z.object({
  name: podSetName,
  count: int32.min(0).describe('How many of its Pods are no longer needed.'),
});
export type ReclaimablePod = z.infer<typeof ReclaimablePod>;

export const PodSetRequest = z.object({
  name: podSetName,
  resources: ResourceList.optional().describe('What all its Pods need together.'),
});
export type PodSetRequest = z.infer<typeof PodSetRequest>;

const EvictionCount = z.object({
  reason: text(316).describe('The reason of the Evicted condition.'),
  underlyingCause: text(316).describe('What lay behind that reason, or an empty string.'),
  count: int32.min(0).describe('How many such evictions there have been.'),
});

const PreemptionGateState = z.object({
  name: text(63).min(1).describe('The gate.'),
  position: z.enum(['Closed', 'Open']).describe('While it is Closed, the Workload preempts nothing.'),
  lastTransitionTime: time.describe('When the position last changed.'),
});

export const WorkloadStatus = objectWithRules(
  {
    conditions: conditionList.describe(
      'QuotaReserved says whether it holds quota, and if not, why. Admitted says that it may run, and Finished that it is over. Evicted, Requeued and PodsReady tell the rest.',
    ),
    admission: Admission.meta(ATOMIC).optional().describe('The quota that the Workload was given.'),
    admissionChecks: namedList(AdmissionCheckState, 8)
      .optional()
      .describe('The checks that must all be Ready before it is admitted.'),
    requeueState: optionalObject({
      count: int32.min(0).optional().describe('How many times it has been requeued with a backoff.'),
      requeueAt: time.optional().describe('When it returns to its queue.'),
    }).describe('The backoff after Pods were not ready in time, or after a check asked for a retry.'),
    reclaimablePods: namedList(ReclaimablePod, MAX_POD_SETS)
      .optional()
      .describe('Pods whose quota has been given back while the rest run on.'),
    resourceRequests: namedList(PodSetRequest.meta(ATOMIC), MAX_POD_SETS)
      .optional()
      .describe('The quota that it waits for, after defaults and transformations.'),
    accumulatedPastExecutionTimeSeconds: int32.optional().describe('How long it was admitted in its earlier runs.'),
    schedulingStats: optionalObject({
      evictions: keyedList(EvictionCount.meta(ATOMIC), 'reason', 'underlyingCause')
        .max(256)
        .optional()
        .describe('Its evictions, counted by cause.'),
    }).describe('What has happened to it so far.'),
    nominatedClusterNames: atomicList(text(256))
      .max(20)
      .optional()
      .describe('The worker clusters to which MultiKueue offers it.'),
    clusterName: text(256).optional().describe('The worker cluster that took it. Only an eviction clears this.'),
    unhealthyNodes: namedList(z.object({ name: text(63).describe('The node.') }), 8)
      .optional()
      .describe('Nodes of its topology assignment that have failed and need a replacement.'),
    preemptionGates: namedList(PreemptionGateState, 8)
      .optional()
      .describe('The position of each of spec.preemptionGates.'),
  },
  {
    'clusterName is immutable once it is set':
      '!has(self.clusterName) || !has(oldSelf.clusterName) || self.clusterName == oldSelf.clusterName',
    'clusterName and nominatedClusterNames are mutually exclusive':
      '!has(self.clusterName) || !has(self.nominatedClusterNames) || size(self.nominatedClusterNames) == 0',
  },
);
export type WorkloadStatus = z.infer<typeof WorkloadStatus>;
