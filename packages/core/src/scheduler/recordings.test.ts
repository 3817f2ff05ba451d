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

describe.each(['classic', 'fair', 'topology'])('%s', (name) => {
  const file = new URL(`../../test/recordings/${name}.json.gz`, import.meta.url);
  const { config, cases } = JSON.parse(gunzipSync(readFileSync(file)).toString());

  test.each(cases)('$id', ({ objects, steps }) => {
    const cluster = new Cluster(config, objects);
    for (const [index, { finish, submit, expect: recorded }] of steps.entries()) {
      if (finish) cluster.delete(finish);
      expect(submit && decide(cluster, submit), `step ${index}`).toEqual(recorded);
    }
  });
});
