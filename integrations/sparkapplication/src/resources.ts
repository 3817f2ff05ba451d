import type { ResourceRequirements } from '@sluice/api';
import { JAVA_SIZE, type RoleName, type SparkApplication } from './application.ts';
import { devicesOf, settingOf } from './settings.ts';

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
function memoryOf(application: SparkApplication, name: RoleName): number {
  const { [name]: role, type, memoryOverheadFactor } = application.spec;
  const setting = (key: string): string | undefined => settingOf(application, key);
  const heap = mebibytes(role.memory ?? setting(`${name}.memory`)) ?? DEFAULT_MEBIBYTES;
  const factor = Number(
    setting(`${name}.memoryOverheadFactor`) ??
      setting('kubernetes.memoryOverheadFactor') ??
      memoryOverheadFactor ??
      OVERHEAD_FACTOR[type === 'Python' || type === 'R' ? 'other' : 'jvm'],
  );
  const overhead =
    mebibytes(role.memoryOverhead ?? setting(`${name}.memoryOverhead`)) ??
    Math.max(Math.floor(heap * factor), mebibytes(setting(`${name}.minMemoryOverhead`)) ?? LEAST_OVERHEAD);
  if (name === 'driver') return heap + overhead;

  const python = type === 'Python' ? setting('executor.pyspark.memory') : undefined;
  const offHeap =
    setting('memory.offHeap.enabled')?.toLowerCase() === 'true' ? setting('memory.offHeap.size') : undefined;
  // This one size is in bytes if it has no unit.
  return heap + overhead + (mebibytes(python) ?? 0) + (mebibytes(offHeap?.replace(/\d$/, '$&b')) ?? 0);
}

/** The resources of the Spark container of a role. */
export function resourcesOf(application: SparkApplication, name: RoleName): ResourceRequirements {
  const {
    coreRequest = settingOf(application, `kubernetes.${name}.request.cores`),
    cores = settingOf(application, `${name}.cores`) ?? 1,
    coreLimit = settingOf(application, `kubernetes.${name}.limit.cores`),
    memoryLimit,
    gpu,
  } = application.spec[name];
  return {
    requests: { cpu: coreRequest ?? String(cores), memory: `${memoryOf(application, name)}Mi` },
    limits: {
      ...(coreLimit !== undefined && { cpu: coreLimit }),
      ...(memoryLimit !== undefined && { memory: `${mebibytes(memoryLimit)}Mi` }),
      ...devicesOf(application, name),
      ...(gpu?.name && gpu.quantity > 0 && { [gpu.name]: String(gpu.quantity) }),
    },
  };
}
