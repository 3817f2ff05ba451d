import { Container, PodSpec, PodTemplate, Quantity, looseMap, looseObject } from '@sluice/api';
import { jobSchema } from '@sluice/core';
import { z } from 'zod';

const text = z.string().optional();
const strings = looseMap(z.string()).optional();
const named = z.array(looseObject({ name: z.string() })).optional();
const { nodeSelector, tolerations, affinity, priorityClassName, initContainers } = PodSpec.out.shape;

/** A size as the JVM writes it, such as `512m`. Without a unit, Spark reads mebibytes. */
export const JAVA_SIZE = /^(\d{1,18})([kmgtp]?)(i?b?)$/i;
const size = z.string().regex(JAVA_SIZE, 'must be a size such as 512m or 2g').optional();

export const FACTOR = /^(\d{1,3}\.?\d*|\.\d+)$/;

const Role = looseObject({
  instances: z.int().optional(),
  cores: z.int().optional(),
  coreRequest: Quantity.optional(),
  coreLimit: Quantity.optional(),
  memory: size,
  memoryOverhead: size,
  memoryLimit: size,
  gpu: looseObject({ name: z.string(), quantity: z.int() }).optional(),
  sidecars: z.array(Container).optional(),
  initContainers,
  volumeMounts: named,
  labels: strings,
  annotations: strings,
  nodeSelector,
  tolerations,
  affinity,
  priorityClassName,
  template: PodTemplate.optional(),
});
export type Role = z.infer<typeof Role>;

export const ROLES = ['driver', 'executor'] as const;
export type RoleName = (typeof ROLES)[number];

export const SparkApplication = jobSchema(
  {
    type: text,
    mode: text,
    driver: Role,
    executor: Role,
    nodeSelector,
    volumes: named,
    memoryOverheadFactor: z.string().regex(FACTOR, 'must be a number such as 0.1').optional(),
    sparkConf: strings,
    dynamicAllocation: looseObject({ enabled: z.boolean().optional() }).optional(),
  },
  {
    applicationState: looseObject({ state: text, errorMessage: text }).optional(),
    executorState: strings,
  },
);
export type SparkApplication = z.infer<typeof SparkApplication>;
