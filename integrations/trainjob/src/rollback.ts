import { formatAmount, formatNanos, isEquivalent, parseQuantity, toAmount, type Quantity } from '@sluice/api';
import type { Context } from '@sluice/core';
import { replicatedJobsOf } from './jobs.ts';
import { liveRuntimeOf, runtimeOf } from './runtime.ts';
import type { TrainJob } from './train-job.ts';

const isCanonical = (quantity: Quantity): boolean =>
  quantity ===
  (String(quantity).endsWith('i')
    ? formatAmount('memory', toAmount('memory', quantity))
    : formatNanos(parseQuantity(quantity)));

export function hazardUnderKueue(job: TrainJob, { cluster }: Context): string | undefined {
  const { requests, limits } = job.spec.trainer?.resourcesPerNode ?? {};
  const odd = [...Object.values(requests ?? {}), ...Object.values(limits ?? {})].find((one) => !isCanonical(one));
  if (odd !== undefined)
    return `Kueue could neither start nor stop it: it would respell ${JSON.stringify(odd)} in spec.trainer, which is immutable`;
  const [built, live] = [runtimeOf, liveRuntimeOf].map((read) => {
    const runtime = read(job, cluster);
    return runtime && replicatedJobsOf(job, runtime);
  });
  return isEquivalent(built, live)
    ? undefined
    : 'Kueue may restart it, since it goes by the runtime, which has changed';
}
