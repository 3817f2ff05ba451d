// blockAdmission stops the whole cluster, so these scenarios run one at a time.

/** @module-tag own-manager */
import { suite } from '../harness/suite.ts';
import { job } from '../lib/objects.ts';
import { holding, run, tree, waits } from '../lib/scheduling.ts';

const config = { waitForPodsReady: { timeout: '10m', blockAdmission: true } };

const test = suite({ config });

test(
  "with blockAdmission no queue admits until the last admitted Job's Pods are ready",
  { concurrent: false, tags: ['simulated-nodes'] },
  async ({ t }) => {
    await tree(t, { queues: { a: { quota: 9 }, b: { quota: 9 } } });
    const first = await run(
      t,
      job(
        'first',
        'a',
        { cpu: 1 },
        { pods: 2, template: { annotations: { 'sandbox.sluice.dev/never-ready': 'true' } } },
      ),
    );
    await waits(t, job('second', 'b', { cpu: 1 }), 'WaitingForPodsReady');
    const pods = await t.running('job-name=first', 2);
    await t.setPodState(pods[0], 'Running');
    await holding(t, first.metadata.name);
    await t.setPodState(pods[1], 'Running');
    await t.running('job-name=second', 1);
  },
);
