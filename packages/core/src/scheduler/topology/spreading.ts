// The gate TASTopologySpreading: an annotation limits the share that one domain may have of a group of Workloads.
import { Keys, Quantity, SelectorRequirement, isLabelKey, parseQuantity } from '@sluice/api';
import type { FieldError, LabelSelector, PodSet, PodTemplate, Workload } from '@sluice/api';
import { z } from 'zod';
import { sameJson } from '../../base/json.ts';
import type { Labels } from './conflicts.ts';
import { jsonAnnotation } from './json-annotation.ts';

/** A share of 1, in the units of `parseQuantity`. */
export const WHOLE = parseQuantity(1);

const isShare = (quantity: Quantity): boolean => parseQuantity(quantity) > 0n && parseQuantity(quantity) < WHOLE;

const Rule = z.object({
  topologyKey: z.string().refine(isLabelKey),
  maxShareAllowingPlacement: z.preprocess(String, Quantity).pipe(z.custom<Quantity>().refine(isShare)),
  enforcementMode: z.enum(['Required', 'Preferred']).default('Required'),
});
export type SpreadRule = z.infer<typeof Rule>;

const Requirement = SelectorRequirement.refine(
  ({ key, operator, values = [] }) =>
    isLabelKey(key) && (values.length > 0 ? ['In', 'NotIn'] : ['Exists', 'DoesNotExist']).includes(operator),
);

const Annotation = z.object({
  workloadLabelSelectors: z.array(Requirement).default([]),
  rules: z
    .array(Rule)
    .min(1)
    .max(2)
    .refine(([first, second]) => first?.topologyKey !== second?.topologyKey),
});

const EXPECTED =
  'must be JSON with valid workloadLabelSelectors, if any, and 1 or 2 rules, each with a topologyKey of its own, ' +
  'a maxShareAllowingPlacement between 0 and 1 and, if any, the enforcementMode Required or Preferred';

/** What a pod set is to the spreading rules of others, and its own. */
export interface Spread {
  readonly workload: string;
  readonly labels: Labels;
  /** Only pod sets, or groups of them, with the same name are counted together. */
  readonly unit: string;
  /** A string says why its annotation cannot be followed. */
  readonly own?: { readonly selector: LabelSelector | undefined; readonly rules: readonly SpreadRule[] } | string;
}

const annotationOf = ({ metadata }: PodTemplate): string | undefined =>
  metadata?.annotations?.[Keys.podSetTopologySpreading];

export function spreadOf(key: string, { metadata }: Workload, podSet: PodSet): Spread {
  // A variant is placed for its parent, and so is of that one's job.
  const ofParent = metadata.labels?.[Keys.parentJobUid];
  const labels = ofParent ? { ...metadata.labels, [Keys.jobUid]: ofParent } : (metadata.labels ?? {});
  const member = { workload: key, labels, unit: podSet.topologyRequest?.podSetGroupName ?? podSet.name };
  const text = annotationOf(podSet.template);
  if (text === undefined) return member;
  const parsed = jsonAnnotation(text, Annotation);
  if (!parsed) return { ...member, own: `its annotation ${Keys.podSetTopologySpreading} ${EXPECTED}` };
  const [job, matchExpressions] = [labels[Keys.jobUid], parsed.workloadLabelSelectors];
  const sameJob = job === undefined ? undefined : { matchLabels: { [Keys.jobUid]: job } };
  return {
    ...member,
    own: { selector: matchExpressions.length > 0 ? { matchExpressions } : sameJob, rules: parsed.rules },
  };
}

/** The faults in the annotations of one job's templates. `path` is where a template lies in the job. */
export function validateSpreading(podSets: readonly { template: PodTemplate; path: string }[]): FieldError[] {
  const groupOf = ({ metadata }: PodTemplate): string | undefined => metadata?.annotations?.[Keys.podSetGroupName];
  const parsedIn = (template: PodTemplate): unknown => jsonAnnotation(annotationOf(template), Annotation);
  function problemWith(template: PodTemplate): string | undefined {
    if (annotationOf(template) === undefined) return undefined;
    if (!parsedIn(template)) return EXPECTED;
    if (!template.metadata?.annotations?.[Keys.podSetRequiredTopology]) return `needs ${Keys.podSetRequiredTopology}`;
    const group = podSets.filter((other) => groupOf(template) && groupOf(other.template) === groupOf(template));
    const differs = group.some((other) => !sameJson(parsedIn(other.template), parsedIn(template)));
    return differs ? 'must be the same on all pod sets of a group' : undefined;
  }
  return podSets.flatMap(({ template, path }) => {
    const message = problemWith(template);
    const field = `metadata.annotations[${Keys.podSetTopologySpreading}]`;
    return message ? [{ path: path ? `${path}.${field}` : field, message }] : [];
  });
}
