import { inheritedLabels, servingAdapter } from '@sluice/adapter-pod';
import { Keys, PodTemplate } from '@sluice/api';
import { jobSchema, setIn, withAnnotations, withLabels, type Adapter } from '@sluice/core';
import { z } from 'zod';

const TEMPLATE = ['spec', 'template'];

const Deployment = jobSchema({ template: PodTemplate }, { readyReplicas: z.int().optional() });
type Deployment = z.infer<typeof Deployment>;

/** A Deployment has no Workload. Its template has each of its Pods queued by itself. */
export const deployment: Adapter<Deployment> = servingAdapter<Deployment>({
  name: 'deployment',
  kind: { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', namespaced: true, schema: Deployment },
  hold(job) {
    const labelled = withLabels(job.spec.template, { [Keys.managed]: 'true', ...inheritedLabels(job) });
    return setIn(job, TEMPLATE, withAnnotations(labelled, { [Keys.podSuspendingParent]: 'deployment' }));
  },
  podSets: ({ spec }) => [{ name: 'main', count: 1, template: spec.template, path: TEMPLATE }],
  units: () => [],
});

export default deployment;
