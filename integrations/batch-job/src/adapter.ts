import { Keys, isTrue, type FieldError } from '@sluice/api';
import {
  annotationPath,
  isElastic,
  errorIf,
  outcomeFromConditions,
  placeTemplate,
  restoreTemplate,
  sameJson,
  setIn,
  suspendAdapter,
  update,
  updateStatus,
  withAnnotations,
  withLabels,
  type Adapter,
  type Effect,
} from '@sluice/core';
import { delegation } from './delegation.ts';
import {
  COMPLETION_INDEX_LABEL,
  Job,
  GENERATED_LABELS,
  isEnding,
  isJobReady,
  valuesOf,
  podCountOf,
  surplusPodsOf,
} from './job.ts';
import { minCountOf, validatePartialAdmission, resized } from './partial-admission.ts';

const TEMPLATE = ['spec', 'template'];

/** The API server refuses a template without these, and a prebuilt Workload's copy need not have them. */
function requiredLabels({ spec: { selector, template } }: Job): Record<string, string | undefined> {
  const keys = [...GENERATED_LABELS, 'batch.kubernetes.io/job-name', ...Object.keys(selector?.matchLabels ?? {})];
  return valuesOf(keys, template.metadata?.labels);
}

/** The next write that turns `job` into `next`. A Job's template is immutable until its start time is cleared. */
export function updateJob(job: Job, next: Job): Effect[] {
  const isLocked = job.status?.startTime !== undefined && !sameJson(job.spec.template, next.spec.template);
  return isLocked ? updateStatus(job, setIn(job, ['status', 'startTime'], undefined)) : update(job, next);
}

function validateElastic({ metadata, spec }: Job): FieldError[] {
  const message = 'cannot be set on an elastic Job';
  return [
    ...errorIf(metadata.annotations?.[Keys.jobMinParallelism], annotationPath(Keys.jobMinParallelism), message),
    ...[Keys.podSetRequiredTopology, Keys.podSetPreferredTopology].flatMap((key) =>
      errorIf(spec.template.metadata?.annotations?.[key], `spec.template.${annotationPath(key)}`, message),
    ),
  ];
}

export const batchJob: Adapter<Job> = suspendAdapter<Job>({
  name: 'batch/job',
  kind: { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true, schema: Job },
  rules: [{ apiGroups: ['batch'], resources: ['jobs/status'], verbs: ['patch'] }],
  canBeElastic: true,
  suspendPath: ['spec', 'suspend'],
  delegation,
  podSets: (job) => [
    {
      name: 'main',
      count: podCountOf(job.spec),
      minCount: minCountOf(job),
      template: withLabels(job.spec.template, valuesOf(GENERATED_LABELS)),
      path: TEMPLATE,
      ranks: { podIndexLabel: COMPLETION_INDEX_LABEL },
    },
  ],
  isActive: ({ status }) => (status?.active ?? 0) > 0,
  hasTerminatingPods: ({ status }) => (status?.terminating ?? 0) > 0,
  // A Job that its controller never saw suspended has no such condition.
  isSeenSuspended: (job) => (isEnding(job) ? !!job.spec.suspend : isTrue(job, 'Suspended')),
  isReady: (job, [main]) => isJobReady(job, main?.count ?? 0),
  outcome: outcomeFromConditions({ succeeded: 'Complete', failed: 'Failed' }),
  reclaimable: (job) => ({ main: surplusPodsOf(job) }),
  refusals: (job, { old, configuration }) => [
    ...validatePartialAdmission(job, old),
    ...(isElastic(job, configuration) ? validateElastic(job) : []),
  ],

  place: (job, [main]) =>
    main ? resized(setIn(job, TEMPLATE, placeTemplate(job.spec.template, main)), main.count) : job,
  restore(job, [main]) {
    if (!main) return job;
    const template = withLabels(restoreTemplate(job.spec.template, main.template), requiredLabels(job));
    return resized(setIn(job, TEMPLATE, template), main.minCount === undefined ? undefined : main.count);
  },
  start: (job, { resumed }) => updateJob(job, resumed),
  // The annotation carries a stop over a crash between its three writes.
  stop: (job, { suspended, restored }) =>
    job.spec.suspend
      ? updateJob(job, withAnnotations(restored, { [Keys.stopping]: undefined }))
      : update(job, withAnnotations(suspended, { [Keys.stopping]: 'true' })),
  isStopping: ({ metadata, spec }) => !!spec.suspend && metadata.annotations?.[Keys.stopping] === 'true',
});
