// Dynamic Resource Allocation, resource.k8s.io/v1. Only the fields that Sluice reads are listed, and kept.
import { z } from 'zod';
import { int64, optionalObject } from '../schema/fields.ts';
import { Quantity } from '../values/quantity.ts';
import { KubeObject } from './metadata.ts';
import { NodeSelectorTerm } from './pod-template.ts';
import { Taint, Toleration } from './taints.ts';

const selectors = z.array(z.object({ cel: optionalObject({ expression: z.string() }) })).optional();

export const DeviceClass = KubeObject.extend({
  kind: z.literal('DeviceClass'),
  spec: z.object({ selectors, extendedResourceName: z.string().optional() }).prefault({}),
});
export type DeviceClass = z.infer<typeof DeviceClass>;

const ExactDeviceRequest = z.object({
  deviceClassName: z.string(),
  selectors,
  allocationMode: z.string().optional(),
  count: int64.optional(),
  adminAccess: z.boolean().optional(),
  capacity: optionalObject({ requests: z.record(z.string(), Quantity).optional() }),
  tolerations: z.array(Toleration).optional(),
});
export type ExactDeviceRequest = z.infer<typeof ExactDeviceRequest>;

const requests = z
  .array(
    z.object({
      name: z.string().optional(),
      exactly: ExactDeviceRequest.optional(),
      firstAvailable: z.array(ExactDeviceRequest).optional(),
    }),
  )
  .nullish();

const constraints = z
  .array(
    z.object({
      requests: z.array(z.string()).nullish(),
      matchAttribute: z.string().optional(),
      distinctAttribute: z.string().optional(),
    }),
  )
  .nullish();

export const ResourceClaimTemplate = KubeObject.extend({
  kind: z.literal('ResourceClaimTemplate'),
  spec: z
    .object({ spec: z.object({ devices: z.object({ requests, constraints }).prefault({}) }).prefault({}) })
    .prefault({}),
});
export type ResourceClaimTemplate = z.infer<typeof ResourceClaimTemplate>;

const DeviceAttribute = z.object({
  int: int64.optional(),
  bool: z.boolean().optional(),
  string: z.string().optional(),
  version: z.string().optional(),
  ints: z.array(int64).optional(),
  bools: z.array(z.boolean()).optional(),
  strings: z.array(z.string()).optional(),
  versions: z.array(z.string()).optional(),
});

const DeviceCapacity = z.object({
  value: Quantity,
  requestPolicy: optionalObject({
    default: Quantity.nullish(),
    validValues: z.array(Quantity).optional(),
    validRange: optionalObject({ min: Quantity.nullish(), max: Quantity.optional(), step: Quantity.optional() }),
  }),
});
export type DeviceCapacity = z.infer<typeof DeviceCapacity>;

/** The nodes that can use a device. Its slice says so, or leaves that to each device. */
const reach = {
  nodeName: z.string().optional(),
  nodeSelector: optionalObject({ nodeSelectorTerms: z.array(NodeSelectorTerm) }),
  allNodes: z.boolean().optional(),
};

const Device = z.object({
  name: z.string(),
  ...reach,
  taints: z.array(Taint).optional(),
  attributes: z.record(z.string(), DeviceAttribute).optional(),
  capacity: z.record(z.string(), DeviceCapacity).optional(),
  consumesCounters: z
    .array(z.object({ counters: z.record(z.string(), z.object({ value: Quantity })).optional() }))
    .optional(),
  allowMultipleAllocations: z.boolean().optional(),
});
export type Device = z.infer<typeof Device>;

export const ResourceSlice = KubeObject.extend({
  kind: z.literal('ResourceSlice'),
  spec: z.object({
    driver: z.string(),
    ...reach,
    pool: z.object({ name: z.string(), generation: int64.default(0), resourceSliceCount: int64 }),
    devices: z.array(Device).nullish(),
  }),
});
export type ResourceSlice = z.infer<typeof ResourceSlice>;

const deviceId = z.object({ driver: z.string(), pool: z.string(), device: z.string() });

export const DeviceTaintRule = KubeObject.extend({
  kind: z.literal('DeviceTaintRule'),
  spec: z.object({ deviceSelector: deviceId.partial().optional(), taint: Taint }),
});
export type DeviceTaintRule = z.infer<typeof DeviceTaintRule>;

const results = z.array(deviceId.extend({ adminAccess: z.boolean().nullish() })).nullish();

/** The annotation of a claim that kube-scheduler has made for a Pod's extended resources. */
export const EXTENDED_RESOURCE_CLAIM = 'resource.kubernetes.io/extended-resource-claim';

export const ResourceClaim = KubeObject.extend({
  kind: z.literal('ResourceClaim'),
  // None of it is read, and a driver's parameters may be secret.
  spec: optionalObject({}),
  status: optionalObject({
    allocation: optionalObject({ devices: optionalObject({ results }) }),
    reservedFor: z.array(z.object({ resource: z.string(), name: z.string() })).optional(),
  }),
});
export type ResourceClaim = z.infer<typeof ResourceClaim>;
