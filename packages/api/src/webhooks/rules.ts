import { z } from 'zod';
import { DEFAULT_GATES, type FeatureGates } from '../configuration/gates.ts';
import type { FieldErrors } from '../input/checks.ts';
import { describeFieldError, fieldErrorsOf } from '../input/field-error.ts';
import { kinds } from '../kinds.ts';
import type { ResourceType } from '../kubernetes/metadata.ts';
import { ClusterQueue } from '../kueue/cluster-queue.ts';
import { Cohort } from '../kueue/cohort.ts';
import { Keys } from '../kueue/keys.ts';
import { ResourceFlavor } from '../kueue/resource-flavor.ts';
import { compiled } from '../schema/compiled.ts';
import { checkExtension } from '../sluice/extension.ts';
import { Reservation } from '../sluice/reservation.ts';
import { isEquivalent } from '../values/equivalence.ts';
import { withFractionsAsText } from '../values/fractions.ts';
import { validateDependencies } from './dependencies.ts';
import { validateAdmissionGates } from './gated-by.ts';
import { checkConcurrentAdmission } from './concurrent-admission.ts';
import { checkClusterQueue, checkCohort } from './queues.ts';
import { asInvalid, type Refusal } from './refusal.ts';
import { checkReservation } from './reservation.ts';
import { checkResourceFlavor } from './resource-flavor.ts';
import { checkPodSets, checkPriorityBoost, checkImmutableFields, WorkloadOutline } from './workload-spec.ts';
import { checkStatus } from './workload-status.ts';

export interface AdmissionContext {
  /** The manager itself makes the write. */
  byManager: boolean;
  /** If omitted, every gate has its default. */
  featureGates?: FeatureGates;
}

/** What the webhooks do for one kind, beyond its CRD. Objects are as the API server sends them. */
export interface AdmissionRule {
  type: ResourceType;
  /** The object as it should be created. The argument is not changed. */
  defaults?: (object: object, context?: Pick<AdmissionContext, 'featureGates'>) => object;
  /** `old` is the stored object for an update, and undefined for a creation. */
  refusals: (object: object, old: object | undefined, context: AdmissionContext) => Refusal[];
}

type Check<Parsed> = (object: Parsed, old: Parsed | undefined, context: AdmissionContext) => FieldErrors;

function parsing<Parsed>(schema: z.ZodType<Parsed>, check: Check<Parsed>): AdmissionRule['refusals'] {
  return (object, old, context) => {
    const parsed = compiled(schema).safeParse(object);
    const stored = old && compiled(schema).safeParse(old);
    if (parsed.success) return [...check(parsed.data, stored?.data, context)];
    // What is already stored is not the fault of this write.
    const known = new Set(stored?.error ? fieldErrorsOf(stored.error).map(describeFieldError) : []);
    return [...asInvalid(fieldErrorsOf(parsed.error).filter((error) => !known.has(describeFieldError(error))))];
  };
}

/** Skips a write that does not change the spec, so that an invalid object can still get a status and be deleted. */
function onNewSpec<Spec>(check: (spec: Spec, old: Spec | undefined) => FieldErrors): Check<{ spec: Spec }> {
  return ({ spec }, old) => (old && isEquivalent(spec, old.spec) ? [] : check(spec, old?.spec));
}

function* checkQueue(queue: ClusterQueue, old: ClusterQueue | undefined, context: AdmissionContext): FieldErrors {
  yield* onNewSpec(checkClusterQueue)(queue, old, context);
  if (context.featureGates?.ConcurrentAdmission) yield* onNewSpec(checkConcurrentAdmission)(queue, old, context);
}

function* checkWorkload(
  workload: WorkloadOutline,
  old: WorkloadOutline | undefined,
  { byManager, featureGates = DEFAULT_GATES }: AdmissionContext,
): FieldErrors {
  yield* validateAdmissionGates(workload, old);
  if (!old || validateDependencies(old).length === 0) yield* validateDependencies(workload);
  yield* checkExtension(workload, old);
  if (featureGates.PriorityBoost) yield* checkPriorityBoost(workload, old);
  yield* asInvalid(checkImmutableFields(workload, old));
  yield* checkPodSets(workload, old);
  yield* checkStatus(workload, old, byManager);
}

// Defaults come before the API server's own validation. An object that they cannot read is left for it to reject.
const WithFinalizers = z.object({ metadata: z.object({ finalizers: z.array(z.string()).nullish() }) });
const WithPodSets = z.object({ spec: z.object({ podSets: z.array(z.object({ minCount: z.unknown().optional() })) }) });

function withFinalizer(object: object): object {
  if (!WithFinalizers.validate(object)) return object;
  const finalizers = object.metadata.finalizers ?? [];
  if (finalizers.includes(Keys.resourceInUse)) return object;
  return { ...object, metadata: { ...object.metadata, finalizers: [...finalizers, Keys.resourceInUse] } };
}

function workloadDefaults(object: object, { featureGates = DEFAULT_GATES } = {}): object {
  if (featureGates.PartialAdmission || !WithPodSets.validate(object)) return object;
  const podSets = object.spec.podSets.map(({ minCount: _minCount, ...podSet }) => podSet);
  return { ...object, spec: { ...object.spec, podSets } };
}

export const admissionRules: readonly AdmissionRule[] = [
  {
    type: kinds.ClusterQueue,
    defaults: (queue) => withFinalizer(withFractionsAsText(queue)),
    refusals: parsing(ClusterQueue, checkQueue),
  },
  { type: kinds.Cohort, refusals: parsing(Cohort, onNewSpec(checkCohort)) },
  { type: kinds.Reservation, refusals: parsing(Reservation, onNewSpec(checkReservation)) },
  {
    type: kinds.ResourceFlavor,
    defaults: withFinalizer,
    refusals: parsing(ResourceFlavor, onNewSpec(checkResourceFlavor)),
  },
  {
    type: kinds.Workload,
    defaults: (workload, context) => workloadDefaults(withFractionsAsText(workload), context),
    refusals: parsing(WorkloadOutline, checkWorkload),
  },
];
