// The alpha kind behind the feature gate ConfigurablePreemptions.
import { z } from 'zod';
import { LabelSelector } from '../kubernetes/selector.ts';
import {
  atomicList,
  dnsLabel,
  int32,
  namedList,
  objectWithRules,
  optionalObject,
  setList,
  text,
} from '../schema/fields.ts';
import { ALPHA_API_VERSION, customKind } from './header.ts';

const comparison = z.enum(['LessThan', 'GreaterThan', 'LessThanOrEqual', 'GreaterThanOrEqual']).optional();

const classNames = setList(text(253).min(1)).max(32).optional();
const priorityClasses = {
  matchNames: classNames.describe('If any is listed, its priority class must be one of these.'),
  notMatchNames: classNames.describe('Its priority class must be none of these.'),
};

const NumericLabel = objectWithRules(
  {
    key: text(316).min(1).describe('The label of the Workload that holds an integer.'),
    fallbackValue: int32.optional().describe('The value of a Workload without one. If unset, that never matches.'),
    comparison: comparison.describe("How the candidate's value must compare with the preemptor's."),
    minValue: int32.min(0).optional().describe('The least value that a candidate may have.'),
    maxValue: int32.min(0).optional().describe('The greatest value that a candidate may have.'),
  },
  { 'minValue cannot exceed maxValue': '!has(self.minValue) || !has(self.maxValue) || self.minValue <= self.maxValue' },
);

const Priority = objectWithRules(
  {
    mode: z
      .enum(['Base', 'Boosted'])
      .optional()
      .describe('Whether priorities are compared without or with their boost.'),
    comparison: comparison.describe("How the candidate's priority must compare with the preemptor's."),
    ...priorityClasses,
  },
  { 'mode and comparison must be set together': 'has(self.mode) == has(self.comparison)' },
);

const CandidateSelector = z.object({
  scope: z
    .enum(['WithinLocalQueue', 'WithinClusterQueue', 'WithinParentCohort', 'WithinCohortTree', 'AnyClusterQueue'])
    .describe('How near to the preemptor a candidate must be.'),
  clusterQueueSelector: LabelSelector.optional().describe("The labels that a candidate's ClusterQueue must have."),
  labelSelector: LabelSelector.optional().describe('The labels that a candidate must have.'),
  numericLabels: atomicList(NumericLabel)
    .max(32)
    .optional()
    .describe('Tests of labels that hold numbers. All must pass.'),
  priority: Priority.optional().describe("A test of the candidate's priority."),
});

const Rule = z.object({
  name: dnsLabel.min(1).describe('The name of the rule.'),
  preemptorSelector: LabelSelector.optional().describe('The labels that a Workload must have to use the rule.'),
  preemptorPriorityClassSelector: optionalObject(priorityClasses).describe('The priority classes that may use it.'),
  activationPolicy: z
    .object({
      trigger: z
        .enum(['Always', 'InsufficientQuota', 'QuotaFeasibleAndInsufficientTopology'])
        .describe('What the preemptor must still lack, once the earlier candidates are taken.'),
    })
    .describe('When the rule adds its candidates.'),
  candidateSelectors: atomicList(CandidateSelector)
    .max(32)
    .optional()
    .describe('A candidate must match any one of these.'),
});
export type PreemptionRule = z.infer<typeof Rule>;

export const PreemptionConfig = customKind(ALPHA_API_VERSION, 'PreemptionConfig', {
  spec: z
    .object({ rules: namedList(Rule, 64).optional().describe('Each rule adds candidates for preemption.') })
    .default({})
    .describe('Who may preempt whom.'),
}).describe("A PreemptionConfig adds victims to those that a ClusterQueue's own preemption settings allow.");
export type PreemptionConfig = z.infer<typeof PreemptionConfig>;
