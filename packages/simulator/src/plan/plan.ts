import { defined, describeFieldError, holdsQuota, isTrue, keyOf, kinds } from '@sluice/api';
import type { Configuration, KubeObject, Workload } from '@sluice/api';
import { setIn, type Decision } from '@sluice/core';
import { MemoryLookup } from '@sluice/core/internal';
import type { MayRead } from '../explain/names.ts';
import { nameOf, type Notice } from '../manifests/finding.ts';
import { takeIn, type ManifestOptions, type Manifest, type Submission } from '../manifests/take-in.ts';
import { Model } from '../model/model.ts';
import { is, isWorkload, knownKindOf, lastOfEach, titleOf, type ClusterState } from '../model/state.ts';
import { outcomeOf, lastingObstacles, type JobOutcome } from './outcomes.ts';
import { queueChanges, standingsOf, type QueueChange } from './queues.ts';
import { outcomesAtWindows } from './reservations.ts';

/** What a change would do. It is plain JSON. */
export interface PlanResult {
  /** Whether nothing is refused, nothing is an error, and no job is left that can never run. */
  readonly isValid: boolean;
  /** What the cluster would not accept. */
  readonly refusals: readonly { readonly source: string; readonly object: string; readonly message: string }[];
  /** What it would accept, and yet is wrong, doubtful or without bearing on queues. */
  readonly notices: readonly Notice[];
  /** What changes for queues and other settings. */
  readonly queues: readonly QueueChange[];
  /** How many of those objects in the change leave all as it is. */
  readonly unchanged: number;
  /** Every new job, and then every existing job whose outcome the change alters. */
  readonly jobs: readonly Prediction[];
}

export interface Prediction extends JobOutcome {
  readonly title: string;
  readonly namespace: string;
  readonly isNew: boolean;
}

export interface PlanOptions extends Omit<ManifestOptions, 'isChange'> {
  /** The manager's Configuration, if the change replaces it. */
  readonly configuration?: Configuration;
  /** The outcome of a job names no job of another namespace that this refuses. */
  readonly mayRead?: MayRead;
}

/** A dry run of applying the manifests: first all other objects, and then each job in order. */
export function plan(state: ClusterState, manifests: readonly Manifest[], options: PlanOptions): PlanResult {
  const { configuration = state.configuration } = options;
  const applied = takeIn(manifests, { ...state, configuration }, { ...options, isChange: true });
  const { submissions, rejections, notices } = applied;
  const settings = applied.settings.filter(knownKindOf);
  const stored = state.objects.filter((object) => !isWorkload(object));
  const changed = { ...state, configuration, objects: lastOfEach([...stored, ...settings]) };
  const changesSettings = settings.length > 0 || configuration !== state.configuration;

  // Settle first, so that what would happen anyway is not attributed to the change.
  let model = new Model(state);
  reviewAll(model);
  const present = [...model.workloads].filter(([key]) => model.scheduler.standingOf(key));
  // New jobs alone alter no outcome but by a decision, so it is enough to know who holds quota.
  const plainOutcome = (workload: Workload): JobOutcome => ({ outcome: holdsQuota(workload) ? 'admitted' : 'waiting' });
  const before = new Map(
    present.map(([key, workload]) => [
      key,
      changesSettings ? outcomeOf(model, key, new Map()) : plainOutcome(workload),
    ]),
  );
  const queuesBefore = changesSettings ? standingsOf(model, stored) : undefined;
  const queued = new Set(present.map(([, workload]) => `${workload.metadata.namespace}/${titleOf(workload)}`));
  const exists = ({ job, workloads }: Submission): boolean =>
    queued.has(`${job.metadata.namespace}/${nameOf(job)}`) || workloads.some((workload) => before.has(keyOf(workload)));

  if (configuration === state.configuration) for (const object of settings) model.apply(object);
  else model = new Model({ ...changed, objects: [...changed.objects, ...model.workloads.values()] });
  followPriorityClasses(model, stored, settings);
  const decisions = changesSettings ? reviewAll(model) : [];
  const fresh = submissions.filter((submission) => !exists(submission)).flatMap(({ workloads }) => workloads);
  for (const workload of fresh) {
    model.apply(workload);
    decisions.push(...model.settle());
  }
  const preemptors = new Map(
    decisions.flatMap((each) => (each.kind === 'preempt' ? [[each.workload, each.preemptor.key]] : [])),
  );
  const atWindows = outcomesAtWindows(model, settings);
  const predict = (workload: Workload, isNew: boolean): Prediction => ({
    title: titleOf(workload),
    namespace: namespaceOf(workload),
    isNew,
    ...outcomeOf(model, keyOf(workload), preemptors, before.get(keyOf(workload)), options.mayRead),
  });

  const [obstacleBefore, obstacleAfter] = [lastingObstacles(state), lastingObstacles(changed)];
  const withProblem = (submission: Submission): Submission => {
    if (exists(submission)) return { ...submission, problem: EXISTS, isInvalid: false };
    const problem = submission.sample && obstacleAfter(submission.sample);
    return problem ? { ...submission, problem, isInvalid: true } : submission;
  };
  const added = submissions
    .map(withProblem)
    .flatMap((submission) =>
      submission.problem
        ? unqueued(submission)
        : submission.workloads.map((workload) =>
            model.workloads.has(keyOf(workload))
              ? predict(workload, true)
              : unqueued({ ...submission, problem: 'Its status says that it has finished' }),
          ),
    );
  const decided = new Set(decisions.map(({ workload }) => workload));
  const altered = [...before].flatMap(([key, old]): Prediction | [] => {
    if (!changesSettings && !decided.has(key)) return [];
    const workload = model.workload(key);
    const prediction = predict(workload, false);
    if (prediction.outcome !== old.outcome || preemptors.has(key)) return prediction;
    if (prediction.reservation && prediction.reservation !== old.reservation) return prediction;
    if (atWindows.has(key)) return { ...prediction, flavors: undefined, ...atWindows.get(key) };
    const runs = old.outcome === 'admitted' && !isTrue(workload, 'Finished');
    const obstacle = runs && changesSettings && obstacleAfter(workload);
    if (!obstacle || obstacleBefore(workload)) return [];
    return { ...prediction, outcome: 'cannotRestart', message: `it could never start again: ${obstacle}` };
  });
  const refusals = rejections.flatMap(({ source, object, refusals: all }) =>
    all.map((refusal) => ({ source, object: nameOf(object), message: describeFieldError(refusal) })),
  );
  const queues = queuesBefore ? queueChanges(queuesBefore, standingsOf(model, changed.objects), settings) : [];
  const shown = new Set(queues.map(({ object, namespace }) => `${namespace}/${object}`));
  const unchanged = settings.filter((each) => !shown.has(`${each.metadata.namespace}/${nameOf(each)}`)).length;
  const jobs = [...added, ...altered];
  const isValid =
    refusals.length === 0 &&
    [...notices, ...queues].every(({ level }) => level !== 'error') &&
    jobs.every(({ outcome }) => outcome !== 'neverRuns');
  return { isValid, refusals, notices, queues, unchanged, jobs };
}

const EXISTS = 'It is in the cluster already. An edit of a job is not planned';

const namespaceOf = ({ metadata }: KubeObject): string => defined(metadata.namespace, 'A job has no namespace');

function reviewAll(model: Model): Decision[] {
  for (const [key, workload] of model.workloads) {
    if (isTrue(workload, 'QuotaReserved') || isTrue(workload, 'Evicted')) model.review(key);
  }
  return model.settle();
}

/** The manager gives the Workloads of a WorkloadPriorityClass its new value. */
function followPriorityClasses(model: Model, stored: readonly KubeObject[], settings: readonly KubeObject[]): void {
  const old = new MemoryLookup(stored.filter(is(kinds.WorkloadPriorityClass)));
  const edited = settings
    .filter(is(kinds.WorkloadPriorityClass))
    .filter((each) => old.latest(each)?.value !== each.value);
  const values = new Map(edited.map(({ metadata, value }) => [metadata.name, value]));
  for (const workload of values.size > 0 ? model.workloads.values() : []) {
    const { kind, name = '' } = workload.spec.priorityClassRef ?? {};
    if (kind === 'WorkloadPriorityClass' && values.has(name) && !isTrue(workload, 'Finished'))
      model.apply(setIn(workload, ['spec', 'priority'], values.get(name)));
  }
}

function unqueued({ job, problem, isInvalid }: Submission): Prediction {
  return {
    title: nameOf(job),
    namespace: namespaceOf(job),
    isNew: true,
    outcome: isInvalid ? 'neverRuns' : 'notQueued',
    message: problem,
  };
}
