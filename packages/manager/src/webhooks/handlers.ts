import {
  admissionRules,
  compiled,
  describeFieldError,
  kinds,
  fieldErrorsOf,
  type Configuration,
  type KubeObject,
  type Refusal,
} from '@sluice/api';
import {
  defaultEdit,
  defaultJob,
  hasDefaultQueue,
  queueNameOf,
  validateJob,
  validateStartedPod,
} from '@sluice/core/internal';
import type { Adapter, JobContext } from '@sluice/core/internal';
import type { AdmissionAnswer, AdmissionHandler, AdmissionRequest } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { STARTED_POD_PATH, webhookPath } from './paths.ts';
import { userKeeper } from './users.ts';

type Handlers = Record<string, AdmissionHandler>;

/** Enough to act on. The rest shows once these are mended. */
const MOST_ERRORS = 20;

function answerFor(errors: readonly Refusal[], object?: object): AdmissionAnswer {
  if (errors.length === 0) return { object };
  const code = errors.some(({ isInvalid }) => isInvalid) ? 422 : 403;
  return { refusal: { code, message: errors.slice(0, MOST_ERRORS).map(describeFieldError).join('; ') } };
}

/** A job that does not parse cannot be held, so it is refused if it would be queued, or has been. */
const wouldQueue = (job: KubeObject, old: KubeObject | undefined, context: JobContext): boolean =>
  context.configuration.manageJobsWithoutQueueName ||
  queueNameOf(job) !== undefined ||
  (old ? queueNameOf(old) !== undefined : hasDefaultQueue(job, context));

function jobHandlers(adapter: Adapter, { apiReader, configuration, ancestry, clock }: Runtime): Handlers {
  const handler =
    (review: (job: KubeObject, old: KubeObject | undefined, context: JobContext) => AdmissionAnswer) =>
    async ({ object, oldObject }: AdmissionRequest): Promise<AdmissionAnswer | undefined> => {
      const schema = compiled(adapter.kind.schema);
      const job = schema.safeParse(object);
      const old = oldObject ? schema.safeParse(oldObject) : undefined;
      // What is stored already has been reported on the object, and must stay open to repair.
      if (!object || old?.error) return undefined;
      return apiReader.decide((cluster) => {
        const context = { cluster, configuration, ancestry, now: clock.now() };
        if (!job.error) return review(job.data, old?.data, context);
        return wouldQueue(object, old?.data, context) ? answerFor(fieldErrorsOf(job.error)) : undefined;
      });
    };
  return {
    // A new job is defaulted and checked in one call, which halves the calls that each creation costs.
    [webhookPath('mutate', adapter.kind)]: handler((job, old, context) => {
      const defaulted = old ? defaultEdit(adapter, job, old, context) : defaultJob(adapter, job, context);
      const errors = old ? [] : validateJob(adapter, defaulted, undefined, context);
      return answerFor(errors, defaulted === job ? undefined : defaulted);
    }),
    [webhookPath('validate', adapter.kind)]: handler((job, old, context) =>
      answerFor(validateJob(adapter, job, old, context)),
    ),
  };
}

function ruleHandlers(rule: (typeof admissionRules)[number], { featureGates }: Configuration): Handlers {
  // The manager's own writes never get here.
  const context = { byManager: false, featureGates };
  return {
    [webhookPath('mutate', rule.type)]: ({ object, oldObject }) => {
      const defaulted = object && !oldObject ? rule.defaults?.(object, context) : undefined;
      // Workloads are as many as jobs, so they too get one call. The API server will drop a new one's status.
      const isChecked = defaulted && rule.type === kinds.Workload;
      const errors = isChecked ? rule.refusals({ ...defaulted, status: undefined }, undefined, context) : [];
      return answerFor(errors, defaulted);
    },
    [webhookPath('validate', rule.type)]: ({ object, oldObject }) =>
      answerFor(object ? rule.refusals(object, oldObject ?? undefined, context) : []),
  };
}

/** Checks an update or a resize of a Pod that runs on quota. */
function startedPodHandler({ apiReader, configuration, clock }: Runtime): AdmissionHandler {
  return ({ object, oldObject }) => {
    const [pod, old] = [kinds.Pod.schema.safeParse(object), kinds.Pod.schema.safeParse(oldObject)];
    // One that cannot be read must stay open to repair.
    if (old.error) return undefined;
    if (pod.error) return answerFor(fieldErrorsOf(pod.error));
    return apiReader.decide((cluster) =>
      answerFor(validateStartedPod(pod.data, old.data, { cluster, configuration, now: clock.now() })),
    );
  };
}

/** The webhooks of the core kinds and of the enabled job kinds, by path. */
export function webhookHandlers(runtime: Runtime): Handlers {
  const all = [
    ...admissionRules.map((rule) => ruleHandlers(rule, runtime.configuration)),
    ...runtime.adapters.map((adapter) => jobHandlers(adapter, runtime)),
    { [STARTED_POD_PATH]: startedPodHandler(runtime) },
  ];
  const withUsers = [kinds.Workload, ...runtime.adapters.map(({ kind }) => kind)];
  const [paths, keepingUser] = [withUsers.map((type) => webhookPath('mutate', type)), userKeeper(runtime)];
  const entries = all.flatMap((handlers) => Object.entries(handlers));
  return Object.fromEntries(entries.map(([path, each]) => [path, paths.includes(path) ? keepingUser(each) : each]));
}
