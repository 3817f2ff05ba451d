import { MAX_POD_SETS, formatPath, isDnsLabel, type FieldError } from '@sluice/api';
import type { JobPodSet } from '../../sdk/contract.ts';
import { errorIf } from '../../sdk/field-errors.ts';

const MAX_COUNT = 2 ** 31 - 1;

/** Why no Workload could hold these pod sets. Such a job would wait for ever. */
export function validatePodSets(podSets: readonly JobPodSet[]): FieldError[] {
  if (podSets.length < 1 || podSets.length > MAX_POD_SETS) {
    return [{ path: 'spec', message: `must have 1 to ${MAX_POD_SETS} kinds of Pod, but has ${podSets.length}` }];
  }
  return podSets.flatMap(({ name, count, minCount = 0, path: steps }, index) => {
    const path = formatPath(steps);
    const named = `its pod set ${JSON.stringify(name)}`;
    return [
      ...errorIf(
        !isDnsLabel(name),
        path,
        `the name of ${named} must be a DNS label: at most 63 letters, digits and "-"`,
      ),
      ...errorIf(
        podSets.findIndex((other) => other.name === name) < index,
        path,
        `${named} has the name of an earlier one`,
      ),
      ...errorIf(
        count < minCount || count > MAX_COUNT,
        path,
        `${named} must have ${minCount} to ${MAX_COUNT} Pods, but has ${count}`,
      ),
    ];
  });
}
