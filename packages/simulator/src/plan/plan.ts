import { defined, describeFieldError, findCondition, holdsQuota, isTrue, keyOf } from '@sluice/api';
import type { KubeObject, Workload } from '@sluice/api';
import { describeVerdict, type Decision } from '@sluice/core';
import { isMisconfigured } from '@sluice/core/internal';
import { flavorsOf, whyInactive } from '../explain/explain.ts';
import { takeIn, type ManifestOptions, type Manifest, type Submission } from '../model/manifests.ts';
import { Model } from '../model/model.ts';
import { kubectlName, titleOf, type ClusterState } from '../model/state.ts';

/** What a change would do. It is plain JSON. */
export interface PlanResult {
  /** Whether nothing is refused, and no job is left that can never run. */
  readonly isValid: boolean;
  readonly refusals: readonly { readonly source: string; readonly object: string; readonly message: string }[];
  /** Every new job, and then every existing job whose outcome the change alters. */
  readonly jobs: readonly Prediction[];
}

export interface Prediction extends JobOutcome {
  readonly title: string;
  readonly namespace: string;
  readonly isNew: boolean;
}

export interface JobOutcome {
  readonly outcome: 'admitted' | 'waiting' | 'preempted' | 'evicted' | 'neverRuns' | 'notQueued';
  readonly clusterQueue?: string;
  readonly flavors?: readonly string[];
  readonly message?: string;
}

/** A dry run of applying the manifests: first all other objects, and then each job in order. */
export function plan(state: ClusterState, manifests: readonly Manifest[], options: ManifestOptions): PlanResult {
  const { settings, submissions, rejections } = takeIn(manifests, state, options);
  // Settle first, so that what would happen anyway is not attributed to the change.
  const model = new Model(state);
  reviewAll(model);
  const present = [...model.workloads].filter(([key]) => model.scheduler.standingOf(key));
  const before = new Map(present.map(([key]) => [key, outcomeOf(model, key, new Map())]));
  const queued = new Set(present.map(([, workload]) => `${workload.metadata.namespace}/${titleOf(workload)}`));
  const exists = ({ job, workloads }: Submission): boolean =>
    queued.has(`${job.metadata.namespace}/${nameOf(job)}`) || workloads.some((workload) => before.has(keyOf(workload)));

  for (const object of settings) model.apply(object);
  const decisions = reviewAll(model);
  const fresh = submissions.filter((submission) => !exists(submission)).flatMap(({ workloads }) => workloads);
  for (const workload of fresh) {
    model.apply(workload);
    decisions.push(...model.settle());
  }
  const preemptors = new Map(
    decisions.flatMap((each) => (each.kind === 'preempt' ? [[each.workload, each.preemptor.key]] : [])),
  );
  const predict = (workload: Workload, isNew: boolean): Prediction => ({
    title: titleOf(workload),
    namespace: namespaceOf(workload),
    isNew,
    ...outcomeOf(model, keyOf(workload), preemptors, before.get(keyOf(workload))),
  });

  const added = submissions.flatMap((submission) =>
    submission.problem || exists(submission)
      ? unqueued(submission)
      : submission.workloads.filter((each) => model.workloads.has(keyOf(each))).map((each) => predict(each, true)),
  );
  const altered = [...before].flatMap(([key, old]) => {
    const prediction = predict(model.workload(key), false);
    return prediction.outcome === old.outcome && !preemptors.has(key) ? [] : prediction;
  });
  const refusals = rejections.flatMap(({ source, object, refusals: all }) =>
    all.map((refusal) => ({ source, object: nameOf(object), message: describeFieldError(refusal) })),
  );
  const jobs = [...added, ...altered];
  return { isValid: refusals.length === 0 && jobs.every(({ outcome }) => outcome !== 'neverRuns'), refusals, jobs };
}

const nameOf = ({ kind, metadata: { name } }: KubeObject): string => kubectlName({ kind, name });

const namespaceOf = ({ metadata }: KubeObject): string => defined(metadata.namespace, 'A job has no namespace');

function reviewAll(model: Model): Decision[] {
  for (const [key, workload] of model.workloads) {
    if (isTrue(workload, 'QuotaReserved') || isTrue(workload, 'Evicted')) model.review(key);
  }
  return model.settle();
}

function unqueued({ job, problem, isInvalid }: Submission): Prediction {
  const message = problem ?? 'It is in the cluster already, and is left as it is';
  return {
    title: nameOf(job),
    namespace: namespaceOf(job),
    isNew: true,
    outcome: isInvalid ? 'neverRuns' : 'notQueued',
    message,
  };
}

function outcomeOf(model: Model, key: string, preemptors: ReadonlyMap<string, string>, old?: JobOutcome): JobOutcome {
  const { workloads, scheduler } = model;
  const workload = model.workload(key);
  const { verdict, queue } = scheduler.standingOf(key) ?? {};
  const clusterQueue = queue?.clusterQueue?.metadata.name ?? workload.status?.admission?.clusterQueue;
  const preemptor = workloads.get(preemptors.get(key) ?? '');
  const by = preemptor && `by ${titleOf(preemptor, workload.metadata.namespace)}`;
  if (holdsQuota(workload)) {
    const checks =
      workload.status?.admissionChecks?.filter(({ state }) => state !== 'Ready').map(({ name }) => name) ?? [];
    const notes = [
      ...(by ? [`after it is preempted ${by}`] : []),
      ...(checks.length > 0 ? [`once ${checks.join(', ')} is Ready`] : []),
    ];
    return { outcome: 'admitted', clusterQueue, flavors: flavorsOf(workload), message: notes.join(', ') || undefined };
  }
  const loss = isTrue(workload, 'Finished') ? ', which deletes its left-over Pods' : '';
  if (by) return { outcome: 'preempted', clusterQueue, message: by + loss };
  if (old?.outcome === 'admitted')
    return { outcome: 'evicted', clusterQueue, message: findCondition(workload, 'Evicted')?.message };
  const permanent = verdict && isMisconfigured(verdict) ? verdict : scheduler.lastingObstacleOf(key);
  const reason = permanent ?? verdict;
  const inactive = verdict?.kind === 'clusterQueueInactive' ? `: ${whyInactive(model, verdict.clusterQueue)}` : '';
  const isBroken = verdict?.kind === 'clusterQueueInactive' && verdict.cause.endsWith('NotFound');
  return {
    outcome: permanent || isBroken ? 'neverRuns' : 'waiting',
    clusterQueue,
    message: reason && describeVerdict(reason).message + inactive,
  };
}
