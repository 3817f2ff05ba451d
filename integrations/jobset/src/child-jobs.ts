// The operator keeps its Jobs through a stop, and merges each start into what their templates already have.
import { batchJob, updateJob, type Job } from '@sluice/adapter-batch-job';
import { Keys, isTrue, type KubeObject, type PodTemplate, type Toleration } from '@sluice/api';
import { controllerOf, firstEffects, pickEntries, placeTemplate, sameJson, setIn, unlessEmpty } from '@sluice/core';
import type { Context, Effect, Index, JobPodSet, Placement, PolicyRule } from '@sluice/core';

const byReplicatedJob: Index<Job> = ({ metadata: { namespace, labels = {} } }) => {
  const [set, name] = [labels['jobset.sigs.k8s.io/jobset-name'], labels['jobset.sigs.k8s.io/replicatedjob-name']];
  return set && name ? [`${namespace}/${set}/${name.toLowerCase()}`] : [];
};

export const childJobsOf = ({ metadata }: KubeObject, { name }: JobPodSet, { cluster }: Context): Job[] =>
  cluster
    .list(batchJob.kind, byReplicatedJob, `${metadata.namespace}/${metadata.name}/${name}`)
    .filter((job) => !job.metadata.deletionTimestamp);

export const CHILD_JOB_RULES: readonly PolicyRule[] = [
  { apiGroups: ['batch'], resources: ['jobs', 'jobs/status'], verbs: ['patch'] },
];

/** The keys that the operator and the API server put on a Job's template. */
const GENERATED = /^((alpha\.)?jobset\.sigs\.k8s\.io\/|batch\.kubernetes\.io\/|job-name$|controller-uid$)/;

/** A Job's template with only those labels, selectors and so on that the coming start has too. */
function within(template: PodTemplate, goal: PodTemplate): PodTemplate {
  const { metadata, spec } = template;
  const entries = (own?: Record<string, string>, wanted: Record<string, string> = {}): object =>
    pickEntries(own, (key) => Object.hasOwn(wanted, key) || GENERATED.test(key));
  const { tolerations = [], schedulingGates = [] } = goal.spec ?? {};
  const isKept = (own: Toleration): boolean =>
    GENERATED.test(own.key ?? '') || tolerations.some((wanted) => sameJson(own, wanted));
  const gates = spec?.schedulingGates?.filter((own) => schedulingGates.some(({ name }) => name === own.name));
  const kept = [
    ['metadata', 'labels', entries(metadata?.labels, goal.metadata?.labels)],
    ['metadata', 'annotations', entries(metadata?.annotations, goal.metadata?.annotations)],
    ['spec', 'nodeSelector', entries(spec?.nodeSelector, goal.spec?.nodeSelector)],
    ['spec', 'tolerations', spec?.tolerations?.filter(isKept)],
    ['spec', 'schedulingGates', gates],
  ] as const;
  return kept.reduce((edited, [part, field, value]) => setIn(edited, [part, field], unlessEmpty(value)), template);
}

function clear(job: Job, goal: PodTemplate): readonly Effect[] {
  const { template } = job.spec;
  if (template.metadata?.annotations?.[Keys.workload] === undefined) return [];
  return updateJob(job, setIn(job, ['spec', 'template'], within(template, goal)));
}

/**
 * Removes from the child Jobs what an earlier start added, and then returns the writes of `next`. Nothing is due
 * while a Job has yet to be suspended. `podSets` may have the placements already.
 */
export function afterClearingJobs(
  set: KubeObject,
  goal: { podSets: readonly JobPodSet[]; placements: readonly Placement[] },
  context: Context,
  next: () => readonly Effect[],
): readonly Effect[] {
  const unfinished = goal.podSets.flatMap((podSet) => {
    const placement = goal.placements.find(({ name }) => name === podSet.name);
    const template = placement ? placeTemplate(podSet.template, placement) : podSet.template;
    return childJobsOf(set, podSet, context)
      .filter((job) => controllerOf(job) && !isTrue(job, 'Complete') && !isTrue(job, 'Failed'))
      .map((job) => ({ job, template }));
  });
  if (unfinished.some(({ job }) => !job.spec.suspend)) return [];
  return firstEffects(() => unfinished.flatMap(({ job, template }) => clear(job, template)), next);
}
