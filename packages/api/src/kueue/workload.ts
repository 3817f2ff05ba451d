import { z } from 'zod';
import { rules, UNSTORED_DEFAULT } from '../schema/fields.ts';
import { header } from './header.ts';
import { WorkloadSpec } from './workload-spec.ts';
import { WorkloadStatus } from './workload-status.ts';

const holds = (object: string, type: string): string =>
  `(has(${object}.status) && has(${object}.status.conditions) && ${object}.status.conditions.exists(c, c.type == '${type}' && c.status == 'True'))`;

const heldThroughout = (type: string): string => `(${holds('oldSelf', type)} && ${holds('self', type)})`;

const unchanged = (field: string): string =>
  `(has(self.${field}) ? has(oldSelf.${field}) && self.${field} == oldSelf.${field} : !has(oldSelf.${field}))`;

const CLASS = 'spec.priorityClassRef';
const staysWorkloadPriorityClass = ['self', 'oldSelf']
  .map((object) => `has(${object}.${CLASS}) && ${object}.${CLASS}.kind == 'WorkloadPriorityClass'`)
  .join(' && ');

// These run on every write. Each begins with a comparison that nearly always settles it without scanning conditions.
const WORKLOAD_RULES = rules({
  'podSetAssignments must have one entry for each of spec.podSets': `!has(self.status) || !has(self.status.admission) || size(self.status.admission.podSetAssignments) == size(self.spec.podSets) || !${holds('self', 'QuotaReserved')}`,
  'priorityClassRef is immutable while quota is reserved, except for the name of a WorkloadPriorityClass': `${unchanged(CLASS)} || (${staysWorkloadPriorityClass}) || !${holds('oldSelf', 'QuotaReserved')}`,
  'queueName is immutable while quota is reserved': `${unchanged('spec.queueName')} || !${heldThroughout('QuotaReserved')}`,
  'maximumExecutionTimeSeconds is immutable while the Workload is admitted': `${unchanged('spec.maximumExecutionTimeSeconds')} || !${heldThroughout('Admitted')}`,
});

export const Workload = z
  .object({
    ...header('Workload'),
    spec: WorkloadSpec.prefault({}).meta(UNSTORED_DEFAULT).describe('What the job needs, and where it waits.'),
    status: WorkloadStatus.optional().describe('What it was given, or why it waits.'),
  })
  .meta(WORKLOAD_RULES)
  .describe('A Workload is the request of one job for quota. The job starts once its Workload is admitted.');
export type Workload = z.infer<typeof Workload>;
