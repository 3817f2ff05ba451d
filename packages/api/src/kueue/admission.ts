import { z } from 'zod';
import { ResourceList } from '../kubernetes/pod-template.ts';
import {
  UNSTORED_DEFAULT,
  atomicList,
  dnsLabel,
  int32,
  namedList,
  objectName,
  objectWithRules,
  optionalObject,
  rules,
  text,
} from '../schema/fields.ts';
import { MAX_POD_SETS } from './workload-spec.ts';

const MAX_LEVELS = 16;
const MAX_DOMAINS = 100_000;

const UNIVERSAL_OR_INDIVIDUAL = rules({
  'exactly one of universal and individual must be set': 'has(self.universal) != has(self.individual)',
});

const LevelValues = z
  .object({
    universal: text(63).optional().describe('The value that all the domains share.'),
    individual: optionalObject({
      prefix: text(63).optional().describe('What every value begins with.'),
      roots: atomicList(text(63)).min(1).max(MAX_DOMAINS).describe('The part that differs, for each domain.'),
      suffix: text(63).optional().describe('What every value ends with.'),
    }).describe('A value for each domain: the prefix, its root and the suffix.'),
  })
  .meta(UNIVERSAL_OR_INDIVIDUAL);

const PodCounts = z
  .object({
    universal: int32.min(1).optional().describe('The count that all the domains share.'),
    individual: atomicList(int32.min(1)).min(1).max(MAX_DOMAINS).optional().describe('A count for each domain.'),
  })
  .meta(UNIVERSAL_OR_INDIVIDUAL);

const AssignmentSlice = objectWithRules(
  {
    domainCount: int32.min(1).describe('How many domains this slice describes.'),
    valuesPerLevel: atomicList(LevelValues)
      .min(1)
      .max(MAX_LEVELS)
      .describe('The label values of the domains, for each of the levels.'),
    podCounts: PodCounts.describe('How many Pods go to each domain.'),
  },
  {
    'podCounts.individual must have domainCount entries':
      '!has(self.podCounts.individual) || size(self.podCounts.individual) == self.domainCount',
    'individual.roots must have domainCount entries at every level':
      'self.valuesPerLevel.all(v, !has(v.individual) || size(v.individual.roots) == self.domainCount)',
  },
);

export const TopologyAssignment = objectWithRules(
  {
    levels: atomicList(text(317)).min(1).max(MAX_LEVELS).describe('The node labels that name a domain, widest first.'),
    slices: atomicList(AssignmentSlice)
      .max(1000)
      .describe('The domains and their Pod counts, in runs that state what they have in common once.'),
  },
  {
    'valuesPerLevel must have one entry for each of the levels':
      'self.slices.all(s, size(s.valuesPerLevel) == size(self.levels))',
  },
);
export type TopologyAssignment = z.infer<typeof TopologyAssignment>;

export const PodSetAssignment = z.object({
  name: dnsLabel.default('main').describe('The pod set.'),
  count: int32.min(0).optional().describe('How many Pods the quota is for. Unset means the count in the spec.'),
  flavors: z.record(z.string(), objectName).optional().describe('The flavor of each resource.'),
  resourceUsage: ResourceList.optional().describe('The quota reserved for all these Pods together.'),
  topologyAssignment: TopologyAssignment.optional().describe('Where the Pods go.'),
  delayedTopologyRequest: z
    .enum(['Pending', 'Ready'])
    .meta({ maxLength: 7 })
    .optional()
    .describe('Pending while the placement waits for an admission check, such as one that adds nodes. Then Ready.'),
});
export type PodSetAssignment = z.infer<typeof PodSetAssignment>;

export const Admission = z.object({
  clusterQueue: objectName.default('').meta(UNSTORED_DEFAULT).describe('The ClusterQueue that gave the quota.'),
  podSetAssignments: namedList(PodSetAssignment, MAX_POD_SETS)
    .default([])
    .meta(UNSTORED_DEFAULT)
    .describe('What each pod set got.'),
});
export type Admission = z.infer<typeof Admission>;

/** The part of an admission that gives quota. */
export const withoutTopology = ({ clusterQueue, podSetAssignments }: Admission): Admission => ({
  clusterQueue,
  podSetAssignments: podSetAssignments.map(
    ({ topologyAssignment: _placed, delayedTopologyRequest: _delayed, ...rest }) => rest,
  ),
});
