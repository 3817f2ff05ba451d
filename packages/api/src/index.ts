export { assert, defined, InvariantError } from './assert.ts';
export {
  describeFieldError,
  errorIf,
  formatPath,
  InputError,
  type FieldError,
  fieldErrorsOf,
} from './input/field-error.ts';
export { misspeltFrom, nearest } from './input/nearest.ts';
export { allKinds, type InputOf, type Kind, kinds, kindsFeeding, PODS_NOT_ENDED } from './kinds.ts';
export { parseStored } from './parse-stored.ts';

export { LimitRange, Namespace, Node, Pod, PriorityClass, RuntimeClass } from './kubernetes/built-ins.ts';
export {
  Condition,
  findCondition,
  isTrue,
  shorten,
  timestamp,
  transitionTime,
  withCondition,
} from './kubernetes/conditions.ts';
export * from './kubernetes/devices.ts';
export { groupOf, keyOf, KubeObject, ObjectMeta, OwnerReference, type ResourceType } from './kubernetes/metadata.ts';
export {
  Container,
  CONTAINER_LISTS,
  NodeSelectorTerm,
  PodSpec,
  type PodAffinityTerm,
  PodTemplate,
  ResourceList,
  ResourceRequirements,
  VolumeClaimTemplates,
} from './kubernetes/pod-template.ts';
export type { PersistentVolume, PersistentVolumeClaim } from './kubernetes/volumes.ts';
export { ProvisioningRequest, StoredPodTemplate } from './kubernetes/provisioning.ts';
export { LabelSelector, matchesSelector, meetsRequirement, SelectorRequirement } from './kubernetes/selector.ts';
export { Taint, tolerates, Toleration } from './kubernetes/taints.ts';

export { AdmissionCheck } from './kueue/admission-check.ts';
export { Admission, PodSetAssignment, TopologyAssignment, withoutTopology } from './kueue/admission.ts';
export { ClusterQueue, ClusterQueueSpec, FlavorUsage } from './kueue/cluster-queue.ts';
export { Cohort, CohortStatus } from './kueue/cohort.ts';
export * from './kueue/dynamic-quota.ts';
export * from './kueue/deactivation.ts';
export * from './kueue/holds-quota.ts';
export { FieldManagers, Keys } from './kueue/keys.ts';
export { LocalQueue } from './kueue/local-queue.ts';
export { MultiKueueCluster, MultiKueueConfig } from './kueue/multikueue.ts';
export { ProvisioningRequestConfig } from './kueue/provisioning-request-config.ts';
export { ResourceGroup, ResourceQuota } from './kueue/quota.ts';
export { ResourceFlavor } from './kueue/resource-flavor.ts';
export { formatRecordedLimit, recordedLimitOf } from './kueue/time-limit.ts';
export { HOSTNAME_LABEL, Topology } from './kueue/topology.ts';
export { WorkloadPriorityClass } from './kueue/workload-priority-class.ts';
export { MAX_POD_SETS, PodSet, TopologyRequest, WorkloadSpec } from './kueue/workload-spec.ts';
export * from './kueue/workload-status.ts';
export { Workload } from './kueue/workload.ts';
export * from './sluice/dependencies.ts';
export { QueuePolicy, QueuePolicySpec, QueuePolicyStatus } from './sluice/queue-policy.ts';
export { Reservation, ReservationStatus } from './sluice/reservation.ts';
export { type Schedule, scheduleOf } from './values/schedule.ts';
export { checkReservation } from './webhooks/reservation.ts';

export { DURATION_EXPECTED, durationOf } from './values/duration.ts';
export { firstFew } from './values/first-few.ts';
export { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from './values/names.ts';
export {
  formatAmount,
  formatNanos,
  isInBytes,
  NANOS_PER_UNIT,
  nanosToAmount,
  parseQuantity,
  Quantity,
  toAmount,
} from './values/quantity.ts';
export { isEquivalent, isRecord } from './values/equivalence.ts';
export { withFractionsAsText } from './values/fractions.ts';

export { validateDependencies } from './webhooks/dependencies.ts';
export { validateAdmissionGates } from './webhooks/gated-by.ts';
export type { Refusal } from './webhooks/refusal.ts';
export type { PreemptionConfig, PreemptionRule } from './kueue/preemption-config.ts';
export { HANDED_OVER, isHandedOver, variantOf } from './kueue/variants.ts';
export { type AdmissionContext, type AdmissionRule, admissionRules } from './webhooks/rules.ts';
export { type Gate, type GateName, gates } from './configuration/gate-table.ts';
export { type FeatureGates, gatesNeededBy } from './configuration/gates.ts';
export { configurationSchema } from './configuration/json-schema.ts';
export { type ConfigurationOptions, defaultConfiguration, parseConfiguration } from './configuration/parse.ts';
export type { Configuration, ConfigurationInput } from './configuration/settings.ts';
export { customResourceDefinitions, needsAlphaKinds } from './crds/definitions.ts';
export { parseDocuments } from './input/documents.ts';
export { compiled } from './schema/compiled.ts';
export { looseMap, looseObject } from './schema/loose.ts';
export { RENAMED_FIELDS, upgradeManifest } from './versions/upgrade.ts';
export { noUserIn, USER_ANNOTATION, userOf } from './sluice/user.ts';
export {
  askedExtensionOf,
  EXTENDED,
  type Extension,
  EXTENSION_ANNOTATION,
  extendedLimitOf,
  extensionOf,
  formatExtension,
} from './sluice/extension.ts';
