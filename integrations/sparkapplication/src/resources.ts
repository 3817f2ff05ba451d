import type { ResourceRequirements } from '@sluice/api';
import { wholeNumber } from '@sluice/core';
import { JAVA_SIZE, type RoleName, type SparkApplication } from './application.ts';

// Spark's own defaults.
const DEFAULT_MEBIBYTES = 1024;
const LEAST_OVERHEAD = 384;
const OVERHEAD_FACTOR = { jvm: 0.1, other: 0.4 };

function mebibytes(size: string | undefined): number | undefined {
  const [, digits, unit = '', bytes] = JAVA_SIZE.exec(size?.toLowerCase() ?? '') ?? [];
  const power = unit ? 'kmgtp'.indexOf(unit) - 1 : bytes ? -2 : 0;
  return digits === undefined ? undefined : Math.floor(Number(digits) * 1024 ** power);
}

/** The mebibytes that Spark requests for a Pod: its heap, and all that it reserves beside that. */
function memoryOf({ spec }: SparkApplication, name: RoleName): number {
  const { [name]: role, type, sparkConf = {} } = spec;
  const heap = mebibytes(role.memory ?? sparkConf[`spark.${name}.memory`]) ?? DEFAULT_MEBIBYTES;
  const factor = Number(
    spec.memoryOverheadFactor ?? OVERHEAD_FACTOR[type === 'Python' || type === 'R' ? 'other' : 'jvm'],
  );
  const overhead =
    mebibytes(role.memoryOverhead ?? sparkConf[`spark.${name}.memoryOverhead`]) ??
    Math.max(Math.floor(heap * factor), LEAST_OVERHEAD);
  if (name === 'driver') return heap + overhead;

  const python = type === 'Python' ? sparkConf['spark.executor.pyspark.memory'] : undefined;
  const offHeap =
    sparkConf['spark.memory.offHeap.enabled'] === 'true' ? sparkConf['spark.memory.offHeap.size'] : undefined;
  // This one size is in bytes if it has no unit.
  return heap + overhead + (mebibytes(python) ?? 0) + (mebibytes(offHeap?.replace(/\d$/, '$&b')) ?? 0);
}

/** The resources of the Spark container of a role. */
export function resourcesOf(application: SparkApplication, name: RoleName): ResourceRequirements {
  const { [name]: role, sparkConf } = application.spec;
  const {
    coreRequest,
    cores = wholeNumber(sparkConf?.[`spark.${name}.cores`]) ?? 1,
    coreLimit,
    memoryLimit,
    gpu,
  } = role;
  return {
    requests: { cpu: coreRequest ?? String(cores), memory: `${memoryOf(application, name)}Mi` },
    limits: {
      ...(coreLimit !== undefined && { cpu: coreLimit }),
      ...(memoryLimit !== undefined && { memory: `${mebibytes(memoryLimit)}Mi` }),
      ...(gpu?.name && gpu.quantity > 0 && { [gpu.name]: String(gpu.quantity) }),
    },
  };
}
