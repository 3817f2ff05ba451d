import { matchesSelector, type Pod } from '@sluice/api';
import { podRequests } from '@sluice/core/internal';
import { z } from 'zod';

const Rule = z
  .strictObject({
    match: z
      .strictObject({
        labels: z.record(z.string(), z.string()).optional(),
        priorityClassName: z.string().optional(),
        resources: z.array(z.string()).optional(),
      })
      .optional(),
    toLocalQueue: z.string().optional(),
    skip: z.boolean().optional(),
  })
  .refine(({ toLocalQueue, skip }) => skip === true || Boolean(toLocalQueue), 'must have toLocalQueue, or skip: true');
export type Rule = z.infer<typeof Rule>;

export const Rules = z
  .array(Rule, 'must be a list of rules, each with toLocalQueue or skip')
  .min(1, 'must hold at least one rule');

/** The first rule whose every condition the Pod meets. */
export function ruleFor({ metadata, spec }: Pod, rules: readonly Rule[]): Rule | undefined {
  const requests = podRequests(spec);
  return rules.find(
    ({ match: { labels = {}, priorityClassName, resources = [] } = {} }) =>
      matchesSelector({ matchLabels: labels }, metadata.labels ?? {}) &&
      (!priorityClassName || priorityClassName === spec.priorityClassName) &&
      resources.every((resource) => (requests.get(resource) ?? 0n) > 0n),
  );
}
