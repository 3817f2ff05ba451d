import { z } from 'zod';
import { PodTemplate } from '../kubernetes/pod-template.ts';
import {
  UNSTORED_DEFAULT,
  atomicList,
  dnsLabel,
  int32,
  namedList,
  objectName,
  objectWithRules,
  text,
} from '../schema/fields.ts';

export const MAX_POD_SETS = 18;

const SliceConstraint = z.object({
  topology: text(63).min(1).describe('The level of which one domain must hold each slice.'),
  size: int32.min(1).describe('How many Pods make a slice.'),
});

export const TopologyRequest = z.object({
  required: text(63).optional().describe('The level of which one domain must hold all the Pods.'),
  preferred: text(63)
    .optional()
    .describe('The level of which one domain should hold all the Pods. If none can, wider levels are tried.'),
  unconstrained: z.boolean().optional().describe('The Pods may go anywhere, and fill the gaps that others leave.'),
  podIndexLabel: text(317).optional().describe('The Pod label that holds the index by which Pods are ranked.'),
  subGroupIndexLabel: text(317)
    .optional()
    .describe('The Pod label that holds the index of its subgroup, such as its Job in a JobSet.'),
  subGroupCount: int32.min(0).optional().describe('How many subgroups there are.'),
  podSetGroupName: text(256).optional().describe('A leader and its workers that share this name are placed as one.'),
  podSetSliceRequiredTopology: text(63).optional().describe('The level of which one domain must hold each slice.'),
  podSetSliceSize: int32.min(1).optional().describe('How many Pods make a slice.'),
  podsetSliceRequiredTopologyConstraints: atomicList(SliceConstraint)
    .max(3)
    .optional()
    .describe('Slices within slices, the outermost first.'),
});
export type TopologyRequest = z.infer<typeof TopologyRequest>;

export const PodSet = objectWithRules(
  {
    name: dnsLabel.default('main').describe('The name of the pod set, such as driver or workers.'),
    count: int32.min(0).default(1).describe('How many Pods it has.'),
    minCount: int32
      .min(0)
      .optional()
      .describe('The fewest Pods with which it can run, if not all of them fit. Only one pod set may have this.'),
    template: PodTemplate.describe('What each Pod looks like, as in the template of a Job.'),
    topologyRequest: TopologyRequest.optional().describe('How close together the Pods must be.'),
  },
  { 'minCount must not exceed count': '!has(self.minCount) || self.minCount <= self.count' },
);
export type PodSet = z.infer<typeof PodSet>;

const PriorityClassRef = objectWithRules(
  {
    group: z.enum(['kueue.x-k8s.io', 'scheduling.k8s.io']).describe('The API group of the class.'),
    kind: z.enum(['WorkloadPriorityClass', 'PriorityClass']).describe('The kind of the class.'),
    name: objectName.min(1).describe('The name of the class.'),
  },
  {
    'kind must be WorkloadPriorityClass in kueue.x-k8s.io, and PriorityClass in scheduling.k8s.io':
      "(self.group == 'kueue.x-k8s.io') == (self.kind == 'WorkloadPriorityClass')",
  },
);

export const WorkloadSpec = objectWithRules(
  {
    podSets: namedList(PodSet, MAX_POD_SETS)
      .min(1)
      .default([])
      .meta(UNSTORED_DEFAULT)
      .describe('The groups of like Pods that are admitted together. While quota is held, only a count may fall.'),
    queueName: objectName.optional().describe('The LocalQueue to wait in. It cannot change while quota is held.'),
    priority: int32.optional().describe('Higher priorities are admitted first and preempted last. Unset means 0.'),
    priorityClassRef: PriorityClassRef.optional().describe('The class that the priority comes from.'),
    active: z
      .boolean()
      .default(true)
      .describe('Set this to false to evict the Workload and keep it out of its queue, and to true to put it back.'),
    maximumExecutionTimeSeconds: int32
      .min(1)
      .optional()
      .describe('The Workload is deactivated once it has been admitted for this long, over all its runs.'),
    preemptionGates: namedList(z.object({ name: text(63).min(1).describe('The name of the gate.') }), 8)
      .optional()
      .describe('The Workload preempts nothing until each of these gates is Open in its status.'),
  },
  { 'priorityClassRef needs a priority': '!has(self.priorityClassRef) || has(self.priority)' },
);
export type WorkloadSpec = z.infer<typeof WorkloadSpec>;
