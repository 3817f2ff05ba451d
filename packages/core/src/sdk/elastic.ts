import { Keys, formatPath, type Configuration, type KubeObject, type PodTemplate, type FieldError } from '@sluice/api';
import type { JobPodSet } from './contract.ts';
import { hasGate } from './templates.ts';
import { getIn, setIn } from '../base/json.ts';

export const asksToBeElastic = ({ metadata }: KubeObject): boolean =>
  metadata.annotations?.[Keys.elasticJob] === 'true';

export const isElastic = (job: KubeObject, { featureGates }: Configuration): boolean =>
  featureGates.ElasticJobsViaWorkloadSlices && asksToBeElastic(job);

export const hasElasticGate = ({ template }: JobPodSet): boolean => hasGate(template, Keys.elasticJob);

/** The job with the elastic scheduling gate on every template. The gate is lifted on Pods only. */
export function withElasticGates<T>(job: T, podSets: readonly JobPodSet[]): T {
  return podSets
    .filter((podSet) => !hasElasticGate(podSet))
    .reduce((gated, { path, template }) => {
      const stored = (getIn(job, path) ?? template) as PodTemplate;
      const gates = [...(stored.spec?.schedulingGates ?? []), { name: Keys.elasticJob }];
      return setIn(gated, path, setIn(stored, ['spec', 'schedulingGates'], gates));
    }, job);
}

export const validateElasticGates = (podSets: readonly JobPodSet[]): FieldError[] =>
  podSets
    .filter((podSet) => !hasElasticGate(podSet))
    .map(({ path }) => ({
      path: formatPath([...path, 'spec', 'schedulingGates']),
      message: `must have the gate ${Keys.elasticJob}, or the Pods of an elastic job could start without quota`,
    }));
