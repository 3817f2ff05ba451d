// Decisions that Kueue made on random clusters. Victims go at once, and so does a Workload that is not admitted.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../test/cluster.ts';
import { readAssignment } from './topology/assignment.ts';

function asRecorded({ name, count, flavors, topologyAssignment }) {
  const stops = topologyAssignment && readAssignment(topologyAssignment).domains;
  return {
    name,
    count,
    flavors,
    domains: stops && Object.fromEntries(stops.map((stop) => [stop.values.join('/'), stop.count])),
  };
}

function decide(cluster, workload) {
  const { name } = workload.metadata;
  const preempted = {};
  for (let outcome = cluster.submit(workload); Object.keys(outcome.preempted).length > 0; outcome = cluster.settle()) {
    Object.assign(preempted, outcome.preempted);
    for (const victim of Object.keys(outcome.preempted)) cluster.delete(victim);
  }
  const assignments = cluster.get(name).status?.admission?.podSetAssignments;
  if (!assignments) cluster.delete(name);
  return { preempted, admission: assignments?.map(asRecorded) ?? null };
}

const SOME_ADMISSION = expect.any(Array);

/** The steps at which Kueue found no victims, and the second search finds some in other flavors. Each ends its case. */
const SECOND_SEARCH = {
  c1038: { step: 14, preempted: { w6: 'InCohortReclamation' } },
  c1044: { step: 15, preempted: { w12: 'InCohortReclamation' } },
  c1068: { step: 7, preempted: { w2: 'InCohortReclamation' } },
  c2104: { step: 4, preempted: { w0: 'InClusterQueue', w1: 'InClusterQueue' } },
};

describe.each(['classic', 'fair', 'topology'])('%s', (name) => {
  const file = new URL(`../../test/recordings/${name}.json.gz`, import.meta.url);
  const { config, cases } = JSON.parse(gunzipSync(readFileSync(file)).toString());

  test.each(cases)('$id', ({ id, objects, steps }) => {
    const cluster = new Cluster(config, objects);
    for (const [index, { finish, submit, expect: recorded }] of steps.entries()) {
      if (finish) cluster.delete(finish);
      const isChanged = SECOND_SEARCH[id]?.step === index;
      const wanted = isChanged ? { preempted: SECOND_SEARCH[id].preempted, admission: SOME_ADMISSION } : recorded;
      expect(submit && decide(cluster, submit), `step ${index}`).toEqual(wanted);
      if (!isChanged) continue;
      expect(recorded).toEqual({ preempted: {}, admission: null });
      break;
    }
  });
});
