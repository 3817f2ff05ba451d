// What the manager does: which jobs it manages, how it counts and shares quota, and how long it waits.
import { z } from 'zod';
import { ResourceList } from '../kubernetes/pod-template.ts';
import { Keys } from '../kueue/keys.ts';
import { dnsLabel, objectName } from '../schema/fields.ts';
import { EXPECTED, isLabelValue } from '../values/names.ts';
import {
  MINUTE,
  NOT_NEGATIVE,
  count,
  duration,
  kindVersionGroup,
  labelKey,
  positiveDuration,
  section,
  selector,
  textOr,
} from './fields.ts';

const WaitForPodsReady = z
  .strictObject({
    timeout: positiveDuration(30 * MINUTE),
    /** 0 turns it off. */
    recoveryTimeout: duration.optional(),
    maxTimeoutOnWorkload: positiveDuration(120 * MINUTE),
    /** 0 turns it off. */
    unscheduledTimeout: duration.optional(),
    blockAdmission: z.boolean().default(false),
    requeuingStrategy: section({
      timestamp: z.enum(['Eviction', 'Creation']).default('Eviction'),
      backoffLimitCount: count.optional(),
      backoffBaseSeconds: count.default(60),
      backoffMaxSeconds: count.default(3600),
    }),
  })
  .transform((settings) => ({ ...settings, recoveryTimeout: settings.recoveryTimeout ?? settings.timeout }));

export const STRATEGIES = ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] as const;

const FairSharing = z.strictObject({
  preemptionStrategies: z
    .array(z.enum(STRATEGIES))
    .refine(
      (chosen) => chosen.length === 1 || chosen.join() === STRATEGIES.join(),
      `must list ${STRATEGIES.join(', ')}, or both in that order`,
    )
    .meta({ enum: [[STRATEGIES[0]], [STRATEGIES[1]], [...STRATEGIES]] }),
});

const AdmissionFairSharing = z.strictObject({
  /** With 0 no use is recorded, so every LocalQueue is equal. */
  usageHalfLifeTime: duration.default(168 * 60 * MINUTE),
  usageSamplingInterval: positiveDuration(5 * MINUTE),
  /** A resource that is not listed weighs 1, for each GiB if it is measured in bytes. */
  resourceWeights: z.record(z.string(), z.number().min(0, NOT_NEGATIVE)).default({}),
});

const Transformation = z.strictObject({
  input: z.string().min(1),
  strategy: z.enum(['Retain', 'Replace']).default('Retain'),
  multiplyBy: z.string().optional(),
  outputs: ResourceList.default({}),
});

const devices = {
  driver: objectName.max(63),
  deviceSelector: z.strictObject({ cel: z.strictObject({ expression: z.string().min(1) }) }),
};

const capacityName = z
  .string()
  .regex(
    /^([-a-z0-9.]{1,63}\/)?[A-Za-z_]\w{0,31}$/,
    'must be an identifier of at most 32 characters, after an optional domain and "/"',
  );

const DeviceSource = z
  .strictObject({
    counter: z.strictObject({ name: dnsLabel, ...devices }).optional(),
    capacity: z.strictObject({ name: capacityName, ...devices }).optional(),
  })
  .refine(({ counter, capacity }) => !counter !== !capacity, 'must have exactly one of counter and capacity');

const DeviceClassMapping = z.strictObject({
  name: labelKey,
  deviceClassNames: z.array(objectName.or(labelKey)).min(1).max(8),
  sources: z.array(DeviceSource).default([]),
});

const accessProviders = z
  .array(z.strictObject({ name: z.string().min(1), execConfig: z.looseObject({ command: z.string().min(1) }) }))
  .optional();

export const queueingSettings = {
  manageJobsWithoutQueueName: z.boolean().default(false),
  managedJobsNamespaceSelector: selector.optional(),
  integrations: section({
    frameworks: z
      .array(z.string())
      .optional()
      .transform((names) => (names?.length ? names : ['batch/job'])),
    externalFrameworks: z.array(kindVersionGroup).default([]),
    labelKeysToCopy: z.array(z.string()).default([]),
  }),
  waitForPodsReady: WaitForPodsReady.prefault({}),
  fairSharing: FairSharing.optional(),
  admissionFairSharing: AdmissionFairSharing.optional(),
  resources: section({
    excludeResourcePrefixes: z.array(z.string()).default([]),
    transformations: z.array(Transformation).default([]),
    deviceClassMappings: z.array(DeviceClassMapping).max(16).default([]),
    quotaCheckStrategy: z.enum(['BlockUndeclared', 'IgnoreUndeclared']).default('BlockUndeclared'),
  }),
  multiKueue: section({
    gcInterval: duration.default(MINUTE),
    origin: textOr('multikueue', z.string().refine(isLabelValue, EXPECTED.labelValue)),
    workerLostTimeout: duration.default(15 * MINUTE),
    dispatcherName: textOr(Keys.multiKueueDispatcherAllAtOnce),
    incrementalDispatcherConfig: z.strictObject({ stepSize: z.int32().min(1).optional() }).optional(),
    externalFrameworks: z.array(z.strictObject({ name: kindVersionGroup })).default([]),
    clusterProfile: z.strictObject({ accessProviders, credentialsProviders: accessProviders }).optional(),
  }),
  objectRetentionPolicies: section({
    workloads: section({ afterFinished: duration.optional(), afterDeactivatedByKueue: duration.optional() }),
  }),
};
