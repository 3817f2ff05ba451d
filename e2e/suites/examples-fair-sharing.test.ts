// The fair sharing example, under its own Configuration.
/** @module-tag own-manager */
import { readFileSync } from 'node:fs';

import { parseDocuments } from '@sluice/api';

import { suite } from '../harness/suite.ts';
import { applyExamples, example, jobsReach } from '../lib/examples.ts';
import { kueue } from '../lib/objects.ts';

const [config] = parseDocuments(readFileSync(example('fair-sharing/configuration.yaml'), 'utf8'), 'configuration.yaml');
const test = suite({ config });

test('the pool ends up divided by weight', async ({ t, expect }) => {
  await applyExamples(t, 'fair-sharing/queues.yaml', 'fair-sharing/1-small-team.yaml');
  await jobsReach(t, { 'small-1': 'gpu', 'small-2': 'gpu', 'small-3': 'gpu', 'small-4': 'gpu' });
  await applyExamples(t, 'fair-sharing/2-large-team.yaml');
  const divided = async () => {
    const [large, small] = await Promise.all(
      ['large-team', 'small-team'].map((name) => t.get(kueue('ClusterQueue', name))),
    );
    expect([large.status, small.status]).toMatchObject([
      { admittedWorkloads: 3, pendingWorkloads: 1, fairSharing: { weightedShare: 250 } },
      { admittedWorkloads: 1, pendingWorkloads: 3, fairSharing: { weightedShare: 250 } },
    ]);
  };
  await t.eventually(divided, 90);
  await t.consistently(divided);
});
