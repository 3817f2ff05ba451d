import { Informer } from '@sluice/kube';
import { standInDefinition } from '@sluice/sandbox';

import { configMaps, test } from './fixture.ts';
import { faults } from './proxy.ts';

const [watches, lists] = [/watch=true/, /limit=/];

async function follow({ t, onTestFinished }, options = {}) {
  const told = [];
  const informer = new Informer({
    ...t.parts,
    type: configMaps,
    namespace: t.namespace,
    onChange: ({ metadata }) => told.push(metadata.name),
    onDelete: ({ metadata }) => told.push(`-${metadata.name}`),
    ...options,
  });
  onTestFinished(() => informer.stop());
  informer.start();
  await informer.synced;
  return { informer, told: () => told };
}

/** An informer that has listed `a` and watched `b` arrive. */
async function watching({ t, expect, onTestFinished }, options = {}) {
  await t.put('a');
  const following = await follow({ t, onTestFinished }, options);
  await t.put('b');
  await expect.poll(following.told).toEqual(['a', 'b']);
  return following;
}

test.for(['cutWatches', 'freezeWatches'])(
  'after %s it goes on where it was',
  async (fault, { t, expect, onTestFinished }) => {
    const { told } = await watching({ t, expect, onTestFinished }, { silenceMs: 1000 });
    t.proxy[fault]();
    await t.admin.delete(configMaps, t.ref('a'));
    await t.put('c');
    await expect.poll(told).toEqual(['a', 'b', '-a', 'c']);
    expect(t.proxy.sent(lists)).toHaveLength(1);
    expect(t.logged).toEqual([]);
  },
);

test('after a 410 it lists again, and reports only what it missed', async ({ t, expect, onTestFinished }) => {
  const { told } = await watching({ t, expect, onTestFinished });
  t.proxy.freezeWatches();
  await t.admin.delete(configMaps, t.ref('a'));
  await t.put('c');
  const expired = `${JSON.stringify({ type: 'ERROR', object: { code: 410, reason: 'Expired' } })}\n`;
  t.proxy.inject(watches, ({ response }) => response.end(expired));
  t.proxy.cutWatches();
  await expect.poll(told).toEqual(['a', 'b', 'c', '-a']);
});

test('a list whose continue token expires begins again, and deletes nothing', async ({ t, expect, onTestFinished }) => {
  const { informer, told } = await watching({ t, expect, onTestFinished });
  const { resourceVersion } = (await t.put('c')).metadata;
  await expect.poll(told).toContain('c');
  const firstPage = JSON.stringify({ metadata: { resourceVersion, continue: 'old' }, items: [] });
  t.proxy.inject(/continue=old/, faults.status(410));
  t.proxy.inject(/limit=/, ({ response }) => response.setHeader('content-type', 'application/json').end(firstPage));
  await informer.relist();
  expect([told(), t.proxy.sent(/continue=old/).length]).toEqual([['a', 'b', 'c'], 1]);
});

test('a stray 404 deletes nothing', async ({ t, expect, onTestFinished }) => {
  const { informer, told } = await watching({ t, expect, onTestFinished });
  t.proxy.inject(watches, faults.status(404));
  t.proxy.cutWatches();
  await expect.poll(() => t.logged).toHaveLength(1);
  await informer.relist();
  expect(told()).toEqual(['a', 'b']);
});

test('a relist sees what a silent watch withholds', async ({ t, expect, onTestFinished }) => {
  const { informer, told } = await watching({ t, expect, onTestFinished });
  t.proxy.freezeWatches();
  await t.put('c');
  await informer.relist();
  expect(told()).toEqual(['a', 'b', 'c']);
});

test('an outage is logged once, however many informers it strands', async ({ t, expect, onTestFinished }) => {
  t.proxy.inject(lists, faults.reset, 5);
  await Promise.all([follow({ t, onTestFinished }), follow({ t, onTestFinished })]);
  await expect
    .poll(() => t.logged)
    .toEqual(['Cannot reach the API server; retrying.', 'The API server answers again.']);
});

test('a fault in handling one object stops no other', async ({ t, expect, onTestFinished }) => {
  await Promise.all([t.put('a'), t.put('b')]);
  await follow({ t, onTestFinished }, { onChange: () => JSON.parse('') });
  expect(t.logged).toEqual(Array(2).fill('Failed to handle a change to an object.'));
});

test('a kind that is not installed is empty until it is', async ({ t, expect, onTestFinished }) => {
  const type = { apiVersion: 'example.com/v1', kind: 'Latecomer', plural: 'latecomers', namespaced: true };
  const { told } = await follow({ t, onTestFinished }, { type });
  const definition = standInDefinition(type);
  await t.admin.create({ ...definition, plural: 'customresourcedefinitions', namespaced: false }, definition);
  await expect.poll(() => t.admin.create(type, { metadata: t.ref('a') })).toBeDefined();
  await expect.poll(told).toEqual(['a']);
});
