// What the MPI Operator's and the Training Operator's jobs have in common.
import assert from 'node:assert/strict';

import { holds } from '../../lib/objects.ts';
import { SMALL, UNREADY, makeReady, run } from './pods.ts';
import { type Kind, reaches } from './scenarios.ts';
import { twoFlavors } from './cluster.ts';

export async function isReadyWithItsLastPod(t, kind: Kind) {
  await twoFlavors(t, kind.pods);
  const job = await kind.create(t, SMALL, UNREADY);
  const [last, ...others] = await run(t, kind.pods);
  for (const pod of others) await makeReady(t, pod);
  await t.consistently(async () => assert.ok(!holds(await t.workloadOf(job), 'PodsReady')), 4);
  await makeReady(t, last);
  await reaches(t, job, 'PodsReady');
}
