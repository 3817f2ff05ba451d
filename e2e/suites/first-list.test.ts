/** @module-tag own-manager */
// oxlint-disable vitest/no-standalone-expect -- the rule does not know an imported `test`.
import { expect } from 'vitest';

import { replicated } from '../harness/replicas.ts';
import { faults } from '../kube/proxy.ts';
import { priorityClass, range } from '../lib/objects.ts';

const test = replicated({ controller: { cacheSyncTimeout: '8s' } });
const alone = { concurrent: false };
const PAGES = /^GET \S+workloadpriorityclasses\?limit/;
const LATER_PAGES = /^GET \S+workloadpriorityclasses\?\S*continue/;

test('a first list may outlast cacheSyncTimeout while it brings objects', alone, async ({ t, replicas: [replica] }) => {
  for (const index of range(1001)) await t.api.create(priorityClass(`class-${index}`, index));
  await replica.stop();
  const before = replica.proxy.sent(PAGES).length;
  replica.proxy.inject(LATER_PAGES, faults.delay(5000), 2);
  await replica.start();
  expect(replica.proxy.sent(PAGES).length - before).toBeGreaterThanOrEqual(3);
});

test(
  'a job kind whose list stalls does not keep the manager from starting',
  alone,
  async ({ t, replicas: [replica] }) => {
    await replica.stop();
    const mend = replica.proxy.inject(/^GET \S+\/jobs\?limit/, faults.silence, Infinity);
    await replica.start();
    const failing = (await t.metrics(replica)).filter(({ name, value }) => name === 'sluice_list_failing' && value > 0);
    expect(failing.map(({ labels }) => labels.kind)).toEqual(['Job']);
    mend();
  },
);

test('any other that stalls ends the start, and only its kind is named', alone, async ({ replicas: [replica] }) => {
  await replica.stop();
  replica.proxy.inject(PAGES, faults.silence, Infinity);
  await expect(replica.start()).rejects.toThrow('cacheSyncTimeout: could not list workloadpriorityclasses within 8s');
});
