// The scenario that every kind of job goes through on a topology.
import assert from 'node:assert/strict';

import { key } from '../../lib/jobs/builders.ts';
import { setActive } from '../../lib/jobs/steps.ts';
import { HOSTNAME, domainsOf } from '../../lib/objects.ts';
import { OFFSET } from '../../lib/topology/cluster.ts';
import { run } from './pods.ts';
import { reaches } from './scenarios.ts';
import { nodesOf, onePodForEachNode } from './cluster.ts';

/** The rank of a Pod by those labels, the first one foremost. */
export const byLabels =
  (...labels) =>
  ({ metadata }) =>
    labels.reduce((rank, label) => rank * 100 + Number(metadata.labels[label] ?? 0), 0);

/** Checks that the four Pods of a job fill the four nodes, each pod set's in the order of their ranks, and again after a stop. */
export async function landsByRank(t, create, rankOf, { offsets = [] } = {}) {
  const job = await create(await onePodForEachNode(t));
  await isInOrder(t, job, rankOf, offsets);
  await setActive(t, await reaches(t, job, 'PodsReady'), false);
  await setActive(t, await reaches(t, job, 'QuotaReserved', 'False'), true);
  await reaches(t, job, 'Admitted');
  await isInOrder(t, job, rankOf, offsets);
}

async function isInOrder(t, job, rankOf, offsets) {
  const pods = await run(t, 4);
  const hostnames = new Map((await nodesOf(t)).map(({ metadata }) => [metadata.name, metadata.labels[HOSTNAME]]));
  for (const { name, topologyAssignment } of (await t.workloadOf(job)).status.admission.podSetAssignments) {
    const ranked = pods
      .filter(({ metadata }) => metadata.labels[key('podset')] === name)
      .sort((a, b) => rankOf(a) - rankOf(b));
    assert.equal(new Set(ranked.map(rankOf)).size, ranked.length, `the Pods of ${name} have no ranks of their own`);
    assert.deepEqual(
      ranked.map(({ spec }) => hostnames.get(spec.nodeName)),
      domainsOf(topologyAssignment).map(({ values }) => values.at(-1)),
    );
  }
  assert.deepEqual([...new Set(pods.flatMap(({ metadata }) => metadata.annotations[OFFSET] ?? []))], offsets);
}
