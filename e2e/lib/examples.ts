import assert from 'node:assert/strict';
import { join } from 'node:path';

import { repository } from '../harness/cli.ts';
import { holds, Workload } from './objects.ts';

export const example = (file) => join(repository, 'examples', file);

/** Applies files of examples/, one after another, as their reader would. */
export async function applyExamples(t, ...files) {
  for (const file of files) await t.kubectl(['apply', `--filename=${example(file)}`]);
}

/** Waits until each named Job is admitted on that flavor or is `waiting`, and returns the Workloads by their Jobs. */
export function jobsReach(t, wanted: Record<string, string>, seconds = 60) {
  const stateOf = (workload) =>
    holds(workload, 'Admitted')
      ? Object.values(workload.status.admission.podSetAssignments[0].flavors)[0]
      : workload?.status && 'waiting';
  return t.eventually(async () => {
    const workloads = await t.api.list(Workload, 'default');
    const byJob = Object.fromEntries(
      workloads.map((workload) => [workload.metadata.ownerReferences[0].name, workload]),
    );
    assert.deepEqual(Object.fromEntries(Object.keys(wanted).map((name) => [name, stateOf(byJob[name])])), wanted);
    return byJob;
  }, seconds);
}
