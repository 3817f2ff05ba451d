import { withCondition, type QueuePolicy } from '@sluice/api';
import { firstAnswer, type Policies } from '../model/policies.ts';
import type { PolicyReport } from '../model/policy.ts';
import type { ActiveCondition } from '../model/standing.ts';

/** The status of a QueuePolicy: its `Active` condition, and what each policy adds. */
export function policyReport(
  object: QueuePolicy,
  targetExists: boolean,
  policies: Policies,
  now: number,
): PolicyReport {
  const target = `${object.spec.targetRef.kind} ${object.spec.targetRef.name}`;
  const problem = targetExists
    ? firstAnswer(policies.whyInactive, (policy) => policy.whyInactive(object))
    : { reason: 'TargetNotFound', message: `${target} does not exist` };
  const active: ActiveCondition = problem
    ? { status: 'False', ...problem }
    : { status: 'True', reason: 'Ready', message: `It applies to ${target}` };
  const observedGeneration = object.metadata.generation;
  const conditions = withCondition(object.status?.conditions, { type: 'Active', ...active, observedGeneration }, now);
  const start: PolicyReport = { status: { conditions }, hasUncountedRuns: false };
  return policies.report.reduce((report, policy) => policy.report(object, report, now), start);
}
