import { z } from 'zod';
import { objectName } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';
import { effectiveQuotas, fairSharing, fairSharingStatus, resourceGroups } from './quota.ts';

export const CohortSpec = z.object({
  parentName: objectName
    .optional()
    .describe('The cohort above this one. If parents form a cycle, no queue under them admits anything.'),
  resourceGroups: resourceGroups.describe(
    'Quota that the members share on top of their own, and limits on what they borrow and lend as a whole.',
  ),
  fairSharing,
});
export type CohortSpec = z.infer<typeof CohortSpec>;

export const CohortStatus = z.object({ fairSharing: fairSharingStatus, effectiveQuotas });
export type CohortStatus = z.infer<typeof CohortStatus>;

export const Cohort = customKind(API_VERSION, 'Cohort', {
  spec: CohortSpec.prefault({}).describe('The place in the tree, and the shared quota.'),
  status: CohortStatus.optional().describe('How the cohort stands among its siblings.'),
}).describe('A Cohort is a group of ClusterQueues and other Cohorts that lend each other unused quota.');
export type Cohort = z.infer<typeof Cohort>;
