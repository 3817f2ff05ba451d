import type { z } from 'zod';
import { int32, text } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';

export const WorkloadPriorityClass = customKind(API_VERSION, 'WorkloadPriorityClass', {
  value: int32.describe('The priority. Higher goes first. A change reaches every Workload of this class.'),
  description: text(2048).optional().describe('When to use this class.'),
}).describe(
  'A WorkloadPriorityClass sets the priority of a job in its queue, and leaves that of its Pods alone. Jobs name it in the label kueue.x-k8s.io/priority-class.',
);
export type WorkloadPriorityClass = z.infer<typeof WorkloadPriorityClass>;
